// The prices of each CPU and width of vector that has been measured. Nothing is timed at run time,
// so a call gives the same bits from run to run.
#pragma once

#include "algorithms/prices.hpp"
#include "runtime/cpu.hpp"

namespace fastconv {

// The family's own row for these kernels, or else that of another family, or else the defaults.
const Prices& prices_for(CpuFamily family, InstructionSet set);

}  // namespace fastconv
