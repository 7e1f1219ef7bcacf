// The direct sum by sliding filters, for sums with too few channels to fill a GEMM tile.
//   group_slide    lanes are groups of one input channel each: depthwise; slides along the width
//   channel_slide  lanes are the output channels of a narrow group; slides along the width
//   pixel_slide    lanes are the pixels of a row; slides down
#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/sliding_method.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

struct Orientation {
  Axis lanes;
  Axis sliding;
  Axis across;  // The other of height and width.
  Shared shared;
  WindowFormat window;
  AxisOrder filter_order;
  AxisOrder output_order;
};

class SlideMethod final : public SlidingMethod {
 public:
  constexpr SlideMethod(const MethodTraits& own_traits, const Orientation& orientation)
      : SlidingMethod(own_traits), orientation_(orientation) {}

  std::optional<std::string> objection(const Scenario& scenario) const override {
    if (orientation_.lanes != kGroup || scenario.correlation.filter.size[kChannel] <= 1) return {};
    return "its sums take one channel per group";
  }

  bool is_candidate(const Scenario& scenario) const override { return scenario.has_few_channels(); }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    // A lattice pays only if each of its lines has a few positions to slide over.
    const Axis axis = orientation_.sliding;
    const Index period = plain.sampling[axis].output_period();
    if (plain.windows_overlap(axis) && plain.output.size[axis] >= 4 * period) {
      schedule.lattice[axis] = period;
    }
    // Each product reads a cache line, or two where loads are unaligned. A chunk is one chain.
    const Index in_level1 = scenario.level1_elements() / (planar() ? 32 : 16);
    schedule.chunk = chunk_of_products(plain.filter, std::min(in_level1, kLongestChain));
  }

  // The gradient's kernel sums each line on its own.
  Index chain_length(Index along, Index across) const override { return std::max(along, across); }

  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[orientation_.lanes] = context.lanes();
    return granule;
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, orientation_.filter_order,
                   {.multiple = planar() ? 1 : context.lanes()});
  }

  bool accepts(const Context& context, const Tensor& output) const override {
    // Stores are whole vectors, so even the channels of the last filter block must fill one.
    const Index size = output.size[orientation_.lanes];
    const Index rest = orientation_.lanes == kChannel ? size % context.schedule.filter_block : 0;
    return output.stride[orientation_.lanes] == 1 && (rest > 0 ? rest : size) >= context.lanes();
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, orientation_.output_order,
                   {.multiple = context.lanes(),
                    .row_axes = 1,
                    .skewed_axes = orientation_.lanes == kChannel ? 2 : 0});
  }

  bool compute(const Context& context, const Step& step) const override {
    Scratch scratch;
    const Window window = window_for(context, step.part, scratch);
    for (Index index = 0; index < step.filter.count(); ++index) {
      const Range outputs = step.filter.outputs(index);
      Correlation share = step.part;
      share.output.narrow(kChannel, outputs);
      share.filter = step.filter.tensor(index);
      Scratch bias_memory;
      std::byte* biases =
          planar() ? nullptr
                   : bias_memory.bytes(context.bytes(share.output.size[orientation_.lanes]));
      for_each_slide(share, window, [&](Slide& slide, Index group, Index channel) {
        channel += outputs.first;
        slide.epilogue = planar()
                             ? step.epilogue_at(group, channel)
                             : step.epilogue_in_lanes(context, group, channel,
                                                      {orientation_.lanes, slide.width, biases});
        run_kernel(context, slide, context.kernels().slide);
      });
    }
    return true;
  }

  void add_staged_gradient(const Context& context, Correlation part,
                           Scratch& scratch) const override {
    const Window window = window_for(context, part, scratch);
    for_each_slide(part, window, [&](const Slide& slide, Index, Index) {
      run_kernel(context, slide, context.kernels().slide_gradient);
    });
  }

  Work work(const Context& context, const Correlation& part) const override {
    const Prices::Slide& prices = context.prices.slide;
    const Extents& size = part.output.size;
    Work work;
    WindowCopy(part, orientation_.window).count(context, work, reads_in_place(context, part));
    const auto terms = static_cast<double>(product(part.filter.size, kReductionAxes));
    work.add_table(terms * sizeof(TapRun) / sizeof(Index));
    work.add_table(2 * static_cast<double>(part.pixels() / size[kWidth]));
    work.add_scratch(static_cast<double>(context.bytes(size[orientation_.lanes])));

    Extents vectors = size;
    vectors[orientation_.lanes] = ceil_divide(size[orientation_.lanes], context.lanes());
    const bool flat = planar() && size[kHeight] == 1;
    const Index along = vectors[flat ? kWidth : orientation_.sliding];
    // The kernel takes tiles of seven or eight positions, and what is left over in smaller ones.
    const Index left_over = along % 7 <= along / 7 ? 0 : along % 8;
    const auto tiles =
        static_cast<double>(product(vectors, kPlanar) / along) *
        (static_cast<double>(ceil_divide(along - left_over, 8)) +
         prices.tiles_per_short_tile * static_cast<double>(left_over / 3 + left_over % 3));
    const auto length = static_cast<double>(flat ? 1 : run_length(part));
    // A run of taps is as slow as its multiplications or its loads, of inputs and of weights.
    const double loads = (7 + length) * (planar() ? prices.loads_per_unaligned_vector : 1) +
                         length + prices.loads_per_run;
    const double per_tap =
        planar() ? prices.multiplies_per_tap_of_pixels : prices.multiplies_per_tap;
    work.multiplies +=
        tiles * terms / length * std::max(per_tap * length + prices.multiplies_per_run, loads);
    work.tiles += tiles;
    work.calls += static_cast<double>(vectors[kChannel] * vectors[kGroup]) *
                  prices.calls_per_vector_of_channels;
    return work;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    Work total = work(context, part);
    total.multiplies *= context.prices.slide.gradient_slowdown;
    total.tiles = 0;
    const Layout staged = output_layout(context, part.output.size);
    const Layout sums = sums_layout(context, part.filter.size);
    total.add_scratch(static_cast<double>(staged.bytes()));
    total.add_scratch(static_cast<double>(sums.bytes()));
    total.hot_bytes += static_cast<double>(staged.bytes());
    if (!reads_gradient_in_place(context, part)) {
      total.add_copy(context, staged.tensor, part.output);
    }
    // After kPositionsTogether positions, each sum is added to its weight.
    const Index across = planar() ? ceil_divide(part.output.size[kWidth], context.lanes()) : 1;
    const Index positions = part.pixels() / (planar() ? part.output.size[kWidth] : 1);
    total.moves += context.prices.slide.moves_per_gradient_sum *
                   static_cast<double>(ceil_divide(positions, kPositionsTogether) * (across + 1) *
                                       sums.elements) /
                   static_cast<double>(planar() ? 1 : context.lanes());
    return total;
  }

 private:
  bool planar() const { return orientation_.lanes == kWidth; }

  bool reads_in_place(const Context& context, const Correlation& part) const {
    // The inputs of one tile would evict each other from L1 before their next tap.
    constexpr Index kCrowdedBytes = 1024;
    const bool crowded =
        part.taps() > 1 &&
        context.bytes(part.input.stride[orientation_.sliding]) % kCrowdedBytes == 0 &&
        part.input.size[orientation_.sliding] > 1;
    return part.input.type == context.type && !reads_padding(part) && !crowded &&
           (orientation_.shared == Shared::kInput
                ? part.input.contiguous_along(kChannel)
                : accepts(context, window_in_place(part).first_tap));
  }

  // A narrow group reads its part of each pixel many times, which only a skewed copy keeps in L1.
  bool reads_gradient_in_place(const Context& context, const Correlation& part) const override {
    return part.output.type == context.type && accepts(context, part.output) &&
           (orientation_.lanes != kChannel || part.taps() == 1);
  }

  Window window_for(const Context& context, const Correlation& part, Scratch& scratch) const {
    return window_of(context, part, orientation_.window, reads_in_place(context, part), scratch);
  }

  // Taps a period apart form a run if each reads what the one before it reads for the next output.
  // Long runs are cut evenly. The kernel needs those inputs evenly spaced in the window. They are,
  // since a window holds each tap's inputs apart only when there is a single position.
  Index run_length(const Correlation& part) const {
    const Sampling& sampling = part.sampling[orientation_.sliding];
    if (sampling.output_period() != 1) return 1;
    const Index taps = ceil_divide(part.filter.size[orientation_.sliding], sampling.tap_period());
    return ceil_divide(taps, ceil_divide(taps, kLongestTapRun));
  }

  // Runs of one length stay together. A single position takes the same taps in the same order
  // one by one, so the bits do not depend on the block.
  void list_runs(const Correlation& part, const Window& window, Scratch& scratch,
                 Slide& slide) const {
    const Tensor& filter = part.filter;
    const Index taps = filter.size[orientation_.sliding];
    const Index tap_stride = filter.stride[orientation_.sliding];
    const Index period = std::min(taps, part.sampling[orientation_.sliding].tap_period());
    const Index longest = run_length(part);
    auto* runs = scratch.array<TapRun>(product(filter.size, kReductionAxes));
    Index count = 0;
    for (Index phase = 0; phase < period; ++phase) {
      for (Index start = phase; start < taps; start += period * longest) {
        const Index first = count;
        const Index length = std::min(longest, ceil_divide(taps - start, period));
        const Index together = slide.positions == 1 ? 1 : length;
        for (Index tap = start; tap < start + length * period; tap += together * period) {
          runs[count++] = {window.offset(orientation_.sliding, tap), tap * tap_stride, together};
        }
        for (const Axis axis : {orientation_.across, kDepth, kChannel}) {
          const Index end = count;
          for (Index index = 1; index < filter.size[axis]; ++index) {
            const Index input = window.offset(axis, index);
            for (Index run = first; run < end; ++run) {
              runs[count++] = {runs[run].input + input,
                               runs[run].weight + index * filter.stride[axis], together};
            }
          }
        }
      }
    }
    slide.runs = runs;
    slide.run_count = count;
    slide.weight_step = period * tap_stride;
  }

  // Visits each group and output channel that is not in the lanes.
  template <typename Visit>
  void for_each_slide(const Correlation& part, const Window& window, const Visit& visit) const {
    const Tensor& input = window.first_tap;
    const Tensor& output = part.output;
    Extents outer = output.size;
    outer[orientation_.lanes] = outer[orientation_.sliding] = 1;
    Scratch scratch;
    Slide slide{};
    slide.lines = product(outer, kPixelAxes);
    slide.positions = output.size[orientation_.sliding];
    slide.width = output.size[orientation_.lanes];
    slide.input_step = input.stride[orientation_.sliding];
    slide.output_step = output.stride[orientation_.sliding];
    slide.shared = orientation_.shared;
    list_runs(part, window, scratch, slide);
    const auto lines_of = [&](Tensor tensor) {
      tensor.size = outer;
      return offset_table(scratch, {kBatch, kDepth, kHeight}, tensor);
    };
    slide.input_lines = lines_of(input);
    slide.output_lines = lines_of(output);

    for (Index group = 0; group < outer[kGroup]; ++group) {
      for (Index channel = 0; channel < outer[kChannel]; ++channel) {
        slide.input = input.address(group * input.stride[kGroup]);
        slide.output =
            output.address(group * output.stride[kGroup] + channel * output.stride[kChannel]);
        slide.weights = part.filter.address(group * part.filter.stride[kGroup] +
                                            channel * part.filter.stride[kFilterOutput]);
        visit(slide, group, channel);
      }
    }
  }

  // A single row has nothing to slide down, so its vectors take the place of the positions.
  void run_kernel(const Context& context, Slide slide, void (*kernel)(const Slide&)) const {
    const Index lanes = context.lanes();
    if (planar() && slide.positions == 1 && slide.width > 2 * lanes) {
      Slide stacked = slide;
      stacked.positions = slide.width / lanes - (slide.width % lanes == 0 ? 0 : 1);
      stacked.width = stacked.input_step = stacked.output_step = lanes;
      kernel(stacked);
      const Index done = stacked.positions * lanes;
      slide.width -= done;
      slide.input = static_cast<const std::byte*>(slide.input) + context.bytes(done);
      slide.output = static_cast<std::byte*>(slide.output) + context.bytes(done);
    }
    if (slide.width > 0) kernel(slide);
  }

  Orientation orientation_;
};

