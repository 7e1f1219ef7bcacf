// The instruction set and the caches that this process plans for.
#pragma once

#include <string_view>

#include "runtime/cpu.hpp"

namespace fastconv {

// The fastest that the CPU has, until another is chosen.
InstructionSet chosen_instruction_set();

// Throws std::invalid_argument unless the CPU has a set of that name.
void choose_instruction_set(std::string_view name);

// As detected when the library was loaded.
const CacheSizes& cache_sizes();

}  // namespace fastconv
