// Backprop-input as GEMM + col2im: columns[pixel, tap and channel] = dy[pixel, :] @ filter, and
// each pixel's columns are added onto its window of dx. The columns are made and used up a tile
// of pixels at a time, so they never leave the cache.
//
// Every element of dx receives its terms in the order of their pixels, whatever the blocks and
// tiles are. That is why both strategies, at any thread count, give the same bits.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "algorithms/chunks.hpp"
#include "algorithms/drivers/correlate.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/col2im/scatter.hpp"
#include "algorithms/methods/col2im/strategy.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// Half of a small L1, which leaves room for a band of dy.
constexpr Index kColumnTileBytes = 16 << 10;

// Describes the pixels of dy that reach this block of dx as a 1x1 correlation, so that a Window can
// read them. It moves the part's padding to match.
Correlation contributing_pixels(Correlation& part) {
  Correlation pixels{.input = part.input, .filter = part.filter, .output = part.output};
  for (const Axis axis : kSpatialAxes) {
    auto& [stride, dilation, padding] = part.sampling[axis];
    const Index first = ceil_divide(padding - (part.filter.size[axis] - 1) * dilation, stride);
    const Index end = ceil_divide(padding + part.output.size[axis], stride);
    const Range inside =
        positions_inside({first, std::max<Index>(end - first, 0)}, part.input.size[axis]);
    pixels.input.narrow(axis, {first + inside.first, inside.count});
    pixels.filter.size[axis] = 1;
    pixels.output.size[axis] = inside.count;
    padding -= (first + inside.first) * stride;
  }
  return pixels;
}

bool reads_in_place(const Context& context, const Tensor& input) {
  return input.type == context.type && input.contiguous_along(kChannel);
}

Index tile_pixels(const Context& context, Index columns) {
  const Index rows = context.kernels().tile_rows;
  return std::max<Index>(1, kColumnTileBytes / context.bytes(columns * rows)) * rows;
}

// Whether each element of this block of dx lies in the window of exactly one pixel, and whole
// windows at that. The part's padding must match `pixels`.
bool windows_tile_the_block(const Correlation& part, const Extents& pixels) {
  return std::ranges::all_of(kSpatialAxes, [&](Axis axis) {
    const auto [stride, dilation, padding] = part.sampling[axis];
    const Index taps = part.filter.size[axis];
    return padding == 0 && stride == taps && (dilation == 1 || taps == 1) &&
           part.output.size[axis] == pixels[axis] * taps;
  });
}

// A task holds a chunk of channels for each pixel of dy that the chunk's taps span. The limit
// keeps that well within the workspace.
bool spans_too_many_pixels(const Correlation& correlation, const Extents& chunk) {
  constexpr double kMostPixels = 1024;
  double pixels = 1;
  for (const Axis axis : kSpatialAxes) {
    const Sampling& sampling = correlation.sampling[axis];
    const Index span = (chunk[axis] - 1) * sampling.dilation / sampling.stride + 1;
    pixels *= static_cast<double>(std::min(span, correlation.input.size[axis]));
  }
  return pixels > kMostPixels;
}

// Where the channels allow, each group of the filter is packed in panels: tap by tap, and within a
// tap a register tile's width of channels at a time. Returns the distance between panels, or else
// 0.
Index panel_stride(const Context& context, const Extents& filter) {
  const Index width = context.kernels().tile_columns;
  return filter[kFilterOutput] % width == 0 ? filter[kChannel] * width : 0;
}

class Col2im final : public Method {
 public:
  constexpr Col2im()
      : Method({.name = "col2im",
                .algorithm = "col2im",
                .description = "GEMM + col2im",
                .strategies = kCol2imStrategies,
                .scatters = true}) {}

