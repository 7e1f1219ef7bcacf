#include "kernels/dispatch.hpp"

namespace fastconv {

extern const KernelTable baseline_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;
extern const KernelTable neon_kernels;

const KernelTable& kernel_table([[maybe_unused]] InstructionSet set) {
#if defined(__x86_64__)
  if (set == InstructionSet::kAvx2) return avx2_kernels;
  if (set == InstructionSet::kAvx512) return avx512_kernels;
#elif defined(__aarch64__)
  if (set == InstructionSet::kNeon) return neon_kernels;
#endif
  return baseline_kernels;
}

}  // namespace fastconv
