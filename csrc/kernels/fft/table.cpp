namespace fastconv {
struct FftKernels {};
extern const FftKernels FASTCONV_FFT_TABLE;
const FftKernels FASTCONV_FFT_TABLE;
}  // namespace fastconv
