#include "algorithms/methods/winograd/products.hpp"

#include <algorithm>
#include <utility>

#include "algorithms/chunks.hpp"

namespace fastconv {

// Each chain costs a pass over the sums, which favours long chains. But the filter's points for
// more than 64 channels overflow L2, and a small image has too few tiles to hide that.
Index slice_channels(const WinogradTiling& tiling) {
  const Index most = std::min<Index>(64, kWinogradChain / tiling.pieces());
  return even_block(tiling.channels(), most, std::min(most, kChannelRun));
}

PointProducts::PointProducts(const Context& context, const WinogradTiling& tiling,
                             const Points& input, Scratch& scratch)
    : context_(context), tiling_(tiling), input_(input), slice_(slice_channels(tiling)) {
  const Index tiles = tiling.tiles();
  const Index pieces = tiling.pieces();
  auto* table = scratch.array<Index>(table_entries(tiling));
  const auto take = [&](Index count) { return std::exchange(table, table + count); };
  for (int number = 0; number < WinogradTiling::kPointKinds; ++number) {
    Kind& kind = kinds_[number];
    kind = {0, 0, take(tiles), take(pieces), take(tiles), take(tiles), take(pieces), take(pieces)};
    kind.tiles = tiling.sort_tiles(number, kind.tile_order);
    for (Index row = 0; row < tiles; ++row) kind.a_rows[row] = kind.tile_order[row] * input.pitch;
    for (Index piece = 0; piece < pieces; ++piece) {
      if (!tiling.piece_takes_part(piece, number)) continue;
      kind.a_segments[kind.pieces] = piece * tiling.input_channels();
      kind.piece_order[kind.pieces++] = piece;
    }
  }
}

Index PointProducts::table_entries(const WinogradTiling& tiling) {
  return 3 * (tiling.tiles() + tiling.pieces()) * WinogradTiling::kPointKinds;
}

void PointProducts::multiply(const Share& share, const Points& filter, const Points& sums,
                             Lookahead& lookahead) {
  const Range& channels = share.channels;
  const Index tiles = tiling_.tiles();
  if (std::exchange(sums_pitch_, sums.pitch) != sums.pitch) {
    for (const Kind& kind : kinds_) {
      for (Index row = 0; row < tiles; ++row) kind.c_rows[row] = kind.tile_order[row] * sums.pitch;
    }
  }
  const auto multiply = winograd_kernels(context_).multiply;
  const Index element = context_.bytes(1);
  const Index filter_pitch = tiling_.pieces() * filter.pitch;
  PointProduct product{.columns = filter.pitch, .a_step = 1, .b_step = filter.pitch};
  for (Index number = 0; number < share.points.count; ++number) {
    const Index point = share.points.first + number;
    const Kind& kind = kinds_[tiling_.kind_of(point)];
    product.rows = kind.tiles;
    product.segments = kind.pieces;
    product.a_rows = kind.a_rows;
    product.a_segments = kind.a_segments;
    product.b_segments = kind.b_segments;
    product.c = sums.memory + element * point * sums.stride;
    product.c_rows = kind.c_rows;
    for (Index done = 0; done < channels.count; done += slice_) {
      product.depth = std::min(slice_, channels.count - done);
      for (Index index = 0; index < kind.pieces; ++index) {
        kind.b_segments[index] = kind.piece_order[index] * product.depth * filter.pitch;
      }
      product.a = input_.memory + element * (point * input_.stride + channels.first + done);
      product.b = filter.memory + element * (number * filter.stride + done * filter_pitch);
      product.accumulate = channels.first + done > 0;
      product.fetches = lookahead.deal();
      if (product.rows > 0) multiply(product);
    }
    if (channels.first == 0 && kind.tiles < tiles) {
      // A product of no terms zeroes the tiles that are left out.
      product.rows = tiles - kind.tiles;
      product.segments = 0;
      product.c_rows += kind.tiles;
      product.accumulate = false;
      multiply(product);
    }
  }
}

}  // namespace fastconv
