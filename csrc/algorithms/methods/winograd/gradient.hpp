// Winograd's method for the filter gradient. The input and the output's gradient are transformed,
// a GEMM per point sums over the tiles of a block, and the result is transformed back to taps a few
// input channels at a time. So the running sums are only as large as the filter.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

const GradientMethod& winograd_gradient();

}  // namespace fastconv
