// The direct sum as dot products along the rows of the filter, for a large filter with few outputs:
// some lags of a correlation, or a template that nearly fills its image. Such a filter is used too
// seldom to repay packing, so it is read where it lies. A filter gradient is the same sum, with dy
// for the large filter and the taps for the few outputs.
#include <algorithm>
#include <cstddef>
#include <utility>

#include "algorithms/chunks.hpp"
#include "algorithms/method.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// The number of chains in a chunk. The driver spends as long on a chunk as the kernel does on one
// chain, so a chunk needs many.
constexpr Index kChainsPerChunk = 8;

// Rewrites a correlation as the filter gradient that has the same sums. That works because an
// input's index is symmetric in tap and output, so those two trade places. So do the batch and the
// input channels.
Correlation traded(Correlation part) {
  std::swap(part.filter, part.output);
  for (Tensor* tensor : {&part.input, &part.filter, &part.output}) {
    tensor->swap_axes(kBatch, kChannel);
  }
  for (const Axis axis : kSpatialAxes) {
    std::swap(part.sampling[axis].stride, part.sampling[axis].dilation);
  }
  return part;
}

bool has_dense_rows(const Context& context, const Tensor& tensor) {
  return tensor.type == context.type && tensor.contiguous_along(kWidth);
}

// The filter of a part, as the dot products of its inputs and its outputs.
class DotProducts {
 public:
  DotProducts(const Context& context, const Correlation& part)
      : context_(context),
        part_(part),
        in_place_(!reads_padding(part) && has_dense_rows(context, window_in_place(part).first_tap)),
        dense_(lay_out(context.type, part.output.size, kPlanar, {.multiple = context.lanes()})) {}

  // `epilogue_at(group, channel)` gives the epilogue of an output channel.
  template <typename Epilogues>
  void compute(const Epilogues& epilogue_at) const {
    Scratch scratch;
    const Window window = window_of(context_, part_, WindowFormat::kPlanar, in_place_, scratch);
    const Tensor& input = window.first_tap;
    const Tensor& results = part_.filter;
    Tensor weights = part_.output;
    if (!has_dense_rows(context_, weights)) {
      weights = dense_.in(scratch);
      copy(context_.table, weights, part_.output);
    }

    Lags lags = shape(window.runs[kWidth] == 1, window.tap_stride[kWidth]);
    Tensor lines = results;
    lines.size[kWidth] /= lags.width;
    lags.input_lines =
        offset_table(scratch, {kChannel, kDepth, kHeight, kWidth}, lines.size,
                     [&](Axis axis, Index index) { return window.offset(axis, index); });
    lags.output_lines = offset_table(scratch, {kChannel, kDepth, kHeight, kWidth}, lines);
    lags.output_step = results.stride[kWidth];
    lags.input_segments = offset_table(scratch, {kBatch, kDepth, kHeight}, input);
    lags.weight_segments = offset_table(scratch, {kBatch, kDepth, kHeight}, weights);
    for (Index group = 0; group < results.size[kGroup]; ++group) {
      lags.input = input.address(group * input.stride[kGroup]);
      for (Index channel = 0; channel < results.size[kFilterOutput]; ++channel) {
        lags.weights =
            weights.address(group * weights.stride[kGroup] + channel * weights.stride[kChannel]);
        lags.output = results.address(group * results.stride[kGroup] +
                                      channel * results.stride[kFilterOutput]);
        lags.epilogue = epilogue_at(group, channel);
        context_.kernels().dot_lags(lags);
      }
    }
  }

  Work work() const {
    constexpr double kStepsPerMaskedStep = 2.9;
    constexpr double kMovesToSumLanes = 9.5;
    const Prices& prices = context_.prices;
    const Sampling& sampling = part_.sampling[kWidth];
    const Lags lags = shape(sampling.tap_period() == 1, sampling.output_period());
    Work work;
    WindowCopy(part_, WindowFormat::kPlanar).count(context_, work, in_place_);
    work.add_table(2 * static_cast<double>(lags.lines * lags.width));
    work.add_table(2 * static_cast<double>(lags.segments));
    // Scratch for a copy is counted even if none is expected, since the strides are known only when
    // the arrays are given.
    work.add_scratch(static_cast<double>(dense_.bytes()));
    work.hot_bytes += static_cast<double>(dense_.bytes());
    if (!has_dense_rows(context_, part_.output)) {
      work.add_copy(context_, dense_.tensor, part_.output);
    }

    const Index all_rows = lags.lines * ceil_divide(lags.width, lags.columns);
    const auto tiles_per_call = static_cast<double>(ceil_divide(all_rows, largest_tile().rows));
    const double rows = static_cast<double>(all_rows) / tiles_per_call;
    const auto columns = static_cast<double>(lags.columns);
    // A step of a tile is as slow as its multiplications, its loads or their latency.
    const double per_step =
        std::max({1.1 * rows * columns, 0.9 * prices.unaligned_load * (rows + columns),
                  0.65 * prices.latency});
    const Index longest = kLongestChain * context_.lanes();
    const Index chains = ceil_divide(lags.segments * lags.depth, longest);
    const Index ends = ceil_divide(lags.depth, longest) *
                       (1 + 2 * ceil_divide((lags.columns - 1) * lags.lag_step, context_.lanes()));
    const double steps = static_cast<double>(lags.depth / context_.lanes()) +
                         kStepsPerMaskedStep * static_cast<double>(ends);
    const Extents& size = part_.filter.size;
    const double tiles = tiles_per_call * static_cast<double>(size[kGroup] * size[kFilterOutput]);
    work.multiplies += tiles * per_step * steps * static_cast<double>(lags.segments);
    work.moves += tiles * rows * columns * kMovesToSumLanes * static_cast<double>(chains);
    work.tiles += tiles;
    work.calls += 3;
    return work;
  }

