#include "algorithms/methods/winograd/gradient.hpp"

#include <algorithm>
#include <array>

#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {
namespace {

using Points = WinogradTiling::Points;

Points gradient_points(const Context& context, const WinogradTiling& tiling, Index outputs) {
  return tiling.points_for(tiling.tiles(),
                           skewed(round_up(outputs, context.lanes()), context.type));
}

// A band is the input channels that are multiplied and then transformed back together. Each band
// reads all of the gradient's points again, so wide bands are fastest even when their sums overflow
// L2. The size comes from timing.
Index band_channels(const Context& context, const WinogradTiling& tiling, const Extents& size) {
  constexpr Index kBandBytes = 1 << 20;
  const Index rows = context.kernels().tile_rows;
  const Index outputs = round_up(size[kFilterOutput], context.lanes());
  const Index per_channel = context.bytes(tiling.points() * tiling.pieces() * outputs);
  return std::min(size[kChannel], std::max<Index>(1, kBandBytes / (per_channel * rows)) * rows);
}

Points band_points(const Context& context, const WinogradTiling& tiling, Index channels,
                   Index outputs) {
  return tiling.points_for(tiling.pieces() * channels, round_up(outputs, context.lanes()));
}

// Large tiles magnify a chain's error most. Under full chains it came near the documented 5e-6.
Index chain_tiles(const WinogradTiling& tiling) {
  return tiling.is_large() ? kWinogradChain / 2 : kWinogradChain;
}

// sums[point][piece] = transpose(input[point][piece]) @ gradient[point], for a band of channels.
void multiply_points(const Context& context, const WinogradTiling& tiling, const Range& channels,
                     const std::array<Points, 3>& operands) {
  const auto& [input, gradient, sums] = operands;
  const Index tiles = tiling.tiles();
  const Index chain = even_block(tiles, chain_tiles(tiling));
  Scratch scratch;
  PointProduct product{.rows = channels.count,
                       .columns = sums.pitch,
                       .a_rows = evenly_spaced(scratch, channels.count, 1),
                       .a_segments = kNoOffset,
                       .a_step = input.pitch,
                       .b_segments = kNoOffset,
                       .b_step = gradient.pitch,
                       .c_rows = evenly_spaced(scratch, channels.count, sums.pitch)};
  for (Index point = 0; point < tiling.points(); ++point) {
    for (Index piece = 0; piece < tiling.pieces(); ++piece) {
      product.segments = tiling.piece_takes_part(piece, tiling.kind_of(point)) ? 1 : 0;
      product.c =
          sums.memory + context.bytes(point * sums.stride + piece * channels.count * sums.pitch);
      for (Index first = 0; first < tiles; first += chain) {
        product.depth = std::min(chain, tiles - first);
        product.a = input.memory + context.bytes(point * input.stride + first * input.pitch +
                                                 piece * tiling.input_channels() + channels.first);
        product.b =
            gradient.memory + context.bytes(point * gradient.stride + first * gradient.pitch);
        product.accumulate = first > 0;
        winograd_kernels(context).multiply(product);
      }
    }
  }
}

constexpr WinogradGradient kWinogradGradient;

}  // namespace

bool WinogradGradient::add_gradient(const Context& context, const Correlation& part,
                                    bool first) const {
  const WinogradTiling tiling(context, part);
  const Extents& size = part.filter.size;
  Scratch scratch;
  const Window window = tiling.window(scratch);
  const Tensor image = with_whole_vectors(context, part.output, scratch);
  const Index band = band_channels(context, tiling, size);
  std::array operands = {tiling.input_points(),
                         gradient_points(context, tiling, size[kFilterOutput]),
                         band_points(context, tiling, band, size[kFilterOutput])};
  for (Points& points : operands) points.memory = scratch.bytes(tiling.bytes_of(points));
  const auto& [input, gradient, sums] = operands;
  bool finite = true;

  for (Index group = 0; group < size[kGroup]; ++group) {
    tiling.transform_input(window, group, input);
    tiling.evaluate_image(image.slice(kGroup, {group, 1}), gradient);
    for (Index index = 0; index < ceil_divide(size[kChannel], band); ++index) {
      const Range channels = block_range(size[kChannel], band, index);
      multiply_points(context, tiling, channels, operands);
      const Tensor share = part.filter.slice(kGroup, {group, 1}).slice(kChannel, channels);
      finite &= tiling.combine_filter(sums, share, !first);
    }
  }
  return finite;
}

Work WinogradGradient::gradient_work(const Context& context, const Correlation& part) const {
  const WinogradTiling tiling(context, part);
  const Extents& size = part.filter.size;
  const Layout image = whole_vector_image(context, part.output.size);
  const Index band = band_channels(context, tiling, size);
  const Points sums = band_points(context, tiling, band, size[kFilterOutput]);
  const auto gradient_bytes =
      static_cast<double>(tiling.bytes_of(gradient_points(context, tiling, size[kFilterOutput])));

  Work work = tiling.input_work();
  if (!has_whole_vectors(context, part.output, kChannel)) {
    work.add_copy(context, image.tensor, part.output);
  }
  work.add_scratch(static_cast<double>(image.bytes() + context.bytes(sums.pitch)));
  work.add_scratch(gradient_bytes + static_cast<double>(tiling.bytes_of(sums)));
  work.add_scratch(static_cast<double>(2 * band + 128) * sizeof(Index));
  work.hot_bytes += gradient_bytes + static_cast<double>(tiling.bytes_of(sums));
  const auto groups = static_cast<double>(size[kGroup]);
  const Index chains = ceil_divide(tiling.tiles(), chain_tiles(tiling));
  work.add_products(context, {band, sums.pitch, ceil_divide(tiling.tiles(), chains), 1},
                    groups * static_cast<double>(tiling.products() * size[kChannel] * chains) /
                        static_cast<double>(band));
  const double vectors = groups * static_cast<double>(sums.pitch / context.lanes());
  work.moves +=
      vectors * static_cast<double>(tiling.tiles()) * tiling.transform_moves(tiling.tile_outputs());
  work.moves += vectors * static_cast<double>(tiling.pieces() * size[kChannel]) *
                tiling.transform_moves(2 * part.taps() / tiling.pieces());
  work.calls += tiling.calls(groups, groups * static_cast<double>(tiling.points()));
  return work;
}

const GradientMethod& winograd_gradient() { return kWinogradGradient; }

}  // namespace fastconv