constexpr SlideMethod kGroupSlide(
    {.name = "group_slide", .description = "a sliding filter with groups in the vector lanes"},
    {.lanes = kGroup,
     .sliding = kWidth,
     .across = kHeight,
     .shared = Shared::kNothing,
     .window = WindowFormat::kInterleaved,
     .filter_order = {kFilterOutput, kChannel, kDepth, kHeight, kWidth, kGroup},
     .output_order = {kChannel, kBatch, kDepth, kHeight, kWidth, kGroup}});

constexpr SlideMethod kChannelSlide(
    {.name = "channel_slide",
     .description = "a sliding filter with output channels in the vector lanes"},
    {.lanes = kChannel,
     .sliding = kWidth,
     .across = kHeight,
     .shared = Shared::kInput,
     .window = WindowFormat::kInterleaved,
     .filter_order = {kGroup, kChannel, kDepth, kHeight, kWidth, kFilterOutput},
     .output_order = kInterleaved});

constexpr SlideMethod kPixelSlide(
    {.name = "pixel_slide",
     .description = "a sliding filter with pixels in the vector lanes",
     .has_pixels_in_lanes = true},
    {.lanes = kWidth,
     .sliding = kHeight,
     .across = kWidth,
     .shared = Shared::kWeights,
     .window = WindowFormat::kPlanar,
     .filter_order = kPlanar,
     .output_order = kPlanar});

}  // namespace

const Method& group_slide_method() { return kGroupSlide; }
const Method& channel_slide_method() { return kChannelSlide; }
const Method& pixel_slide_method() { return kPixelSlide; }

}  // namespace fastconv