 private:
  LagTile largest_tile() const {
    const LagTile tile = context_.has_many_registers() ? kLargeLagTile : kSmallLagTile;
    return {tile.rows, is_integer(context_.type) ? 1 : tile.columns};
  }

  // If the lags of a line are not evenly spaced in the window, each is a line of its own.
  Lags shape(bool evenly_spaced, Index lag_step) const {
    Lags lags{};
    lags.depth = part_.output.size[kWidth];
    lags.segments = part_.pixels() / lags.depth;
    lags.width = evenly_spaced && lag_step > 0 ? part_.filter.size[kWidth] : 1;
    lags.lines = product(part_.filter.size, kReductionAxes) / lags.width;
    lags.lag_step = lags.width > 1 ? lag_step : 0;
    // Neighbouring lags can share loads of the input by shifting the weights. That leaves lanes
    // empty at both ends of a segment, so it pays only for small shifts.
    const Index chain = std::min(lags.depth, kLongestChain * context_.lanes());
    const Index columns = largest_tile().columns;
    const bool shifts = lags.lag_step <= chain / (4 * columns);
    lags.columns = shifts ? even_block(lags.width, columns) : 1;
    return lags;
  }

  const Context& context_;
  const Correlation& part_;
  bool in_place_;
  Layout dense_;  // For outputs that cannot be read in place.
};

class TapDotGradient final : public GradientMethod {
 public:
  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[kWidth] = context.lanes();
    return granule;
  }

  Index chain_length(Index along, Index across) const override {
    return ceil_divide(along * across, kChainsPerChunk);
  }

  Layout sums_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  bool add_gradient(const Context& context, const Correlation& part, bool first) const override {
    DotProducts(context, part).compute([&](Index, Index) {
      return Epilogue{!first, nullptr, Activation::kNone};
    });
    return true;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    return DotProducts(context, part).work();
  }
};

constexpr TapDotGradient kTapDotGradient;

class TapDot final : public Method {
 public:
  using Method::Method;

  const GradientMethod* gradient() const override { return &kTapDotGradient; }

  bool is_candidate(const Scenario& scenario) const override {
    const Correlation& correlation = scenario.correlation;
    const Tensor& weights = scenario.is_filter_gradient ? correlation.output : correlation.filter;
    return scenario.has_few_channels() && weights.size[kWidth] >= 2 * scenario.lanes();
  }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    if (scenario.is_filter_gradient) {
      schedule.chunk = chunk_of_taps(plain.filter, kLongestChain);
      return;
    }
    // Each lane takes one term of a vector.
    Tensor vectors = plain.filter;
    vectors.size[kWidth] = ceil_divide(vectors.size[kWidth], scenario.lanes());
    schedule.chunk = chunk_of_products(vectors, kChainsPerChunk * kLongestChain);
    schedule.chunk[kWidth] =
        std::min(schedule.chunk[kWidth] * scenario.lanes(), plain.filter.size[kWidth]);
  }

  Extents granule(const Context&) const override { return kOnes; }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }
  Index packed_bytes(const Context&, const Correlation&) const override { return 0; }
  void pack(const Context&, const Correlation&, std::byte*) const override {}
  Work packing_work(const Context&, const Correlation&) const override { return {}; }

  bool accepts(const Context&, const Tensor&) const override { return true; }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  bool compute(const Context& context, const Step& step) const override {
    DotProducts(context, traded(step.part)).compute([&](Index group, Index channel) {
      return step.epilogue_at(group, channel);
    });
    return true;
  }

  Work work(const Context& context, const Correlation& part) const override {
    Work work = DotProducts(context, traded(part)).work();
    work.streamed_bytes += static_cast<double>(context.bytes(part.filter.elements()));
    return work;
  }
};

constexpr TapDot kTapDot({.name = "tap_dot",
                          .description = "dot products with their terms in the vector lanes"});

}  // namespace

const Method& tap_dot_method() { return kTapDot; }

}  // namespace fastconv
