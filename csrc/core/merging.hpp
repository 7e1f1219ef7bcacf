// Rearranges the spatial axes of a single-channel correlation so that its vectors are full.
//
// The last axis of stereo (N, 2) or RGB (H, W, 3) is too short for a vector, but the filter does
// not touch it. So it is merged into the axis before it, whose filter is then dilated by its
// length. Likewise a filter down the first axis of a volume sees the other two as one long row.
#pragma once

#include <optional>

#include "core/correlation.hpp"

namespace fastconv {

// The same sums on fewer axes. None if the sizes leave nothing to gain, or the strides forbid it.
std::optional<Correlation> with_merged_axes(const Correlation& forward);

}  // namespace fastconv
