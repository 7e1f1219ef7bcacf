// From an instruction set to its kernels.
#pragma once

#include "kernels/kernels.hpp"
#include "runtime/cpu.hpp"

namespace fastconv {

// The set must be one of supported_instruction_sets().
const KernelTable& kernel_table(InstructionSet set);

}  // namespace fastconv
