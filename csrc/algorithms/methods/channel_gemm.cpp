// The direct sum as an indirect GEMM: rows are pixels, columns are output channels, and each tap
// is a segment of the sum. No column buffer is made.
//   channel_gemm  lanes are output channels
//   channel_dot   lanes are input channels, for layers with very few outputs
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/methods.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

bool reads_in_place(const Context& context, const Correlation& part) {
  return part.input.type == context.type && part.input.contiguous_along(kChannel) &&
         !reads_padding(part);
}

// Taps along the width join the channels where they follow them in memory. That turns the short
// segments of a three-channel layer into long ones.
bool width_joins_channels(const Window& window) {
  const Tensor& input = window.first_tap;
  return window.runs[kWidth] == 1 && window.tap_stride[kWidth] == input.size[kChannel];
}

class IndirectGemm final : public Method {
 public:
  constexpr explicit IndirectGemm(Axis filter_lanes) : dots_(filter_lanes == kChannel) {}

  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[kChannel] = context.kernels().tile_columns;
    return granule;
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    if (dots_)
      return lay_out(context.type, size, {kGroup, kFilterOutput, kDepth, kHeight, kWidth, kChannel},
                     {.skewed_axes = 4});
    return lay_out(context.type, size, {kGroup, kDepth, kHeight, kWidth, kChannel, kFilterOutput},
                   {.multiple = context.lanes(), .skewed_axes = 1});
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
    const Window window =
        reads_in_place(context, part)
            ? window_in_place(part)
            : WindowCopy(part, WindowFormat::kInterleaved).make(context.table, scratch);
    Extents segments = part.filter.size;
    if (width_joins_channels(window)) segments[kWidth] = 1;

    Gemm gemm{};
    gemm.rows = part.pixels();
    gemm.segments = product(segments, kSpatialAxes);
    gemm.depth = product(part.filter.size, kReductionAxes) / gemm.segments;
    gemm.a_rows = offset_table(scratch, {kBatch, kDepth, kHeight, kWidth}, window.first_tap);
    gemm.a_segments = offset_table(scratch, {kDepth, kHeight, kWidth}, segments,
                                   [&](Axis axis, Index tap) { return window.offset(axis, tap); });
    gemm.a_step = 1;
    // On longer rows the hardware prefetcher takes over.
    constexpr Index kLongestFetch = 256;
    gemm.a_ahead = reads_in_place(context, part) ? std::min(gemm.depth, kLongestFetch) : 0;
    gemm.c_ahead = context.kernels().tile_rows * part.output.stride[kWidth];
    gemm.c_rows = offset_table(scratch, {kBatch, kDepth, kHeight, kWidth}, part.output);

    for (Index index = 0; index < step.filter.count(); ++index) {
      const auto block = step.filter[index];
      const Extents stride = filter_layout(context, block.size).tensor.stride;
      Scratch tables;
      gemm.columns = block.outputs.count;
      gemm.b_step = stride[dots_ ? kFilterOutput : kChannel];
      gemm.b_segments = evenly_spaced(tables, gemm.segments, gemm.depth * stride[kChannel]);
      for (Index group = 0; group < block.size[kGroup]; ++group) {
        gemm.a = window.first_tap.address(group * window.first_tap.stride[kGroup]);
        gemm.b = block.data + context.bytes(group * stride[kGroup]);
        gemm.c = part.output.address(group * part.output.stride[kGroup] + block.outputs.first);
        gemm.epilogue = step.epilogue_at(group, block.outputs.first);
        (dots_ ? context.kernels().dot : context.kernels().gemm)(gemm);
      }
    }
    return true;
  }

  Work work(const Context& context, const Correlation& part) const override {
    const Extents& size = part.filter.size;
    Work work;
    WindowCopy(part, WindowFormat::kInterleaved)
        .count(work, context.lanes(), reads_in_place(context, part));
    work.add_table(2 * static_cast<double>(part.pixels()));
    work.add_table(2 * static_cast<double>(part.taps()));
    if (dots_) {
      // Tiles of 4 x 1 wait on latency; each result ends with a sum across its lanes.
      const auto results = static_cast<double>(part.output.elements());
      const auto vectors = static_cast<double>(product(size, kReductionAxes) / context.lanes());
      work.multiplies += results * vectors * (size[kFilterOutput] == 1 ? 2 : 1.15);
      work.moves += results * static_cast<double>(4 + part.taps() / 8);
      return work;
    }
    const Index joined =
        size[kGroup] == 1 && part.sampling[kWidth].dilation == 1 ? size[kWidth] : 1;
    work.add_products(
        context.kernels(),
        {part.pixels(), size[kFilterOutput], size[kChannel] * joined, part.taps() / joined},
        static_cast<double>(size[kGroup]));
    return work;
  }

 private:
  bool dots_;
};

constexpr IndirectGemm kChannelGemm(kFilterOutput);
constexpr IndirectGemm kChannelDot(kChannel);

}  // namespace

const MethodEntry kChannelGemmEntry = {"channel_gemm",
                                       "a GEMM with output channels in the vector lanes",
                                       &kChannelGemm, kGemmGradient};
const MethodEntry kChannelDotEntry = {
    "channel_dot", "dot products with input channels in the vector lanes", &kChannelDot, nullptr};

}  // namespace fastconv
