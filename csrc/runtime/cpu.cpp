#include "runtime/cpu.hpp"

#include <algorithm>

#include "runtime/system.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace fastconv {

std::string_view name_of(InstructionSet set) {
  return std::ranges::find(kInstructionSets, set, &NamedInstructionSet::set)->name;
}

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::kBaseline};
#if defined(__x86_64__)
  __builtin_cpu_init();  // This may run before the library's other constructors.
  // The builtin also asks whether the system saves the wide registers, but older compilers do
  // not know F16C by name.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  if (has_f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(InstructionSet::kAvx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
      sets.push_back(InstructionSet::kAvx512);
    }
  }
#elif defined(__aarch64__)
  sets.push_back(InstructionSet::kNeon);
#endif
  return sets;
}

CpuFamily detect_cpu_family() {
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid(0, &eax, &ebx, &ecx, &edx) != 0 && ebx == signature_AMD_ebx &&
      __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0) {
    const unsigned family = ((eax >> 8) & 0xF) + ((eax >> 20) & 0xFF);
    // Zen 4 shares the family of Zen 3, and is told from it by AVX-512.
    const bool is_wide = supported_instruction_sets().back() == InstructionSet::kAvx512;
    if (family == 0x19 && !is_wide) return CpuFamily::kZen3;
    if (family == 0x1A) return CpuFamily::kZen5;
  }
#endif
  return CpuFamily::kOther;
}

bool has_bfloat16_products() {
#if defined(__x86_64__)
  constexpr unsigned kAvx512Bfloat16 = 1 << 5;  // In leaf 7, subleaf 1. Every CPU with AMX has it.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & kAvx512Bfloat16) != 0;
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
