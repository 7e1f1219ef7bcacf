// Compiled once per instruction set, with FASTCONV_STENCIL_TABLE naming the one symbol that it
// exports.
#include "kernels/stencil/planes.hpp"
#include "kernels/stencil/squares.hpp"
#include "kernels/stencil/tiles.hpp"

namespace fastconv {
namespace {

template <typename T>
constexpr StencilTypeKernels kernels_for() {
  StencilTypeKernels kernels{.correlate = run_stencil<T, false>,
                             .add_gradient = run_stencil<T, true>};
  if constexpr (kIsFloating<T>) {
    kernels.correlate_planes = run_planes<T, false>;
    kernels.add_planes_gradient = run_planes<T, true>;
  }
  return kernels;
}

}  // namespace

extern const StencilKernels FASTCONV_STENCIL_TABLE;
constinit const StencilKernels FASTCONV_STENCIL_TABLE = {
    .by_type = {kernels_for<float>(), kernels_for<double>(), kernels_for<std::int32_t>(),
                kernels_for<std::int64_t>()},
    .correlate_square = run_square<float, false>,
    .add_square_gradient = run_square<float, true>};

}  // namespace fastconv
