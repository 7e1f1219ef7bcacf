// What methods share when they cut their sums into chunks.
#pragma once

#include <algorithm>

#include "algorithms/schedule.hpp"

namespace fastconv {

// Channels that lie side by side are kept together in multiples of this: the widest vector.
constexpr Index kChannelRun = 16;

// A chunk of one channel with at most the given number of taps. It holds whole rows of taps if they
// fit.
inline Extents chunk_of_taps(const Tensor& filter, Index most_taps) {
  Extents chunk = kOnes;
  for (const Axis axis : {kWidth, kHeight, kDepth}) {
    chunk[axis] = even_block(filter.size[axis], most_taps);
    most_taps /= chunk[axis];
  }
  return chunk;
}

// A chunk with at most the given number of products. It cuts the taps before it goes below
// `channel_run` channels.
inline Extents chunk_of_products(const Tensor& filter, Index most_products, Index channel_run = 1) {
  const Index run = std::min(filter.size[kChannel], channel_run);
  Extents chunk = chunk_of_taps(filter, most_products / run);
  chunk[kChannel] =
      even_block(filter.size[kChannel], most_products / product(chunk, kSpatialAxes), run);
  return chunk;
}

// How many of a chunk's taps reach one result of a transposed correlation.
inline Index taps_per_result(const Correlation& transposed, const Extents& chunk) {
  Index taps = 1;
  for (const Axis axis : kSpatialAxes) {
    taps *= ceil_divide(chunk[axis], transposed.sampling[axis].tap_period());
  }
  return taps;
}

// Halves the taps of a chunk, outermost axis first, for as long as `too_large()` holds.
template <typename Condition>
void shrink_taps(const Tensor& filter, Extents& chunk, const Condition& too_large) {
  for (const Axis axis : kSpatialAxes) {
    while (chunk[axis] > 1 && too_large()) {
      chunk[axis] = even_block(filter.size[axis], chunk[axis] / 2);
    }
  }
}

}  // namespace fastconv
