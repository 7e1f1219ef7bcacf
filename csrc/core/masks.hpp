// Masked filters, as in causal models. A method that mixes taps before it multiplies would let
// the inputs under the mask disturb the results by rounding, so "auto" keeps the plain sum for
// them.
#pragma once

#include "core/tensor.hpp"

namespace fastconv {

// Whether some taps of a floating-point filter, but not all, are zero in every channel. Most
// filters are told apart by one weight a tap.
bool is_masked(const Tensor& filter);

}  // namespace fastconv
