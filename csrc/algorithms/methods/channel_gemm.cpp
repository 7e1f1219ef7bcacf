// The direct sum as an indirect GEMM: rows are pixels, columns are output channels, and each tap
// is a segment of the sum. No column buffer is made.
//   channel_gemm  lanes are output channels
//   channel_dot   lanes are input channels, for layers with very few outputs
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/lookahead.hpp"
#include "algorithms/methods/gemm_gradient.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// The share of the products along one axis that meet the input and not its padding, if the filter
// is centred. It follows from the whole input, so it is the same for every block.
double share_inside(const Correlation& part, Axis axis) {
  const auto taps = static_cast<double>(part.filter.size[axis]);
  const double reach = (taps - 1) / 2 * static_cast<double>(part.sampling[axis].dilation) /
                       static_cast<double>(std::max<Index>(part.input.size[axis], 1));
  // The taps lie at a mean distance from the centre of about (taps + 1) / (2 * taps) reaches.
  return std::max(1 / taps, 1 - reach * (taps + 1) / (2 * taps));
}

// On a small image, or under a large dilation, many products only meet padding. Skipping them takes
// a separate GEMM for each box of outputs that has the same live taps. That pays once it saves
// about a quarter of the products, if each box has enough terms to outweigh its setup.
double share_computed(const Correlation& part) {
  double share = 1;
  for (const Axis axis : kSpatialAxes) share *= share_inside(part, axis);
  const bool pays = share < 0.75 && part.filter.size[kChannel] >= kChannelRun;
  return pays && part.border.is_zero() ? share : 1;
}

// Some outputs of a part, and the taps that their sums take.
struct Region {
  Box outputs;
  Box taps;
};

// Visits the largest regions in which all taps meet the input.
template <typename Visit>
void for_each_region(const Correlation& part, Region region, const Visit& visit,
                     int axis_number = kDepth) {
  if (axis_number == kAxes) return visit(region);
  const auto axis = static_cast<Axis>(axis_number);
  for (Index first = 0, end = 0; first < part.output.size[axis]; first = end) {
    const Range taps = region.taps[axis] = part.taps_inside(axis, first);
    for (++end; end < part.output.size[axis]; ++end) {
      const Range next = part.taps_inside(axis, end);
      if (next.first != taps.first || next.count != taps.count) break;
    }
    region.outputs[axis] = {first, end - first};
    for_each_region(part, region, visit, axis + 1);
  }
}

bool reads_in_place(const Context& context, const Correlation& part) {
  return part.input.type == context.type && part.input.contiguous_along(kChannel) &&
         (share_computed(part) < 1 || !reads_padding(part));
}

// Taps along the width join the channels where they follow them in memory. That turns the short
// segments of a three-channel layer into long ones.
bool width_joins_channels(const Window& window, const Tensor& filter) {
  const Index channels = filter.size[kChannel];
  return window.runs[kWidth] == 1 && window.tap_stride[kWidth] == channels &&
         filter.stride[kWidth] == channels * filter.stride[kChannel];
}

// The filter as whole rows of output channels, for blocks that make no panels.
Layout row_layout(const Context& context, const Extents& size) {
  return lay_out(context.type, size, {kGroup, kDepth, kHeight, kWidth, kChannel, kFilterOutput},
                 {.multiple = context.lanes(), .skewed_axes = 1});
}

class IndirectGemm final : public Method {
 public:
  constexpr IndirectGemm(const MethodTraits& own_traits, Axis filter_lanes)
      : Method(own_traits), dots_(filter_lanes == kChannel) {}

  const GradientMethod* gradient() const override { return dots_ ? nullptr : &gemm_gradient(); }

  std::optional<std::string> objection(const Scenario& scenario) const override {
    if (!dots_ || scenario.correlation.filter.size[kChannel] % scenario.lanes() == 0) return {};
    return "its sums take whole vectors of channels";
  }

