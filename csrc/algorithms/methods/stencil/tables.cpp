#include "algorithms/methods/stencil/tables.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace fastconv {
namespace {

// From the start of the input to what an output's first tap reads along an axis.
Index first_input(const Correlation& part, Axis axis, Index output) {
  const Sampling& sampling = part.sampling[axis];
  return (output * sampling.stride - sampling.padding) * part.input.stride[axis];
}

Index tap_offset(const Correlation& part, Axis axis, Index tap) {
  return tap * part.sampling[axis].dilation * part.input.stride[axis];
}

void list_vectors(const Context& context, const Correlation& part, const StencilCall& call,
                  Scratch& scratch, Stencil& stencil) {
  const Extents& tile = context.schedule.tile;
  const Extents& size = part.output.size;
  auto* vectors = scratch.array<StencilVector>(stencil_vectors(context.schedule, part));
  stencil.vectors = vectors;
  for (Index group = 0; group < size[kGroup]; group += tile[kGroup]) {
    const Index groups = std::min(tile[kGroup], size[kGroup] - group);
    // A load may take in the channels of later groups, which saves a mask.
    const Index readable = stencil.spread == Spread::kBroadcast
                               ? context.lanes()
                               : (size[kGroup] - group) * part.input.size[kChannel];
    for (Index channel = 0; channel < size[kChannel]; channel += tile[kChannel]) {
      const Index channels = std::min(tile[kChannel], size[kChannel] - channel);
      vectors[stencil.vector_count++] = {
          .input = group * part.input.stride[kGroup],
          .output = group * part.output.stride[kGroup] + channel,
          .weight = group * part.filter.stride[kGroup] + channel,
          .bias = group * call.bias_group_stride + channel,
          .input_lanes = static_cast<std::int32_t>(std::min(readable, context.lanes())),
          .lanes = static_cast<std::int32_t>(groups * channels)};
    }
  }
  // A gradient stores nothing into the images.
  if (!call.is_gradient && walks_backwards(context, part)) {
    // The ragged vectors must stay last.
    std::reverse(
        vectors,
        std::find_if(vectors, vectors + stencil.vector_count, [&](const StencilVector& vector) {
          return std::min(vector.lanes, vector.input_lanes) < context.lanes();
        }));
  }
}

void list_runs_and_tiles(const Context& context, const Correlation& part, Scratch& scratch,
                         Stencil& stencil) {
  const Sampling& sampling = part.sampling[kWidth];
  const Index width = part.output.size[kWidth];
  const Index taps = part.filter.size[kWidth];
  auto* runs = scratch.array<TapRun>(taps);
  // For each run, the inputs that lie in the image, counted in steps from that of the first output.
  auto* inside = scratch.array<Range>(taps);
  for_each_stencil_run(context, part, [&](Index tap, Index length) {
    inside[stencil.run_count] = positions_inside(
        {tap * sampling.dilation - sampling.padding, width + length - 1, sampling.stride},
        part.input.size[kWidth]);
    runs[stencil.run_count++] = {first_input(part, kWidth, 0) + tap_offset(part, kWidth, tap),
                                 tap * part.filter.stride[kWidth], length};
  });
  stencil.runs = runs;
  stencil.weight_step =
      std::min(taps, part.sampling[kWidth].tap_period()) * part.filter.stride[kWidth];

  auto* tiles = scratch.array<StencilTile>(most_stencil_tiles(width));
  auto* bits = scratch.array<std::uint32_t>(most_stencil_tiles(width) * stencil.run_count);
  const auto below = [](Index bit) { return (1U << std::clamp<Index>(bit, 0, 31)) - 1; };
  stencil.tiles = tiles;
  for (Index position = 0; position < width; position += tiles++->positions) {
    *tiles = {next_stencil_tile(context, width - position), bits};
    for (const Range& range : std::span(inside, stencil.run_count)) {
      *bits++ = below(range.first + range.count - position) & ~below(range.first - position);
    }
  }
  stencil.tile_count = tiles - stencil.tiles;
}

// Lists the lines of outputs at one depth. The rows of taps are sorted by height, so those that
// meet the image for one line follow each other.
void list_lines(const Correlation& part, Index depth, Scratch& scratch, Stencil& stencil) {
  const Tensor& filter = part.filter;
  const Tensor& output = part.output;
  const Range planes = part.taps_inside(kDepth, depth);
  const Index rows_per_tap = planes.count * filter.size[kChannel];
  auto* const rows = scratch.array<StencilRow>(filter.size[kHeight] * rows_per_tap);
  const Index channel_step = stencil.spread == Spread::kBroadcast ? part.input.stride[kChannel] : 0;
  StencilRow* row = rows;
  for (Index tap = 0; tap < filter.size[kHeight]; ++tap) {
    for (Index plane = planes.first; plane < planes.first + planes.count; ++plane) {
      const Index input = tap_offset(part, kHeight, tap) + tap_offset(part, kDepth, plane);
      const Index weight = tap * filter.stride[kHeight] + plane * filter.stride[kDepth];
      for (Index channel = 0; channel < filter.size[kChannel]; ++channel) {
        *row++ = {input + channel * channel_step, weight + channel * filter.stride[kChannel],
                  channel};
      }
    }
  }

  const Index height = output.size[kHeight];
  stencil.line_count = output.size[kBatch] * height;
  auto* const lines = scratch.array<StencilLine>(stencil.line_count);
  for (Index line = 0; line < height; ++line) {
    const Range taps = part.taps_inside(kHeight, line);
    lines[line] = {first_input(part, kDepth, depth) + first_input(part, kHeight, line),
                   depth * output.stride[kDepth] + line * output.stride[kHeight],
                   rows + taps.first * rows_per_tap,
                   rows + (taps.first + taps.count) * rows_per_tap};
  }
  for (Index line = height; line < stencil.line_count; ++line) {
    lines[line] = lines[line - height];
    lines[line].input += part.input.stride[kBatch];
    lines[line].output += output.stride[kBatch];
  }
  stencil.lines = lines;
}

// Lists what to prefetch. With a stride of 2, each position reads two new pixels in each of two new
// rows, and writes one output. Larger strides are rare, so they are prefetched only in part.
constexpr Index kMostFetchedStride = 2;
constexpr int kMostStreams = 1 + kMostFetchedStride * kMostFetchedStride;

// Earlier lines have read all but the last rows of a line's inputs.
void list_streams(const Correlation& part, std::span<StencilStream> streams, Stencil& stencil) {
  const auto is_dense = [](const Tensor& image) {
    return image.stride[kWidth] == image.size[kGroup] * image.size[kChannel];
  };
  const auto fresh = [&](Axis axis) {
    return std::min({kMostFetchedStride, part.sampling[axis].stride, part.filter.size[axis]});
  };
  const Extents& taps = part.filter.size;
  stencil.streams = streams.data();
  streams[stencil.stream_count++] = {true, is_dense(part.output), 0, stencil.output_step, 0};
  if (!part.input.contiguous_along(kChannel)) return;
  for (Index row = taps[kHeight] - fresh(kHeight); row < taps[kHeight]; ++row) {
    const Index offset = tap_offset(part, kDepth, taps[kDepth] - 1) +
                         tap_offset(part, kHeight, row) + first_input(part, kWidth, 0) +
                         tap_offset(part, kWidth, taps[kWidth] - fresh(kWidth));
    const bool dense = is_dense(part.input) && fresh(kWidth) == part.sampling[kWidth].stride;
    for (Index pixel = 0; pixel < fresh(kWidth); ++pixel) {
      streams[stencil.stream_count++] = {false, dense, offset, stencil.input_step,
                                         pixel * part.input.stride[kWidth]};
    }
  }
}

}  // namespace

