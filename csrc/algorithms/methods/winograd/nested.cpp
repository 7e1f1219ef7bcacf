// Winograd's method on all three axes of a 3x3x3 filter, as one transform around another. The depth
// goes first. Each of its six points is then an ordinary image, with a flat filter of its own.
// These images are the groups of one *flat* correlation, which the method for two axes computes.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "algorithms/chunks.hpp"
#include "algorithms/methods/winograd/filter_points.hpp"
#include "algorithms/methods/winograd/gradient.hpp"
#include "algorithms/methods/winograd/method.hpp"
#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {
namespace {

using Points = WinogradTiling::Points;

// Under other filters, three transforms round more than the guard can vouch for.
constexpr Index kTaps = 3;

// A tiling transforms the last two axes, so here the depth takes the height's place.
Correlation turned(Correlation part) {
  part.swap_axes(kDepth, kHeight);
  return part;
}

Schedule depth_alone(const Schedule& schedule) {
  Schedule result = schedule;
  result.tile = kOnes;
  result.tile[kHeight] = schedule.tile[kDepth];
  result.transform[kHeight] = schedule.transform[kDepth];
  return result;
}

// The transforms along the depth of a part with one group, and the flat correlation between them.
class DepthStage {
 public:
  DepthStage(const Context& context, const Correlation& part)
      : schedule_(depth_alone(context.schedule)),
        context_{context.table, context.prices, context.type, schedule_},
        turned_(turned(part)),
        reading_(turned(all_inputs(part))),
        tiling_(context_, turned_),
        input_tiling_(context_, reading_) {
    const Extents& size = part.filter.size;
    const Index outputs = round_up(size[kFilterOutput], context.lanes());
    input_ = input_tiling_.input_points();
    output_ = tiling_.points_for(tiling_.tiles(), outputs);
    filter_ = FilterPoints::row_for(context_, tiling_, size);
  }

  // Its tensors have memory once they are made.
  Correlation flat() const {
    Correlation result;
    result.input = as_images(input_, reading_.output.size, turned_.input.size[kChannel]);
    result.output = as_images(output_, turned_.output.size, turned_.output.size[kChannel]);
    result.filter = as_filters(filter_);
    return result;
  }

  void transform_input(Scratch& scratch) {
    input_.memory = scratch.bytes(tiling_.bytes_of(input_));
    Scratch inner;
    input_tiling_.transform_input(input_tiling_.window(inner), 0, input_);
  }

  void evaluate_filter(Scratch& scratch) {
    filter_ = FilterPoints(context_, tiling_, turned_.filter, scratch).tap(0, 0);
  }

  void evaluate_output(Scratch& scratch) {
    place_output(scratch);
    Scratch inner;
    tiling_.evaluate_image(with_whole_vectors(context_, turned_.output, inner), output_);
  }

  void place_output(Scratch& scratch) { output_.memory = scratch.bytes(tiling_.bytes_of(output_)); }
  void place_filter(Scratch& scratch) { filter_.memory = scratch.bytes(tiling_.bytes_of(filter_)); }

  bool combine_output(const Epilogue& epilogue) const {
    return tiling_.combine_image(output_, turned_.output, epilogue);
  }

  // The flat gradients round in proportion to the largest of all their taps, so that sets the
  // noise.
  bool combine_filter(bool accumulate) const {
    Scratch scratch;
    const Tensor sums = as_filters(filter_);
    Peaks peaks{.rows = 1,
                .width = sums.stride[kWidth],
                .terms = tiling_.points() * tiling_.pieces(),
                .input = sums.memory,
                .term_offsets = offset_table(scratch, {kGroup, kHeight, kWidth}, sums),
                .input_step = 1};
    std::byte* const largest = scratch.bytes(context_.bytes(peaks.width));
    peaks.output = largest;
    context_.kernels().peaks(peaks);
    return tiling_.combine_filter(filter_, turned_.filter, accumulate, largest);
  }

  // Of the transforms of both images, and of the flat correlation, whose groups are all alike.
  template <typename FlatWork>
  Work work(const FlatWork& flat_work) const {
    Work work = input_tiling_.input_work();
    work.hot_bytes = 0;
    Correlation one = flat();
    one.narrow_output(kGroup, {0, 1});
    work.add(flat_work(one), static_cast<double>(tiling_.points()));
    // Channels that end within a vector are copied, for all groups at once.
    if (!has_whole_vectors(context_, one.input, kChannel)) {
      work.add_scratch(2 * static_cast<double>(tiling_.bytes_of(input_)));
    }
    const auto bytes = static_cast<double>(tiling_.bytes_of(output_));
    work.add_scratch(bytes + static_cast<double>(context_.bytes(3 * output_.pitch)));
    work.add_table(static_cast<double>(tiling_.width().tiles * kTileOffsets));
    work.moves += static_cast<double>(tiling_.tiles() * (output_.pitch / context_.lanes())) *
                  tiling_.transform_moves(tiling_.tile_outputs());
    work.calls += tiling_.calls(1, 0);
    return work;
  }

  Work filter_work() const {
    Work work;
    const Layout copied = whole_vector_filter(context_, turned_.filter.size);
    if (!has_whole_vectors(context_, turned_.filter, kFilterOutput)) {
      work.add_copy(context_, copied.tensor, turned_.filter);
    }
    work.add_scratch(static_cast<double>(copied.bytes() + tiling_.bytes_of(filter_)));
    work.moves += static_cast<double>(filter_.stride / context_.lanes()) *
                  tiling_.transform_moves(turned_.filter.size[kHeight]);
    return work;
  }

