// Masked filters, as in causal models. "auto" keeps the plain sum for them, since a method that
// mixes taps before it multiplies lets the inputs under the mask disturb the results by rounding.
#pragma once

#include "core/tensor.hpp"

namespace fastconv {

// Whether some taps of a floating-point filter, but not all, are zero in every channel. For a
// filter that is not masked, it usually reads one weight of each tap.
bool is_masked(const Tensor& filter);

}  // namespace fastconv