Index next_stencil_tile(const Context& context, Index left) {
  const auto longest_within = [&](Index most) {
    return *std::ranges::find_if(kStencilTiles,
                                 [&](Index size) { return size <= std::min(left, most); });
  };
  if (!is_tuned(context)) return longest_within(kPlainStencilTile);
  // A filter as light as 3x3 waits for memory, which keeps up 10% better with short tiles.
  const bool is_streaming =
      context.schedule.fetch_ahead && product(context.schedule.chunk, kReductionAxes) <= 9;
  // Fifteen or sixteen positions are better off as two short tiles.
  if (context.has_many_registers() && !is_streaming &&
      (left == kLongStencilTile || left > 2 * kShortStencilTile)) {
    return kLongStencilTile;
  }
  // Replacing a tile of eight by one of seven grows the remainder by one. So enough tiles of seven
  // can fill the line exactly, if it is long enough.
  if (left % 8 != 0 && left >= 7 * (8 - left % 8)) return 7;
  return longest_within(kShortStencilTile);
}

bool walks_backwards(const Context& context, const Correlation& part) {
  constexpr Index kCrowdedBytes = 1024;
  const std::uintptr_t lead = (reinterpret_cast<std::uintptr_t>(part.output.address()) -
                               reinterpret_cast<std::uintptr_t>(part.input.address())) %
                              kCrowdedBytes;
  return context.bytes(part.input.stride[kWidth]) % kCrowdedBytes == 0 && lead > 0 &&
         lead < 2 * kCacheLineBytes;
}

