#include "algorithms/methods/stencil/work.hpp"

#include <algorithm>

#include "algorithms/methods/stencil/tables.hpp"

namespace fastconv {
namespace {

Index count_tiles(const Context& context, Index width) {
  // A long line begins with the longest tiles, so only its end is counted one by one.
  constexpr Index kEnd = Index{kLongStencilTile} * kShortStencilTile;
  const Index longest = next_stencil_tile(context, kEnd);
  Index tiles = std::max<Index>(0, width - kEnd) / longest;
  for (Index left = width - longest * tiles; left > 0; ++tiles) {
    left -= next_stencil_tile(context, left);
  }
  return tiles;
}

// The share of the products along an axis that meet the image. The planner prices the block in the
// corner, which stands for the others only if it reaches the far end too.
double share_inside(const Correlation& part, Axis axis) {
  const auto [stride, dilation, padding] = part.sampling[axis];
  const Index outputs = part.output.size[axis];
  const Index taps = part.filter.size[axis];
  if (outputs * stride < part.input.size[axis]) return 1;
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
  const Prices::Stencil& prices = context.prices.stencil;
  const Spread spread = spread_of(context.schedule, part);
  const Index positions = part.output.size[kWidth];
  const auto width = static_cast<double>(positions);
  const auto tiles = static_cast<double>(count_tiles(context, positions));
  const double columns_inside = share_inside(part, kWidth);
  double per_row = 0;
  for_each_stencil_run(part, spread, [&](Index, Index length) {
    const auto taps = static_cast<double>(length);
    const double inputs = width + tiles * (taps - 1);
    const double shuffles = spread == Spread::kShuffle ? inputs : 0;
    const double arithmetic = width * taps * columns_inside * prices.multiplies_per_product +
                              shuffles * prices.multiplies_per_shuffle;
    per_row += tiles * prices.multiplies_per_run +
               std::max(arithmetic, (inputs + tiles * taps) * prices.multiplies_per_load);
  });

  auto vectors = static_cast<double>(stencil_vectors(context.schedule, part));
  if (context.bytes(context.lanes()) != kMaskedVectorBytes) {
    vectors += static_cast<double>(ragged_vectors(context, part)) * (prices.ragged_slowdown - 1);
  }
  const double lines = vectors * static_cast<double>(part.pixels()) / width;
  const double terms = static_cast<double>(product(part.filter.size, kReductionAxes)) *
                       share_inside(part, kDepth) * share_inside(part, kHeight);
  Work work;
  count_stencil_tables(context, part, work);
  work.calls += prices.calls_per_phase;
  work.multiplies += lines * per_row * terms / static_cast<double>(part.filter.size[kWidth]);
  work.tiles += lines * tiles * prices.tiles_per_tile;
  work.moves += lines * (is_gradient ? tiles * terms * prices.moves_per_gradient_sum
                                     : width * prices.moves_per_result);
  return work;
}

}  // namespace fastconv
