// The direct sum by sliding filters, for sums with too few channels to fill a GEMM tile.
//   group_slide    lanes are groups of one input channel each: depthwise; slides along the width
//   channel_slide  lanes are the output channels of a narrow group; slides along the width
//   pixel_slide    lanes are the pixels of a row; slides down
#include <cstring>

#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/methods.hpp"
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

class SlideMethod final : public Method, public GradientMethod {
 public:
  constexpr explicit SlideMethod(const Orientation& orientation) : is_(orientation) {}

  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[is_.lanes] = context.lanes();
    return granule;
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, is_.filter_order,
                   {.multiple = planar() ? 1 : context.lanes()});
  }

  Layout sums_layout(const Context& context, const Extents& size) const override {
    return filter_layout(context, size);
  }

  bool accepts(const Context& context, const Tensor& output) const override {
    // Stores are whole vectors, so even the channels of the last filter block must fill one.
    const Index size = output.size[is_.lanes];
    const Index rest = is_.lanes == kChannel ? size % context.schedule.filter_block : 0;
    return output.stride[is_.lanes] == 1 && (rest > 0 ? rest : size) >= context.lanes();
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, is_.output_order,
                   {context.lanes(), 1, is_.lanes == kChannel ? 2 : 0});
  }

  bool compute(const Context& context, const Step& step) const override {
    Scratch scratch;
    const Window window = window_for(context, step.part, scratch);
    for (Index index = 0; index < step.filter.count(); ++index) {
      const auto block = step.filter[index];
      Correlation piece = step.part;
      piece.output.narrow(kChannel, block.outputs);
      // The kernel only reads the weights in this direction.
      piece.filter = filter_layout(context, block.size).at(const_cast<std::byte*>(block.data));
      Scratch bias_memory;
      std::byte* biases =
          planar() ? nullptr : bias_memory.bytes(context.bytes(piece.output.size[is_.lanes]));
      for_each_slide(piece, window, [&](Slide& slide, Index group, Index channel) {
        slide.epilogue = step.epilogue_at(group, block.outputs.first + channel);
        // One bias per lane, side by side, in at least one whole vector.
        if (slide.epilogue.bias != nullptr && !planar()) {
          const Index stride = is_.lanes == kGroup ? step.bias_group_stride : 1;
          context.table.load[static_cast<int>(context.type)](
              {slide.epilogue.bias, biases, {slide.width, 1, 1}, {stride}, {1}});
          slide.epilogue.bias = biases;
        }
        run_kernel(context, slide, context.kernels().slide);
      });
    }
    return true;
  }

  bool add_gradient(const Context& context, const Correlation& part, bool first) const override {
    Scratch scratch;
    // The kernel adds line by line, so each box starts from zero to keep that chain short.
    const Layout sums = sums_layout(context, part.filter.size);
    Correlation staged = part;
    if (!first) staged.filter = sums.in(scratch);
    std::memset(staged.filter.memory, 0, sums.bytes());
    if (!reads_gradient_in_place(context, part)) {
      staged.output = output_layout(context, part.output.size).in(scratch);
      copy(context.table, staged.output, part.output);
    }
    const Window window = window_for(context, part, scratch);
    for_each_slide(staged, window, [&](const Slide& slide, Index, Index) {
      run_kernel(context, slide, context.kernels().slide_gradient);
    });
    if (!first) context.add(part.filter.memory, staged.filter.memory, sums.elements);
    return true;
  }

  // The factors below were fitted to timings of each direct method on the benchmark's layers.
  Work work(const Context& context, const Correlation& part) const override {
    const Extents& size = part.output.size;
    Work work;
    WindowCopy(part, is_.window).count(work, context.lanes(), reads_in_place(context, part));
    const auto terms = static_cast<double>(product(part.filter.size, kReductionAxes));
    work.add_table(terms * sizeof(TapRun) / sizeof(Index));
    work.add_table(2 * static_cast<double>(part.pixels() / size[kWidth]));
    work.add_scratch(static_cast<double>(context.bytes(size[is_.lanes])));

    Extents vectors = size;
    vectors[is_.lanes] = ceil_divide(size[is_.lanes], context.lanes());
    const bool flat = planar() && size[kHeight] == 1;
    const Index along = vectors[flat ? kWidth : is_.sliding];
    // Tiles of seven or eight positions; what is left over waits on latency in smaller ones.
    const Index left_over = along % 7 <= along / 7 ? 0 : along % 8;
    const auto tiles = static_cast<double>(product(vectors, kPlanar) / along) *
                       (static_cast<double>(ceil_divide(along - left_over, 8)) +
                        0.7 * static_cast<double>(left_over / 3 + left_over % 3));
    const auto length = static_cast<double>(flat ? 1 : run_length(part));
    // A run is as slow as its multiplications or its loads. Loads along a row are unaligned.
    const double loads = (7 + length) * (planar() ? 2 : 1) + length + 3;
    work.multiplies += tiles * terms / length * std::max((planar() ? 10 : 8.5) * length + 2, loads);
    work.tiles += tiles;
    work.calls += static_cast<double>(vectors[kChannel] * vectors[kGroup]) / 8;
    return work;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    Work total = work(context, part);
    total.multiplies *= 1.25;
    total.tiles = 0;
    const Layout staged = output_layout(context, part.output.size);
    const Layout sums = sums_layout(context, part.filter.size);
    total.add_scratch(static_cast<double>(staged.bytes()));
    total.add_scratch(static_cast<double>(sums.bytes()));
    total.hot_bytes += static_cast<double>(staged.bytes());
    if (!reads_gradient_in_place(context, part)) {
      total.add_copy(staged.tensor, part.output, context.lanes());
    }
    // Every hundred positions or so, each sum is added to its weight.
    const Index across = planar() ? ceil_divide(part.output.size[kWidth], context.lanes()) : 1;
    const Index positions = part.pixels() / (planar() ? part.output.size[kWidth] : 1);
    total.moves += static_cast<double>(ceil_divide(positions, kPositionsTogether) *
                                       (4 * across + 4) * sums.elements) /
                   static_cast<double>(planar() ? 1 : context.lanes());
    return total;
  }

 private:
  bool planar() const { return is_.lanes == kWidth; }

  bool reads_in_place(const Context& context, const Correlation& part) const {
    // The inputs of one tile would evict each other from L1 before their next tap.
    constexpr Index kCrowdedBytes = 1024;
    const bool crowded = part.taps() > 1 &&
                         context.bytes(part.input.stride[is_.sliding]) % kCrowdedBytes == 0 &&
                         part.input.size[is_.sliding] > 1;
    return part.input.type == context.type && !reads_padding(part) && !crowded &&
           (is_.shared == Shared::kInput ? part.input.contiguous_along(kChannel)
                                         : accepts(context, window_in_place(part).first_tap));
  }

  // A narrow group reads its part of each pixel many times, which only a skewed copy keeps in L1.
  bool reads_gradient_in_place(const Context& context, const Correlation& part) const {
    return part.output.type == context.type && accepts(context, part.output) &&
           (is_.lanes != kChannel || part.taps() == 1);
  }

  Window window_for(const Context& context, const Correlation& part, Scratch& scratch) const {
    if (reads_in_place(context, part)) return window_in_place(part);
    return WindowCopy(part, is_.window).make(context.table, scratch);
  }

  // Taps a period apart form runs if that shifts their inputs by exactly one output. Long runs
  // are cut evenly. A window then holds their inputs one output step apart too: its run per tap
  // is never the smallest, except for a single position.
  Index run_length(const Correlation& part) const {
    const Sampling& sampling = part.sampling[is_.sliding];
    if (sampling.output_period() != 1) return 1;
    const Index taps = ceil_divide(part.filter.size[is_.sliding], sampling.tap_period());
    return ceil_divide(taps, ceil_divide(taps, kLongestTapRun));
  }

  // Runs of one length stay together. A single position takes the same taps in the same order
  // one by one, so the bits do not depend on the block.
  void list_runs(const Correlation& part, const Window& window, Scratch& scratch,
                 Slide& slide) const {
    const Tensor& filter = part.filter;
    const Index taps = filter.size[is_.sliding];
    const Index tap_stride = filter.stride[is_.sliding];
    const Index period = std::min(taps, part.sampling[is_.sliding].tap_period());
    const Index longest = run_length(part);
    auto* runs = scratch.array<TapRun>(product(filter.size, kReductionAxes));
    Index count = 0;
    for (Index phase = 0; phase < period; ++phase) {
      for (Index start = phase; start < taps; start += period * longest) {
        const Index first = count;
        const Index length = std::min(longest, ceil_divide(taps - start, period));
        const Index piece = slide.positions == 1 ? 1 : length;
        for (Index tap = start; tap < start + length * period; tap += piece * period) {
          runs[count++] = {window.offset(is_.sliding, tap), tap * tap_stride, piece};
        }
        for (const Axis axis : {is_.across, kDepth, kChannel}) {
          const Index end = count;
          for (Index index = 1; index < filter.size[axis]; ++index) {
            const Index input = window.offset(axis, index);
            for (Index run = first; run < end; ++run) {
              runs[count++] = {runs[run].input + input,
                               runs[run].weight + index * filter.stride[axis], piece};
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
    outer[is_.lanes] = outer[is_.sliding] = 1;
    Scratch scratch;
    Slide slide{};
    slide.lines = product(outer, kPixelAxes);
    slide.positions = output.size[is_.sliding];
    slide.width = output.size[is_.lanes];
    slide.input_step = input.stride[is_.sliding];
    slide.output_step = output.stride[is_.sliding];
    slide.shared = is_.shared;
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

  Orientation is_;
};

constexpr SlideMethod kGroupSlide({kGroup,
                                   kWidth,
                                   kHeight,
                                   Shared::kNothing,
                                   WindowFormat::kInterleaved,
                                   {kFilterOutput, kChannel, kDepth, kHeight, kWidth, kGroup},
                                   {kChannel, kBatch, kDepth, kHeight, kWidth, kGroup}});
constexpr SlideMethod kChannelSlide({kChannel,
                                     kWidth,
                                     kHeight,
                                     Shared::kInput,
                                     WindowFormat::kInterleaved,
                                     {kGroup, kChannel, kDepth, kHeight, kWidth, kFilterOutput},
                                     kInterleaved});
constexpr SlideMethod kPixelSlide({kWidth, kHeight, kWidth, Shared::kWeights, WindowFormat::kPlanar,
                                   kPlanar, kPlanar});

}  // namespace

const MethodEntry kGroupSlideEntry = {
    "group_slide", "a sliding filter with groups in the vector lanes", &kGroupSlide, &kGroupSlide};
const MethodEntry kChannelSlideEntry = {"channel_slide",
                                        "a sliding filter with output channels in the vector lanes",
                                        &kChannelSlide, &kChannelSlide};
const MethodEntry kPixelSlideEntry = {
    "pixel_slide", "a sliding filter with pixels in the vector lanes", &kPixelSlide, &kPixelSlide};

}  // namespace fastconv
