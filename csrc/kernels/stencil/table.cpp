// Compiled once per instruction set, with FASTCONV_STENCIL_TABLE naming the one symbol that it
// exports.
#include "kernels/stencil/tiles.hpp"

namespace fastconv {
namespace {

template <typename T>
constexpr StencilTypeKernels kStencilKernels = {.correlate = run_stencil<T, false>,
                                                .add_gradient = run_stencil<T, true>};

}  // namespace

extern const StencilKernels FASTCONV_STENCIL_TABLE;
constinit const StencilKernels FASTCONV_STENCIL_TABLE = {
    .by_type = {kStencilKernels<float>, kStencilKernels<double>, kStencilKernels<std::int32_t>,
                kStencilKernels<std::int64_t>}};

}  // namespace fastconv