  bool is_candidate(const Scenario& scenario) const override {
    // With few pixels, dot products can win by reading the filter in place.
    return !dots_ || scenario.has_few_channels() || scenario.has_tiny_images();
  }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    // A band of six rows of the input stays in L1. Each lane of a dot product is one chain.
    Index products = scenario.level1_elements() / 6;
    if (dots_) products = std::min(products, kLongestChain * scenario.lanes());
    schedule.chunk = chunk_of_products(plain.filter, products, kChannelRun);
  }

  Extents granule(const Context& context) const override { return channel_tile_granule(context); }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    if (dots_) {
      return lay_out(context.type, size, {kGroup, kFilterOutput, kDepth, kHeight, kWidth, kChannel},
                     {.skewed_axes = 4});
    }
    if (!takes_panels(context, size)) return row_layout(context, size);
    return lay_out(context.type, as_packed(context, {.size = size}).size,
                   {kGroup, kDepth, kHeight, kWidth, kChannel, kFilterOutput}, {.skewed_axes = 5});
  }

  // A last, narrower block may have no panels, and must fit the same slot.
  Index packed_bytes(const Context& context, const Correlation& part) const override {
    const Index bytes = filter_layout(context, part.filter.size).bytes();
    return dots_ ? bytes : std::max(bytes, row_layout(context, part.filter.size).bytes());
  }

  void pack(const Context& context, const Correlation& part, std::byte* packed) const override {
    copy(context.table, filter_layout(context, part.filter.size).at(packed),
         as_packed(context, part.filter));
  }

  Work packing_work(const Context& context, const Correlation& part) const override {
    if (dots_) return Method::packing_work(context, part);
    Work work;
    work.add_copy(context, row_layout(context, part.filter.size).tensor, part.filter);
    return work;
  }

  std::optional<double> unpacked_slowdown(const Context& context,
                                          const Tensor& filter) const override {
    const Axis lanes = dots_ ? kChannel : kFilterOutput;
    if (filter.type != context.type || filter.stride[lanes] != 1 ||
        filter.size[lanes] % context.lanes() != 0) {
      return std::nullopt;
    }
    const Index step = dots_ ? 0 : std::abs(filter.stride[kChannel]);
    const bool crowded = skewed(step, context.type) != step;
    return 1 + kSlowdownOfUnpackedVectors + (crowded ? kSlowdownOfCrowdedRows : 0);
  }

  bool accepts(const Context&, const Tensor& output) const override {
    return output.contiguous_along(kChannel);
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kInterleaved, {.skewed_axes = 2});
  }

  bool compute(const Context& context, const Step& step) const override {
    const Correlation& part = step.part;
    Scratch scratch;
    const Window window = window_of(context, part, WindowFormat::kInterleaved,
                                    reads_in_place(context, part), scratch);
    Region whole;
    for (const Axis axis : kPlanar) {
      whole.outputs[axis] = {0, part.output.size[axis]};
      whole.taps[axis] = {0, part.filter.size[axis]};
    }
    Lookahead lookahead(scratch);
    for (Index index = 0; index < step.filter.count(); ++index) {
      lookahead.add(step.filter.after(index));
      Operands operands{step, window, step.filter.tensor(index), step.filter.outputs(index),
                        lookahead.deal_all()};
      const auto visit = [&](const Region& region) { multiply(context, operands, region); };
      share_computed(part) < 1 ? for_each_region(part, whole, visit) : visit(whole);
    }
    return true;
  }

  Work work(const Context& context, const Correlation& part) const override {
    const Extents& size = part.filter.size;
    Work work;
    WindowCopy(part, WindowFormat::kInterleaved)
        .count(context, work, reads_in_place(context, part));
    work.add_table(2 * static_cast<double>(part.pixels()));
    work.add_table(2 * static_cast<double>(part.taps()));
    work.add_scratch(Lookahead::kScratchBytes);
    const double share = share_computed(part);
    Index regions = 1;
    for (const Axis axis : kSpatialAxes) {
      if (share == 1) break;
      // There is about one more region than taps across the whole input.
      const Index spanned = part.output.size[axis] * part.sampling[axis].stride;
      regions *=
          std::min({part.output.size[axis], size[axis],
                    ceil_divide(size[axis] * spanned, std::max<Index>(part.input.size[axis], 1))});
    }
    work.calls += static_cast<double>(
        regions * ceil_divide(size[kFilterOutput], context.schedule.filter_block));
    if (dots_) {
      constexpr double kMovesToSumLanes = 4.5;
      constexpr double kMovesPerTap = 0.09;
      // A tile has four pixels, whether or not there are so many. A lone one costs as much as two.
      const Index pixels = part.pixels() == 1 && size[kFilterOutput] >= kColumnsOfLoneRow
                               ? 2
                               : round_up(part.pixels(), 4);
      const auto results = static_cast<double>(size[kGroup] * size[kFilterOutput] * pixels);
      const auto vectors = static_cast<double>(product(size, kReductionAxes) / context.lanes());
      // With one column, the four sums wait on latency.
      work.multiplies += share * results * vectors *
                         std::max(1.1, size[kFilterOutput] == 1 ? context.prices.latency / 4.5 : 0);
      work.moves += results * (kMovesToSumLanes + kMovesPerTap * static_cast<double>(part.taps()));
      return work;
    }
    const Index joined =
        size[kGroup] == 1 && part.sampling[kWidth].dilation == 1 ? size[kWidth] : 1;
    work.add_products(context,
                      {ceil_divide(part.pixels(), regions), size[kFilterOutput],
                       size[kChannel] * joined, part.taps() / joined},
                      share * static_cast<double>(size[kGroup] * regions));
    if (context.type == DataType::kFloat32 && product(size, kReductionAxes) <= kFewTerms &&
        size[kFilterOutput] % context.kernels().tile_columns == 0) {
      work.tiles /= 2;
    }
    return work;
  }

 private:
  struct Operands {
    const Step& step;
    const Window& window;
    Tensor filter;  // One block of it.
    Range outputs;
    Fetches fetches;
  };

  // A tile reads its panel from front to back, which gained up to 6% on a Zen 3.
  bool takes_panels(const Context& context, const Extents& size) const {
    const Index width = context.kernels().tile_columns;
    return !dots_ && size[kGroup] == 1 && size[kFilterOutput] % width == 0;
  }

  Tensor as_packed(const Context& context, const Tensor& filter) const {
    return takes_panels(context, filter.size)
               ? in_panels(filter, kFilterOutput, context.kernels().tile_columns)
               : filter;
  }

  void multiply(const Context& context, Operands& operands, const Region& region) const {
    const Step& step = operands.step;
    const Window& window = operands.window;
    const Tensor& filter = operands.filter;
    const Range& outputs = operands.outputs;
    Tensor input = window.first_tap;
    Tensor output = step.part.output;
    Extents segments = kOnes;
    for (const Axis axis : kSpatialAxes) {
      input.narrow(axis, region.outputs[axis]);
      output.narrow(axis, region.outputs[axis]);
      segments[axis] = region.taps[axis].count;
    }
    Gemm gemm{};
    gemm.rows = product(output.size, kPixelAxes);
    gemm.columns = outputs.count;
    gemm.depth = filter.size[kChannel];
    gemm.segments = product(segments, kSpatialAxes);
    if (gemm.segments > 0 && width_joins_channels(window, filter)) {
      gemm.segments /= segments[kWidth];
      gemm.depth *= std::exchange(segments[kWidth], 1);
    }

    Scratch scratch;
    gemm.a_rows = offset_table(scratch, {kBatch, kDepth, kHeight, kWidth}, input);
    gemm.c_rows = offset_table(scratch, {kBatch, kDepth, kHeight, kWidth}, output);
    Index first_input = 0;
    Index first_weight = 0;
    if (gemm.segments > 0) {
      const auto first_tap = [&](Axis axis) { return region.taps[axis].first; };
      gemm.a_segments =
          offset_table(scratch, {kDepth, kHeight, kWidth}, segments, [&](Axis axis, Index tap) {
            return window.offset(axis, first_tap(axis) + tap) -
                   window.offset(axis, first_tap(axis));
          });
      gemm.b_segments =
          offset_table(scratch, {kDepth, kHeight, kWidth}, segments,
                       [&](Axis axis, Index tap) { return tap * filter.stride[axis]; });
      for (const Axis axis : kSpatialAxes) {
        first_input += window.offset(axis, first_tap(axis));
        first_weight += first_tap(axis) * filter.stride[axis];
      }
      // The first block's kernel prefetches the next rows of an input that is read in place. Rows
      // that are longer, or that lie closer together, are left to the hardware prefetcher.
      constexpr Index kLongestFetch = 256;
      constexpr Index kCloseRows = 32;
      if (input.memory == step.part.input.memory && outputs.first == 0 &&
          input.stride[kWidth] > kCloseRows) {
        gemm.a_ahead = std::min(gemm.depth, kLongestFetch);
      }
    }
    gemm.fetches = operands.fetches;
    gemm.a_step = 1;
    gemm.b_step = filter.stride[dots_ ? kFilterOutput : kChannel];
    gemm.c_ahead = context.kernels().tile_rows * output.stride[kWidth];
    // Panels take the place of the groups.
    if (filter.size[kFilterOutput] < outputs.count) gemm.b_panel_stride = filter.stride[kGroup];
    for (Index group = 0; group < output.size[kGroup]; ++group) {
      gemm.a = input.address(group * input.stride[kGroup] + first_input);
      gemm.b = filter.address(group * filter.stride[kGroup] + first_weight);
      gemm.c = output.address(group * output.stride[kGroup] + outputs.first);
      gemm.epilogue = step.epilogue_at(group, outputs.first);
      (dots_ ? context.kernels().dot : context.kernels().gemm)(gemm);
    }
    operands.fetches = gemm.fetches;
  }

  bool dots_;
};

constexpr IndirectGemm kChannelGemm(
    {.name = "channel_gemm", .description = "a GEMM with output channels in the vector lanes"},
    kFilterOutput);
constexpr IndirectGemm kChannelDot(
    {.name = "channel_dot", .description = "dot products with input channels in the vector lanes"},
    kChannel);

}  // namespace

const Method& channel_gemm_method() { return kChannelGemm; }
const Method& channel_dot_method() { return kChannelDot; }

}  // namespace fastconv
