#include "runtime/cpu.hpp"

#include <algorithm>

#include "runtime/system.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace fastconv {
namespace {

#if defined(__x86_64__)
// The CPU is asked directly, since __builtin_cpu_supports needs a library that Zig lacks.
struct CpuidLeaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // They stay 0 if the CPU has no such leaf.

  explicit CpuidLeaf(unsigned leaf, unsigned subleaf = 0) {
    __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
  }
};

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// The kinds of register that the system saves when it switches threads, as bits of XCR0.
constexpr unsigned kAvxRegisters = 0x06;
#if defined(__APPLE__)
constexpr unsigned kAvx512Registers = 0;  // macOS turns them on at a thread's first use.
#else
constexpr unsigned kAvx512Registers = 0xE0;
#endif

unsigned saved_registers() {
  if (!has_all(CpuidLeaf(1).ecx, bit_OSXSAVE)) return 0;
  unsigned low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}
#endif

}  // namespace

std::string_view name_of(InstructionSet set) {
  return std::ranges::find(kInstructionSets, set, &NamedInstructionSet::set)->name;
}

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::kBaseline};
#if defined(__x86_64__)
  const unsigned saved = saved_registers();
  const unsigned extensions = CpuidLeaf(7).ebx;
  if (has_all(saved, kAvxRegisters) && has_all(CpuidLeaf(1).ecx, bit_AVX | bit_FMA | bit_F16C) &&
      has_all(extensions, bit_AVX2)) {
    sets.push_back(InstructionSet::kAvx2);
    if (has_all(saved, kAvx512Registers) &&
        has_all(extensions, bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ)) {
      sets.push_back(InstructionSet::kAvx512);
    }
  }
#elif defined(__aarch64__)
  sets.push_back(InstructionSet::kNeon);
#endif
  return sets;
}

bool has_bfloat16_products() {
#if defined(__x86_64__)
  constexpr unsigned kAvx512Bfloat16 = 1 << 5;  // In leaf 7, subleaf 1. Every CPU with AMX has it.
  return has_all(CpuidLeaf(7, 1).eax, kAvx512Bfloat16);
#else
  return false;
#endif
}

CacheSizes detect_cache_sizes() {
  CacheSizes sizes;
  int level = 0;
  for (Index* size : {&sizes.level1, &sizes.level2, &sizes.level3}) {
    *size = data_cache_bytes(++level).value_or(*size);
  }
  return sizes;
}

}  // namespace fastconv
