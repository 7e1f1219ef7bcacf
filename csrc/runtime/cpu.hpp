// What this CPU can run, and how large its caches are.
#pragma once

#include <string_view>
#include <vector>

#include "core/types.hpp"

namespace fastconv {

enum class InstructionSet { kBaseline, kAvx2, kAvx512, kNeon };

struct NamedInstructionSet {
  InstructionSet set;
  std::string_view name;
};

// Those of every architecture.
inline constexpr NamedInstructionSet kInstructionSets[] = {{InstructionSet::kBaseline, "baseline"},
                                                           {InstructionSet::kAvx2, "avx2"},
                                                           {InstructionSet::kAvx512, "avx512"},
                                                           {InstructionSet::kNeon, "neon"}};

std::string_view name_of(InstructionSet set);

// The sets that both the CPU and the operating system support, slowest first.
std::vector<InstructionSet> supported_instruction_sets();

// Whether the CPU multiplies bfloat16 in pairs, twice as fast as float32. Our kernels do not use
// that.
bool has_bfloat16_products();

// In bytes. The defaults stand in where the system does not tell: a small modern core.
struct CacheSizes {
  Index level1 = Index{32} << 10;
  Index level2 = Index{512} << 10;
  Index level3 = Index{8} << 20;
};

CacheSizes detect_cache_sizes();

}  // namespace fastconv
