// The process-wide settings, and facts about the machine.
#pragma once

#include <pybind11/pybind11.h>

#include "runtime/cpu.hpp"

namespace fastconv {

InstructionSet chosen_instruction_set();
const CacheSizes& cache_sizes();

void bind_settings(pybind11::module_& module);

}  // namespace fastconv
