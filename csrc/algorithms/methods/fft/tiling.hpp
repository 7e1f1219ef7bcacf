// The geometry of overlap-save, and what it costs.
//
// A circular correlation of n points with k taps is right for its first n - k + 1 results: a tile.
// The filter is real, so a plane holds a pair of neighbouring tiles, one as its real parts and one
// as its imaginary parts. Schedule::tile is the size of the pair.
#pragma once

#include <cstddef>

#include "algorithms/context.hpp"
#include "algorithms/layout.hpp"
#include "kernels/fft/kernels.hpp"

namespace fastconv {

class FftTiling {
 public:
  explicit FftTiling(const Context& context);

  const FftTypeKernels& kernels() const {
    return context_.table.fft->by_type[static_cast<int>(context_.type)];
  }
  FftShape shape() const;

  Index points() const { return product(context_.schedule.transform, kSpatialAxes); }
  Index imaginary() const { return imaginary_; }
  // The room for one plane. The spare line spreads the planes of many channels over the cache.
  Index plane_elements() const { return imaginary_ + points() + line(); }
  // The results of one half along an axis.
  Index tile_size(Axis axis) const {
    return context_.schedule.transform[axis] - context_.schedule.chunk[axis] + 1;
  }
  // A view of one tile of a pair, as an image of one channel. Half 0 is the real part of the plane,
  // and half 1 the imaginary part.
  Tensor half(std::byte* plane, Index index, const Extents& size) const;

  // The outputs of one half, given those of the pair. The second's may be none.
  Box tile(const Box& pair, Index index) const;

  // A packed filter of one input and one output channel is its spectrum, then the sum of its
  // magnitudes as a double, then its taps, last first.
  Index norm_offset() const { return imaginary_ + points(); }
  Index taps_offset() const { return plane_elements(); }
  Index filter_elements(Index taps) const { return taps_offset() + round_up(taps, line()); }

  // In vector moves: one transform of a plane, and adding one sample's products directly.
  double transform_moves() const;
  double sample_moves() const;
  // Of one pair, for these channels.
  double pair_moves(Index inputs, Index outputs) const;

 private:
  Index line() const { return kCacheLineBytes / element_bytes(context_.type); }

  const Context& context_;
  Index imaginary_;
};

// One plane for each input channel, and one for the sums. With a single input channel, the sums
// reuse its plane.
inline Index plane_count(const Extents& filter) {
  return filter[kChannel] * filter[kFilterOutput] == 1 ? 1 : filter[kChannel] + 1;
}

}  // namespace fastconv
