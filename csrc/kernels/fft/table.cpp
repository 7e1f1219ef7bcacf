// Compiled once per instruction set, with FASTCONV_FFT_TABLE naming the one symbol that it exports.
#include "kernels/fft/samples.hpp"
#include "kernels/fft/transform.hpp"

namespace fastconv {
namespace {

template <typename T>
constexpr FftTypeKernels kFftKernels = {.forward = fft_forward<T>,
                                        .correlate = fft_correlate<T>,
                                        .filter = fft_filter<T>,
                                        .measure = measure<T>,
                                        .find_large = find_large<T>,
                                        .add_scaled = add_scaled<T>,
                                        .store = store_rows<T>};

}  // namespace

extern const FftKernels FASTCONV_FFT_TABLE;
constinit const FftKernels FASTCONV_FFT_TABLE = {{kFftKernels<float>, kFftKernels<double>}};

}  // namespace fastconv
