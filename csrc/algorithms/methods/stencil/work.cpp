#include "algorithms/methods/stencil/work.hpp"

#include <algorithm>

#include "algorithms/methods/stencil/tables.hpp"

namespace fastconv {
namespace {

Index count_tiles(const Context& context, Index width) {
  // All but the end of a long line is made of the longest tiles, so only the tiles at the end are
  // counted singly.
  constexpr Index kEnd = Index{kLongStencilTile} * kShortStencilTile;
  const Index longest = next_stencil_tile(context, kEnd);
  Index tiles = std::max<Index>(0, width - kEnd) / longest;
  for (Index left = width - longest * tiles; left > 0; ++tiles) {
    left -= next_stencil_tile(context, left);
  }
  return tiles;
}

// The share of the products along an axis that meet the image. Only the first block is priced.
// Unless it spans the axis, assume that no padding is skipped.
double share_in_image(const Correlation& part, Axis axis) {
  const auto [stride, dilation, padding] = part.sampling[axis];
  const Index outputs = part.output.size[axis];
  const Index taps = part.filter.size[axis];
  if (outputs * stride < part.input.size[axis] || !part.border.is_zero()) return 1;
  double inside = 0;
  for (Index tap = 0; tap < taps; ++tap) {
    const Range inputs{tap * dilation - padding, outputs, stride};
    inside += static_cast<double>(positions_inside(inputs, part.input.size[axis]).count);
  }
  return inside / static_cast<double>(outputs * taps);
}

// The vectors from the first one that is partly filled.
Index ragged_vectors(const Context& context, const Correlation& part) {
  const Extents& size = part.output.size;
  const Extents& tile = context.schedule.tile;
  const Index all = stencil_vectors(context.schedule, part);
  if (tile[kGroup] * tile[kChannel] < context.lanes()) return all;
  if (size[kChannel] % tile[kChannel] != 0) return all - size[kChannel] / tile[kChannel];
  return size[kGroup] % tile[kGroup] != 0 ? 1 : 0;
}

}  // namespace

Work stencil_work(const Context& context, const Correlation& part, bool is_gradient) {
  // A run of a tile is as slow as its multiplications or its loads. These count multiplications.
  constexpr double kPerProduct = 1.18;
  constexpr double kPerLoad = 1.6;
  constexpr double kPerShuffle = 1.1;
  constexpr double kPerRun = 2;
  // Without mask registers, a vector that is partly filled takes its taps one by one.
  constexpr double kRaggedSlowdown = 2.6;
  constexpr double kCallsPerPhase = 4;
  constexpr double kMovesPerGradientSum = 0.5;
  constexpr double kShareOfGemmTile = 0.65;
  const Spread spread = spread_of(context.schedule, part);
  const Index positions = part.output.size[kWidth];
  const auto width = static_cast<double>(positions);
  const auto tiles = static_cast<double>(count_tiles(context, positions));
  const double columns_inside = share_in_image(part, kWidth);
  double per_row = 0;
  for_each_stencil_run(context, part, [&](Index, Index length) {
    const auto taps = static_cast<double>(length);
    const double inputs = width + tiles * (taps - 1);
    const double shuffles = spread == Spread::kShuffle ? inputs : 0;
    const double arithmetic = width * taps * columns_inside * kPerProduct + shuffles * kPerShuffle;
    per_row += tiles * kPerRun + std::max(arithmetic, (inputs + tiles * taps) * kPerLoad);
  });

  auto vectors = static_cast<double>(stencil_vectors(context.schedule, part));
  if (context.bytes(context.lanes()) != kMaskedVectorBytes) {
    vectors += static_cast<double>(ragged_vectors(context, part)) * (kRaggedSlowdown - 1);
  }
  const double lines = vectors * static_cast<double>(part.pixels()) / width;
  const double terms = static_cast<double>(product(part.filter.size, kReductionAxes)) *
                       share_in_image(part, kDepth) * share_in_image(part, kHeight);
  Work work;
  count_stencil_tables(context, part, work);
  work.calls += kCallsPerPhase;
  work.multiplies += lines * per_row * terms / static_cast<double>(part.filter.size[kWidth]);
  work.tiles += lines * tiles * kShareOfGemmTile;
  work.moves += lines * (is_gradient ? tiles * terms * kMovesPerGradientSum : width);
  return work;
}

}  // namespace fastconv
