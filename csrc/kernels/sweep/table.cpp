namespace fastconv {
struct SweepKernels {};
extern const SweepKernels FASTCONV_SWEEP_TABLE;
const SweepKernels FASTCONV_SWEEP_TABLE;
}  // namespace fastconv