Spread spread_of(const Schedule& schedule, const Correlation& part) {
  if (schedule.tile[kGroup] == 1) return Spread::kBroadcast;
  const bool depthwise = schedule.tile[kChannel] == 1 && part.filter.size[kChannel] == 1;
  return depthwise ? Spread::kNone : Spread::kShuffle;
}

Index stencil_vectors(const Schedule& schedule, const Correlation& part) {
  return ceil_divide(part.output.size[kGroup], schedule.tile[kGroup]) *
         ceil_divide(part.output.size[kChannel], schedule.tile[kChannel]);
}

void run_stencil(const Context& context, const Correlation& part, const StencilCall& call) {
  Stencil stencil{.input = part.input.address(),
                  .input_step = part.sampling[kWidth].stride * part.input.stride[kWidth],
                  .output = part.output.address(),
                  .output_step = part.output.stride[kWidth],
                  .weights = part.filter.address(),
                  .spread = spread_of(context.schedule, part),
                  .group_inputs = part.input.size[kChannel],
                  .group_outputs = part.output.size[kChannel],
                  .epilogue = call.epilogue};
  const StencilTypeKernels& kernels = stencil_kernels(context);
  Scratch scratch;
  list_vectors(context, part, call, scratch, stencil);
  list_runs_and_tiles(context, part, scratch, stencil);
  std::array<StencilStream, kMostStreams> streams{};
  if (context.schedule.fetch_ahead) list_streams(part, streams, stencil);
  for (Index depth = 0; depth < part.output.size[kDepth]; ++depth) {
    Scratch plane_scratch;
    list_lines(part, depth, plane_scratch, stencil);
    (call.is_gradient ? kernels.add_gradient : kernels.correlate)(stencil);
  }
}

void count_stencil_tables(const Context& context, const Correlation& part, Work& work) {
  const Extents& size = part.output.size;
  const Index taps = part.filter.size[kWidth];
  const Index tiles = most_stencil_tiles(size[kWidth]);
  const auto add = [&](Index entries, std::size_t bytes, Index times) {
    const double words = static_cast<double>(entries) * static_cast<double>(bytes) / sizeof(Index);
    work.add_table(words);
    work.moves += words * static_cast<double>(times - 1);
  };
  add(stencil_vectors(context.schedule, part), sizeof(StencilVector), 1);
  add(taps, sizeof(TapRun), 1);
  add(taps, sizeof(Range), 1);
  add(tiles, sizeof(StencilTile), 1);
  add(tiles * taps, sizeof(std::uint32_t), 1);
  add(product(part.filter.size, kReductionAxes) / taps, sizeof(StencilRow), size[kDepth]);
  add(size[kBatch] * size[kHeight], sizeof(StencilLine), size[kDepth]);
}

}  // namespace fastconv
