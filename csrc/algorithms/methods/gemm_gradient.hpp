// The filter gradient on the GEMM tile: rows are taps and input channels, lanes are output
// channels, and the sum runs over pixels.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

const GradientMethod& gemm_gradient();

}  // namespace fastconv
