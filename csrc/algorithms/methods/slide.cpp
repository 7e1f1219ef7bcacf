// The direct sum by sliding filters, for sums with too few channels to fill a GEMM tile.
//   channel_slide  lanes are groups of one input channel each; slides along the width
//   pixel_slide    lanes are pixels of a row; slides down; any number of channels
#include <cstring>

#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/methods.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

class SlideMethod final : public Method, public GradientMethod {
 public:
  constexpr explicit SlideMethod(Axis lane_axis)
      : lane_axis_(lane_axis),
        sliding_axis_(planar() ? kHeight : kWidth),
        other_axis_(planar() ? kWidth : kHeight) {}

  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[lane_axis_] = context.lanes();
    return granule;
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    if (planar()) return lay_out(context.type, size, kPlanar);
    return lay_out(context.type, size, {kFilterOutput, kChannel, kDepth, kHeight, kWidth, kGroup},
                   {.multiple = context.lanes()});
  }

  Layout sums_layout(const Context& context, const Extents& size) const override {
    return filter_layout(context, size);
  }

  bool accepts(const Context& context, const Tensor& output) const override {
    return output.stride[lane_axis_] == 1 && output.size[lane_axis_] >= context.lanes();
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    const AxisOrder groups_last = {kChannel, kBatch, kDepth, kHeight, kWidth, kGroup};
    return lay_out(context.type, size, planar() ? kPlanar : groups_last,
                   {.multiple = context.lanes()});
  }

  bool compute(const Context& context, const Step& step) const override {
    const Correlation& part = step.part;
    Scratch scratch;
    const Window window = window_for(context, part, scratch);
    for (Index index = 0; index < step.filter.count(); ++index) {
      const auto block = step.filter[index];
      Correlation piece = part;
      piece.output.narrow(kChannel, block.outputs);
      // The kernel only reads the weights in this direction.
      piece.filter = filter_layout(context, block.size).at(const_cast<std::byte*>(block.data));
      for_each_slide(piece, window, [&](Slide slide, Index group, Index channel) {
        Scratch bias;
        slide.epilogue = step.epilogue_at(group, block.outputs.first + channel);
        if (!planar()) gather_bias(context, step, slide, bias);
        in_rows_of_vectors(context, slide, context.kernels().slide);
      });
    }
    return true;
  }

  bool add_gradient(const Context& context, const Correlation& part, bool first) const override {
    Scratch scratch;
    const Window window = window_for(context, part, scratch);
    // The kernel adds line by line, so each box starts from zero to keep that chain short.
    const Layout sums = sums_layout(context, part.filter.size);
    Correlation staged = part;
    if (!first) staged.filter = sums.in(scratch);
    std::memset(staged.filter.memory, 0, sums.bytes());
    if (!reads_gradient_in_place(context, part.output)) {
      staged.output = output_layout(context, part.output.size).in(scratch);
      copy(context.table, staged.output, part.output);
    }
    for_each_slide(staged, window, [&](const Slide& slide, Index, Index) {
      in_rows_of_vectors(context, slide, context.kernels().slide_gradient);
    });
    if (!first) context.add(part.filter.memory, staged.filter.memory, sums.elements);
    return true;
  }

  Work work(const Context& context, const Correlation& part) const override {
    const Extents& size = part.output.size;
    Work work;
    WindowCopy(part, format()).count(work, context.lanes(), reads_in_place(context, part));
    const auto terms = static_cast<double>(product(part.filter.size, kReductionAxes));
    work.add_table(terms * sizeof(TapRun) / sizeof(Index));
    work.add_table(2 * static_cast<double>(part.pixels() / size[kWidth]));
    work.add_scratch(static_cast<double>(context.bytes(size[kGroup])));

    Extents vectors = size;
    vectors[lane_axis_] = ceil_divide(size[lane_axis_], context.lanes());
    const auto count = static_cast<double>(product(vectors, kPlanar));
    const bool flat = planar() && size[kHeight] == 1;
    const auto positions =
        static_cast<double>(std::min<Index>(8, vectors[flat ? kWidth : sliding_axis_]));
    const auto length = static_cast<double>(flat ? 1 : run_length(part));
    // Per run of taps, the multiplications or else the loads set the pace; those along a row are
    // unaligned, and count twice.
    const double loads = (positions + length - 1) * (planar() ? 1.6 : 1) + length + 4;
    work.multiplies += count / positions * terms / length * std::max(8 * length + 4, loads);
    work.moves += count;
    work.tiles += count / positions / 2;
    work.calls += static_cast<double>(size[kChannel] * (planar() ? size[kGroup] : 1)) / 8;
    return work;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    Work total = work(context, part);
    total.multiplies *= 1.3;
    const Layout staged = output_layout(context, part.output.size);
    total.add_scratch(static_cast<double>(staged.bytes()));
    total.add_scratch(static_cast<double>(sums_layout(context, part.filter.size).bytes()));
    total.hot_bytes += static_cast<double>(staged.bytes());
    if (!reads_gradient_in_place(context, part.output)) {
      total.add_copy(staged.tensor, part.output, context.lanes());
    }
    // Each line ends with an addition to every weight, or the box with a sum across lanes.
    const auto weights = static_cast<double>(part.filter.elements());
    const auto lines = static_cast<double>(part.pixels() / part.output.size[kWidth]);
    total.moves +=
        planar() ? 6 * weights : 2 * lines * weights / static_cast<double>(context.lanes());
    return total;
  }

 private:
  constexpr bool planar() const { return lane_axis_ == kWidth; }
  WindowFormat format() const {
    return planar() ? WindowFormat::kPlanar : WindowFormat::kInterleaved;
  }

  bool reads_in_place(const Context& context, const Correlation& part) const {
    return part.input.type == context.type && !reads_padding(part) &&
           accepts(context, window_in_place(part).first_tap);
  }

  bool reads_gradient_in_place(const Context& context, const Tensor& gradient) const {
    return gradient.type == context.type && accepts(context, gradient);
  }

  Window window_for(const Context& context, const Correlation& part, Scratch& scratch) const {
    if (reads_in_place(context, part)) return window_in_place(part);
    return WindowCopy(part, format()).make(context.table, scratch);
  }

  // Taps a period apart form runs if that shifts their inputs by exactly one output. Long runs
  // are cut evenly.
  Index run_length(const Correlation& part) const {
    const Sampling& sampling = part.sampling[sliding_axis_];
    if (sampling.output_period() != 1) return 1;
    const Index taps = ceil_divide(part.filter.size[sliding_axis_], sampling.tap_period());
    return ceil_divide(taps, ceil_divide(taps, kLongestTapRun));
  }

  // The order of the taps does not depend on the length of the runs, and so not on the block.
  void list_runs(const Correlation& part, const Window& window, Scratch& scratch,
                 Slide& slide) const {
    const Tensor& filter = part.filter;
    const Index taps = filter.size[sliding_axis_];
    const Index period = std::min(taps, part.sampling[sliding_axis_].tap_period());
    const Index length = slide.positions == 1 ? 1 : run_length(part);
    auto* runs = scratch.array<TapRun>(product(filter.size, kReductionAxes));
    Index count = 0;
    for (Index phase = 0; phase < period; ++phase) {
      for (Index tap = phase; tap < taps; tap += period * length) {
        runs[count++] = {window.offset(sliding_axis_, tap), tap * filter.stride[sliding_axis_],
                         std::min(length, ceil_divide(taps - tap, period))};
      }
    }
    for (const Axis axis : {other_axis_, kDepth, kChannel}) {
      const Index inner = count;
      for (Index index = 1; index < filter.size[axis]; ++index) {
        const Index input = window.offset(axis, index);
        for (Index run = 0; run < inner; ++run) {
          runs[count++] = {runs[run].input + input, runs[run].weight + index * filter.stride[axis],
                           runs[run].length};
        }
      }
    }
    slide.runs = runs;
    slide.run_count = count;
    slide.weight_step = period * filter.stride[sliding_axis_];
  }

  // Visits each output channel, and each group unless the groups are in the lanes.
  template <typename Visit>
  void for_each_slide(const Correlation& part, const Window& window, const Visit& visit) const {
    const Tensor& input = window.first_tap;
    const Tensor& output = part.output;
    Scratch scratch;
    Slide slide{};
    slide.positions = output.size[sliding_axis_];
    slide.width = output.size[lane_axis_];
    slide.input_step = input.stride[sliding_axis_];
    slide.output_step = output.stride[sliding_axis_];
    slide.lanes_share_weights = planar();
    list_runs(part, window, scratch, slide);
    const auto lines_of = [&](Tensor tensor) {
      if (planar()) tensor.size[kHeight] = 1;
      slide.lines = tensor.size[kBatch] * tensor.size[kDepth] * tensor.size[kHeight];
      return offset_table(scratch, {kBatch, kDepth, kHeight}, tensor);
    };
    slide.input_lines = lines_of(input);
    slide.output_lines = lines_of(output);

    for (Index group = 0; group < (planar() ? output.size[kGroup] : 1); ++group) {
      for (Index channel = 0; channel < output.size[kChannel]; ++channel) {
        slide.input = input.address(group * input.stride[kGroup]);
        slide.output =
            output.address(group * output.stride[kGroup] + channel * output.stride[kChannel]);
        slide.weights = part.filter.address(group * part.filter.stride[kGroup] +
                                            channel * part.filter.stride[kFilterOutput]);
        visit(slide, group, channel);
      }
    }
  }

  // The kernel wants one bias per lane, side by side, in at least one whole vector.
  static void gather_bias(const Context& context, const Step& step, Slide& slide,
                          Scratch& scratch) {
    if (slide.epilogue.bias == nullptr) return;
    std::byte* gathered = scratch.bytes(context.bytes(slide.width));
    context.table.load[static_cast<int>(context.type)](
        {slide.epilogue.bias, gathered, {slide.width, 1, 1}, {step.bias_group_stride}, {1}});
    slide.epilogue.bias = gathered;
  }

  // A single row has nothing to slide down, so its vectors take the place of the positions.
  void in_rows_of_vectors(const Context& context, Slide slide, void (*kernel)(const Slide&)) const {
    const Index lanes = context.lanes();
    const Index vectors = slide.width / lanes - (slide.width % lanes == 0 ? 0 : 1);
    if (planar() && slide.positions == 1 && vectors > 1) {
      Slide stacked = slide;
      stacked.positions = vectors;
      stacked.width = stacked.input_step = stacked.output_step = lanes;
      kernel(stacked);
      slide.width -= vectors * lanes;
      slide.input = static_cast<const std::byte*>(slide.input) + context.bytes(vectors * lanes);
      slide.output = static_cast<std::byte*>(slide.output) + context.bytes(vectors * lanes);
    }
    if (slide.width > 0) kernel(slide);
  }

  Axis lane_axis_;
  Axis sliding_axis_;
  Axis other_axis_;
};

constexpr SlideMethod kChannelSlide(kGroup);
constexpr SlideMethod kPixelSlide(kWidth);

}  // namespace

const Method& channel_slide() { return kChannelSlide; }
const Method& pixel_slide() { return kPixelSlide; }
const GradientMethod& channel_slide_gradient() { return kChannelSlide; }
const GradientMethod& pixel_slide_gradient() { return kPixelSlide; }

}  // namespace fastconv