  std::optional<std::string> objection(const Scenario& scenario) const override {
    if (scenario.correlation.transposed) return {};
    return "it computes only conv_backprop_input and conv_transpose";
  }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    // Each result is a chain over channels and then one over taps. Their rounding errors add up, so
    // the more channels there are, the fewer taps a chunk may have.
    constexpr Index kMostTaps = 128;
    const Index channels = plain.filter.size[kChannel];
    const Index taps = kLongestChain + kLongestSeries - std::min(channels, kLongestChain);
    Extents& chunk = schedule.chunk = chunk_of_taps(plain.filter, kMostTaps);
    shrink_taps(plain.filter, chunk, [&] {
      return taps_per_result(plain, chunk) > taps || spans_too_many_pixels(plain, chunk);
    });
    // A band of dy takes under half of L1, beside the columns.
    chunk[kChannel] = even_block(channels, scenario.level1_elements() / 16);
  }

  // Each block of the filter means another pass over dy and dx. So a filter of up to three times
  // the usual size is kept whole.
  Index filter_block(const Scenario& scenario, const Schedule& schedule) const override {
    const Index usual = Method::filter_block(scenario, schedule);
    const Index outputs = scenario.correlation.output.size[kChannel];
    return !scenario.is_bound_by_filter() && outputs <= 3 * usual ? outputs : usual;
  }

  std::optional<Strategy> strategy(const Scenario& scenario,
                                   std::string_view forced) const override {
    return col2im_strategy(scenario, forced);
  }

  Extents granule(const Context& context) const override { return channel_tile_granule(context); }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, {kGroup, kChannel, kDepth, kHeight, kWidth, kFilterOutput},
                   {.multiple = context.lanes(), .row_axes = 4, .skewed_axes = 4});
  }

  // Panels take no more room than rows, and leave the groups where they are.
  void pack(const Context& context, const Correlation& part, std::byte* packed) const override {
    const Extents& size = part.filter.size;
    if (panel_stride(context, size) == 0) return Method::pack(context, part, packed);
    const Index group_bytes = context.bytes(filter_layout(context, size).tensor.stride[kGroup]);
    for (Index group = 0; group < size[kGroup]; ++group) {
      const Tensor source = in_panels(part.filter.slice(kGroup, {group, 1}), kFilterOutput,
                                      context.kernels().tile_columns);
      const Layout panels = lay_out(context.type, source.size,
                                    {kDepth, kHeight, kWidth, kGroup, kChannel, kFilterOutput});
      copy(context.table, panels.at(packed + group * group_bytes), source);
    }
  }

  bool accepts(const Context&, const Tensor& output) const override {
    return output.contiguous_along(kChannel);
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kInterleaved, {.skewed_axes = 2});
  }

  bool compute(const Context& context, const Step& step) const override {
    Correlation part = step.part;
    const Tensor& output = part.output;
    const Correlation pixels = contributing_pixels(part);
    if (windows_tile_the_block(part, pixels.input.size) &&
        output.size[kChannel] % context.lanes() == 0) {
      write_columns(context, part, pixels, step);
      return true;
    }
    if (!step.epilogue.accumulate) {
      Tensor start = zeros(context.type, output.size);
      if (step.epilogue.bias != nullptr) {
        start.memory = static_cast<std::byte*>(const_cast<void*>(step.epilogue.bias));
        start.stride[kChannel] = 1;
        start.stride[kGroup] = step.bias_group_stride;
      }
      copy(context.table, output, start);
    }
    if (!pixels.input.empty()) add_columns(context, part, pixels, step.filter);
    if (step.epilogue.activation != Activation::kNone) {
      Scratch scratch;
      const Index* rows = offset_table(scratch, {kBatch, kDepth, kHeight, kWidth, kGroup}, output);
      for (Index row = 0; row < part.pixels() * output.size[kGroup]; ++row) {
        context.kernels().activate(output.address(rows[row]), output.size[kChannel],
                                   step.epilogue.activation);
      }
    }
    return true;
  }

  Work work(const Context& context, const Correlation& part) const override {
    // A block in the middle of the image, which the most pixels reach.
    Correlation pixels{.input = part.input, .filter = part.filter, .output = part.output};
    for (const Axis axis : kSpatialAxes) {
      const Sampling& sampling = part.sampling[axis];
      const Index span = part.output.size[axis] + (part.filter.size[axis] - 1) * sampling.dilation;
      pixels.filter.size[axis] = 1;
      pixels.input.size[axis] = pixels.output.size[axis] =
          std::min(part.input.size[axis], ceil_divide(span, sampling.stride));
    }
    const Index groups = part.output.size[kGroup];
    const Index channels = std::min(part.output.size[kChannel], context.schedule.filter_block);
    const Index columns = round_up(part.taps() * channels, context.lanes());
    const Index tile = std::min(tile_pixels(context, columns), pixels.pixels());
    const double blocks =
        static_cast<double>(groups * part.output.size[kChannel]) / static_cast<double>(channels);
    const double visits = blocks * static_cast<double>(pixels.pixels());

    Work work;
    WindowCopy(pixels, WindowFormat::kInterleaved)
        .count(context, work, reads_in_place(context, part.input));
    work.add_table(4 * static_cast<double>(pixels.pixels() + 2));
    work.add_scratch(static_cast<double>(part.pixels() * groups) * sizeof(Index) +
                     16 * kCacheLineBytes);
    work.add_scratch(static_cast<double>(tile * (context.bytes(columns) + 2 * kCacheLineBytes)));
    work.add_copy(context, part.output, zeros(context.type, part.output.size));
    work.add_products(context, {tile, columns, part.filter.size[kChannel], 1},
                      visits / static_cast<double>(tile));
    constexpr double kMovesPerPixel = 18;
    constexpr double kMovesPerRowOfTaps = 2.2;
    // Channels-first data is transposed into a block of pixels and out of one, both beyond L2.
    constexpr double kTransposedTraffic = 2.1;
    // The block of dx is written again and again, but only a few rows of it at a time.
    constexpr double kHotShare = 0.23;
    const auto rows_of_taps = static_cast<double>(part.taps() / part.filter.size[kWidth]);
    work.moves += visits * (static_cast<double>(2 * columns / context.lanes()) +
                            kMovesPerRowOfTaps * rows_of_taps + kMovesPerPixel);
    if (!reads_in_place(context, part.input)) work.streamed_bytes *= kTransposedTraffic;
    work.hot_bytes = static_cast<double>(context.bytes(part.output.elements())) * kHotShare;
    return work;
  }

 private:
  static void describe_filter(const Context& context, const Tensor& rows, Gemm& gemm) {
    gemm.b_panel_stride = panel_stride(context, rows.size);
    gemm.b_step = gemm.b_panel_stride == 0 ? rows.stride[kChannel] : context.kernels().tile_columns;
  }

  static Tensor readable(const Context& context, const Correlation& pixels, Scratch& scratch) {
    if (reads_in_place(context, pixels.input)) return pixels.input;
    return WindowCopy(pixels, WindowFormat::kInterleaved).make(context.table, scratch).first_tap;
  }

  // Where windows do not overlap, the columns are dx itself. So each tap's product goes straight
  // there, with the same bits as if it were added onto the bias.
  void write_columns(const Context& context, const Correlation& part, const Correlation& pixels,
                     const Step& step) const {
    Scratch scratch;
    const Tensor input = readable(context, pixels, scratch);
    const Tensor& output = part.output;
    Gemm gemm{.rows = pixels.pixels(),
              .segments = 1,
              .depth = input.size[kChannel],
              .a_rows = offset_table(scratch, {kBatch, kDepth, kHeight, kWidth}, input),
              .a_segments = kNoOffset,
              .a_step = 1,
              .b_segments = kNoOffset};
    gemm.c_rows = offset_table(
        scratch, {kBatch, kDepth, kHeight, kWidth}, input.size, [&](Axis axis, Index pixel) {
          return pixel * output.stride[axis] * (axis == kBatch ? 1 : part.filter.size[axis]);
        });
    gemm.c_ahead = context.kernels().tile_rows * part.filter.size[kWidth] * output.stride[kWidth];
    for (Index index = 0; index < step.filter.count(); ++index) {
      const auto block = step.filter[index];
      const Tensor packed = filter_layout(context, block.size).tensor;
      gemm.columns = block.outputs.count;
      describe_filter(context, packed, gemm);
      for (Index number = 0; number < block.size[kGroup] * part.taps(); ++number) {
        Index group = number;
        Index weight = 0;
        Index place = block.outputs.first;
        for (const Axis axis : {kWidth, kHeight, kDepth}) {
          const Index tap = take_digit(group, block.size[axis]);
          weight += tap * packed.stride[axis];
          place += tap * output.stride[axis];
        }
        gemm.a = input.address(group * input.stride[kGroup]);
        if (gemm.b_panel_stride != 0) weight *= gemm.depth;
        gemm.b = block.data + context.bytes(weight + group * packed.stride[kGroup]);
        gemm.c = output.address(place + group * output.stride[kGroup]);
        gemm.epilogue = step.epilogue_at(group, block.outputs.first);
        context.kernels().gemm(gemm);
      }
    }
  }

  void add_columns(const Context& context, const Correlation& part, const Correlation& pixels,
                   const FilterBlocks& filter) const {
    Scratch scratch;
    const Tensor input = readable(context, pixels, scratch);
    const Index* rows = offset_table(scratch, {kBatch, kDepth, kHeight, kWidth}, input);
    Scatter scatter(context, part, input.size, scratch);

    Gemm gemm{};
    gemm.segments = 1;
    gemm.depth = input.size[kChannel];
    gemm.a_segments = gemm.b_segments = kNoOffset;
    gemm.a_step = 1;
    for (Index index = 0; index < filter.count(); ++index) {
      const auto block = filter[index];
      const Tensor packed = filter_layout(context, block.size).tensor;
      gemm.columns = round_up(part.taps() * block.outputs.count, context.lanes());
      describe_filter(context, packed, gemm);
      const Index pitch = packed.stride[kChannel];
      const Index tile = std::min(tile_pixels(context, gemm.columns), pixels.pixels());
      Scratch tile_memory;
      std::byte* columns = tile_memory.bytes(context.bytes(tile * pitch));
      gemm.c = columns;
      gemm.c_rows = evenly_spaced(tile_memory, tile, pitch);
      const Index tiles = ceil_divide(pixels.pixels(), tile);

      for (Index group = 0; group < block.size[kGroup]; ++group) {
        gemm.a = input.address(group * input.stride[kGroup]);
        gemm.b = block.data + context.bytes(group * packed.stride[kGroup]);
        scatter.begin(group * part.output.stride[kGroup] + block.outputs.first, packed);
        for (Index done = 0, left = tiles; left > 0; done += gemm.rows, --left) {
          gemm.rows = ceil_divide(pixels.pixels() - done, left);
          gemm.a_rows = rows + done;
          context.kernels().gemm(gemm);
          for (Index row = 0; row < gemm.rows; ++row) {
            scatter.add_next(columns + context.bytes(gemm.c_rows[row]));
          }
        }
      }
    }
  }
};

constexpr Col2im kCol2im;

}  // namespace

const Method& col2im_method() { return kCol2im; }

}  // namespace fastconv
