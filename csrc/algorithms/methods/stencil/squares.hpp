// Hands depthwise 3x3 layers to their own kernel.
#pragma once

#include "algorithms/methods/stencil/tables.hpp"

namespace fastconv {

// Whether the window and its strides suit that kernel. The part may be transposed.
bool is_square(const Context& context, const Correlation& part);

// Computes such a part, whose tensors have the stencil's layouts. A ragged vector, and a part that
// reads more than one ring of padding, go to the general kernel.
void run_squares(const Context& context, const Correlation& part, const StencilCall& general);

}  // namespace fastconv
