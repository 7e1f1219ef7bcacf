// The same sums, stated so that the methods waste less work on them.
//
// - Taps that meet only zero padding are dropped.
// - An axis with one output has no use for its stride. In an input gradient the stride is set to
//   the filter's length. Each tap is then a phase of its own, which is a plain matrix product.
// - The last axis of stereo (N, 2) or RGB (H, W, 3) in one channel is too short for a vector, but
//   the filter does not touch it. So it is merged into the axis before it, whose filter is then
//   dilated by its length. Likewise a filter down the first axis of a volume sees the others as one
//   long row.
#pragma once

#include <optional>

#include "core/problem.hpp"

namespace fastconv {

// For a convolution with no empty tensor. A filter gradient is zero in the taps that this drops.
Correlation without_idle_taps(Correlation forward, Pass pass);

// None if the sizes leave nothing to gain, or the strides forbid it.
std::optional<Correlation> with_merged_axes(const Correlation& forward);

}  // namespace fastconv
