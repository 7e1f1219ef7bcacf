// The direct sum as an indirect GEMM: rows are pixels, columns are output channels, and each tap
// is a segment of the sum. No column buffer is made.
//   channel_gemm  lanes are output channels
//   channel_dot   lanes are input channels, for layers with very few outputs
#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/gemm_gradient.hpp"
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
  constexpr IndirectGemm(const MethodTraits& own_traits, Axis filter_lanes)
      : Method(own_traits), dots_(filter_lanes == kChannel) {}

  const GradientMethod* gradient() const override { return dots_ ? nullptr : &gemm_gradient(); }

  std::optional<std::string> objection(const Scenario& scenario) const override {
    if (!dots_ || scenario.correlation.filter.size[kChannel] % scenario.lanes() == 0) return {};
    return "its sums take whole vectors of channels";
  }

  bool is_candidate(const Scenario& scenario) const override {
    return !dots_ || scenario.has_few_channels();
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
    // Fetching the next rows of an input that is read in place pays, and so does fetching the next
    // tile's output. Fetching the next task's input does not. On longer rows than this, the
    // hardware prefetcher takes over.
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
        .count(context, work, reads_in_place(context, part));
    work.add_table(2 * static_cast<double>(part.pixels()));
    work.add_table(2 * static_cast<double>(part.taps()));
    if (dots_) {
      const Prices::Dot& prices = context.prices.dot;
      const auto results = static_cast<double>(part.output.elements());
      const auto vectors = static_cast<double>(product(size, kReductionAxes) / context.lanes());
      work.multiplies += results * vectors *
                         (size[kFilterOutput] == 1 ? prices.multiplies_per_vector_of_one_column
                                                   : prices.multiplies_per_vector);
      work.moves += results * (prices.moves_per_result +
                               static_cast<double>(part.taps() / prices.taps_per_move));
      return work;
    }
    const Index joined =
        size[kGroup] == 1 && part.sampling[kWidth].dilation == 1 ? size[kWidth] : 1;
    work.add_products(
        context,
        {part.pixels(), size[kFilterOutput], size[kChannel] * joined, part.taps() / joined},
        static_cast<double>(size[kGroup]));
    return work;
  }

 private:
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
