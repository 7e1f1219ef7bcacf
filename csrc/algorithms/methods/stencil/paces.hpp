// How a part of a depthwise 3x3 layer is stated to the kernels that are made for those.
#pragma once

#include <optional>

#include "core/correlation.hpp"
#include "kernels/stencil/kernels.hpp"

namespace fastconv {

// None unless the window is 3x3, with a stride of 1 along both axes or of 2 without dilation. The
// part may be transposed.
std::optional<Pace> square_pace(const Correlation& part);

// An axis as the kernels take it, and where its first input and output lie.
struct PlacedAxis {
  SquareAxis axis;
  Index input;
  Index output;
};

// None if more than one input on either side lies in the padding. The part is transposed only under
// Pace::kDoubling.
std::optional<PlacedAxis> place(const Correlation& part, Axis axis);

// The first image of a part.
Square square_of(const Correlation& part, const PlacedAxis& rows, const PlacedAxis& columns);

}  // namespace fastconv