 private:
  // A correlation with an output for each input that the part reads along the last two axes, its
  // padding included.
  static Correlation all_inputs(Correlation part) {
    for (const Axis axis : {kHeight, kWidth}) {
      // On its lattice, a block's stride equals the dilation.
      part.sampling[axis].stride = part.sampling[axis].dilation;
      part.output.size[axis] += std::exchange(part.filter.size[axis], 1) - 1;
    }
    return part;
  }

  // The points of a turned image of the given size.
  Tensor as_images(const Points& points, const Extents& size, Index channels) const {
    const Index tiles = tiling_.height().tiles;
    const Index row = size[kWidth] * points.pitch;
    return {
        .memory = points.memory,
        .type = context_.type,
        .size = {size[kBatch], tiling_.points(), channels, tiles, size[kDepth], size[kWidth]},
        .stride = {size[kDepth] * tiles * row, points.stride, 1, row, tiles * row, points.pitch}};
  }

  Tensor as_filters(const Points& points) const {
    const Extents& size = turned_.filter.size;
    const Index tap = size[kChannel] * points.pitch;
    return {.memory = points.memory,
            .type = context_.type,
            .size = {size[kFilterOutput], tiling_.points(), size[kChannel], 1, size[kDepth],
                     size[kWidth]},
            .stride = {1, points.stride, points.pitch, 0, size[kWidth] * tap, tap}};
  }

  const Schedule schedule_;
  const Context context_;
  const Correlation turned_;
  const Correlation reading_;
  const WinogradTiling tiling_;
  const WinogradTiling input_tiling_;
  Points input_;
  Points output_;
  Points filter_;
};

class NestedGradient final : public WinogradGradient {
 public:
  bool add_gradient(const Context& context, const Correlation& part, bool first) const override {
    DepthStage stage(context, part);
    Scratch scratch;
    stage.transform_input(scratch);
    stage.evaluate_output(scratch);
    stage.place_filter(scratch);
    WinogradGradient::add_gradient(context, stage.flat(), true);
    return stage.combine_filter(!first);
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    const DepthStage stage(context, part);
    Work work = stage.work(
        [&](const Correlation& flat) { return WinogradGradient::gradient_work(context, flat); });
    work.add(stage.filter_work(), 2);
    const Layout image = whole_vector_image(context, part.output.size);
    if (!has_whole_vectors(context, part.output, kChannel)) {
      work.add_copy(context, image.tensor, part.output);
    }
    return work;
  }
};

constexpr NestedGradient kNestedGradient;

class NestedWinograd final : public Winograd {
 public:
  constexpr NestedWinograd() : Winograd("nested_winograd") {}

  const GradientMethod* gradient() const override { return &kNestedGradient; }

  std::optional<std::string> objection(const Scenario& scenario) const override {
    if (is_candidate(scenario)) return {};
    return "it takes one group of 3x3x3 taps without a stride";
  }

  bool is_candidate(const Scenario& scenario) const override {
    const Correlation& whole = scenario.correlation;
    return whole.filter.size[kGroup] == 1 && std::ranges::all_of(kSpatialAxes, [&](Axis axis) {
             return whole.filter.size[axis] == kTaps && whole.sampling[axis].stride == 1;
           });
  }

  bool can_stay_local(const Scenario&) const override { return false; }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    schedule.tile[kDepth] = kWinogradPoints + 1 - kTaps;
    schedule.transform[kDepth] = kWinogradPoints;
    schedule.lattice[kDepth] = plain.sampling[kDepth].output_period();
    Winograd::order_sums(scenario, plain, schedule);
    // A step holds the depth's points for all its weights. Twice as many channels were no faster on
    // a Zen 3.
    constexpr Index kMostChannels = 64;
    const Index channels = plain.filter.size[kChannel];
    schedule.chunk[kChannel] =
        even_block(channels, std::min(kMostChannels, schedule.chunk[kChannel]),
                   std::min(channels, kChannelRun));
  }

  Index packed_bytes(const Context& context, const Correlation& part) const override {
    return Winograd::packed_bytes(context, DepthStage(context, part).flat());
  }

  void pack(const Context& context, const Correlation& part, std::byte* packed) const override {
    DepthStage stage(context, part);
    Scratch scratch;
    stage.evaluate_filter(scratch);
    Winograd::pack(context, stage.flat(), packed);
  }

  Work packing_work(const Context& context, const Correlation& part) const override {
    const DepthStage stage(context, part);
    Work work = Winograd::packing_work(context, stage.flat());
    work.add(stage.filter_work());
    return work;
  }

  bool compute(const Context& context, const Step& step) const override {
    DepthStage stage(context, step.part);
    Scratch scratch;
    stage.transform_input(scratch);
    if (!step.filter.packed_ahead()) stage.evaluate_filter(scratch);
    stage.place_output(scratch);
    // What is not finite stays so, and the last transform reports it.
    Winograd::compute(context, {stage.flat(), step.filter, {}, 0});
    const Index outputs = step.part.output.size[kChannel];
    std::byte* const biases = scratch.bytes(context.bytes(outputs + context.lanes()));
    return stage.combine_output(step.epilogue_in_lanes(context, 0, 0, {kChannel, outputs, biases}));
  }

  Work work(const Context& context, const Correlation& part) const override {
    const DepthStage stage(context, part);
    Work work = stage.work([&](const Correlation& flat) { return Winograd::work(context, flat); });
    work.add_scratch(stage.filter_work().scratch_bytes);
    return work;
  }
};

constexpr NestedWinograd kNestedWinograd;

}  // namespace

const Method& nested_winograd_method() { return kNestedWinograd; }

}  // namespace fastconv
