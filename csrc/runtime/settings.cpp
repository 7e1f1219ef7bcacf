#include "runtime/settings.hpp"

#include <atomic>
#include <stdexcept>
#include <string>

namespace fastconv {
namespace {

std::atomic<InstructionSet> instruction_set = supported_instruction_sets().back();
const CacheSizes kDetectedCaches = detect_cache_sizes();

}  // namespace

InstructionSet chosen_instruction_set() { return instruction_set.load(); }

void choose_instruction_set(std::string_view name) {
  for (const InstructionSet set : supported_instruction_sets()) {
    if (name_of(set) == name) return instruction_set.store(set);
  }
  throw std::invalid_argument("this CPU has no instruction set named '" + std::string(name) + "'");
}

const CacheSizes& cache_sizes() { return kDetectedCaches; }

}  // namespace fastconv
