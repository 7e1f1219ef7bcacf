// Compiled once per instruction set. FASTCONV_WINOGRAD_TABLE names the one symbol that it exports.
#include "kernels/winograd/products.hpp"
#include "kernels/winograd/transforms.hpp"

namespace fastconv {
namespace {

template <typename T>
constexpr WinogradKernels kWinogradKernels = {.input = winograd_input<T>,
                                              .evaluate = winograd_evaluate<T>,
                                              .evaluate_axis = winograd_evaluate_axis<T>,
                                              .combine = winograd_combine<T>,
                                              .multiply = winograd_multiply<T>};

}  // namespace

extern const WinogradKernels FASTCONV_WINOGRAD_TABLE[2];
constinit const WinogradKernels FASTCONV_WINOGRAD_TABLE[2] = {kWinogradKernels<float>,
                                                              kWinogradKernels<double>};

}  // namespace fastconv
