#include "algorithms/methods/fft/tiling.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "algorithms/methods/fft/twiddles.hpp"

namespace fastconv {

FftTiling::FftTiling(const Context& context) : context_(context), imaginary_(points()) {
  // Addresses a multiple of 4 KiB apart share a set of L1, and a butterfly reads four such. So the
  // imaginary parts are moved to other sets.
  constexpr Index kWayBytes = 4096;
  if (context.bytes(points()) >= kWayBytes) imaginary_ += kWayBytes / 2 / context.bytes(1);
}

FftShape FftTiling::shape() const {
  const Extents& size = context_.schedule.transform;
  const Index lanes = context_.lanes();
  FftShape shape{.points = points(), .imaginary = imaginary_};
  Index length = shape.points;
  for (const Axis axis : kSpatialAxes) {
    const Index parts = axis == kWidth ? size[axis] / lanes : size[axis];
    for (Index blocks = 1; blocks < parts;) {
      const int radix = logarithm(parts / blocks) % 2 == 1 ? 2 : 4;
      shape.stages[shape.stage_count++] = {length, radix, blocks - 1};
      blocks *= radix;
      length /= radix;
    }
  }
  shape.square_mask = ceil_divide(size[kWidth], lanes * lanes) - 1;
  find_twiddles(context_, size[kWidth], shape);
  return shape;
}

Tensor FftTiling::half(std::byte* plane, Index index, const Extents& size) const {
  Tensor view = lay_out(context_.type, context_.schedule.transform, kPlanar).at(plane);
  view.origin = index * imaginary_;
  view.size = only(size, kSpatialAxes);
  return view;
}

Box FftTiling::tile(const Box& pair, Index index) const {
  Box box = pair;
  for (const Axis axis : kSpatialAxes) {
    const Index size = tile_size(axis);
    // The two halves lie side by side along just one axis.
    if (context_.schedule.tile[axis] == size) continue;
    box[axis] = clip({pair[axis].first + index * size, size}, pair[axis].first + pair[axis].count);
  }
  return box;
}

// This counts complex vectors. Each level of the transform halves the blocks, and is slower while
// they exceed a cache.
double FftTiling::transform_moves() const {
  constexpr double kPerLevel = 0.95;
  constexpr double kPerLevelInSquare = 2.75;  // With its transposition.
  constexpr double kBeyondLevel1 = 0.73;
  constexpr double kBeyondLevel2 = 1.5;
  const Index vectors = points() / context_.lanes();
  const int bytes = logarithm(context_.bytes(2 * points()));
  const auto levels_beyond = [&](Index cache) { return std::max(0, bytes - logarithm(cache)); };
  return static_cast<double>(vectors) *
         (kPerLevel * logarithm(vectors) + kPerLevelInSquare * logarithm(context_.lanes()) +
          kBeyondLevel1 * levels_beyond(32 << 10) + kBeyondLevel2 * levels_beyond(256 << 10));
}

double FftTiling::sample_moves() const {
  constexpr double kPerSample = 60;
  constexpr double kPerVector = 3;
  const Extents& taps = context_.schedule.chunk;
  const Index vectors = taps[kDepth] * taps[kHeight] * ceil_divide(taps[kWidth], context_.lanes());
  return kPerSample + kPerVector * static_cast<double>(vectors);
}

double FftTiling::pair_moves(Index inputs, Index outputs) const {
  // To fill a plane and measure it, or to empty it.
  constexpr double kPerCopiedVector = 6.6;
  constexpr double kPerRow = 7;
  constexpr double kPerPlane = 640;
  constexpr double kPerProduct = 4;
  const auto vectors = static_cast<double>(points() / context_.lanes());
  const auto rows = static_cast<double>(points() / context_.schedule.transform[kWidth]);
  const double per_plane =
      transform_moves() + kPerCopiedVector * vectors + kPerRow * rows + kPerPlane;
  return static_cast<double>(inputs + outputs) * per_plane +
         static_cast<double>(inputs * outputs) * vectors * kPerProduct;
}

}  // namespace fastconv
