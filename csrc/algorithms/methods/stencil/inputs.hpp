// Which inputs a part reads. The part may be transposed.
#pragma once

#include "core/correlation.hpp"

namespace fastconv {

// The inputs that a part reads along an axis, with those in the padding.
Range inputs_read(const Correlation& part, Axis axis);

// Drops the inputs that no output reads.
void crop_input(Correlation& part);

// No block of the same size reads more than this, wherever it lies.
Tensor most_inputs(const Correlation& part);

}  // namespace fastconv
