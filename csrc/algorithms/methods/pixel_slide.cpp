// The direct sum for planes with too few channels to fill a GEMM tile. The lanes are the pixels of
// a row, and the filter slides down, so each load serves the taps of a column.
#include <algorithm>
#include <cstddef>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/sliding_method.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

class PixelSlide final : public SlidingMethod {
 public:
  constexpr PixelSlide()
      : SlidingMethod({.name = "pixel_slide",
                       .description = "a sliding filter with pixels in the vector lanes",
                       .has_pixels_in_lanes = true}) {}

  bool is_candidate(const Scenario& scenario) const override { return scenario.has_few_channels(); }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    // A lattice pays only if each of its lines has a few positions to slide over.
    const Index period = plain.sampling[kHeight].output_period();
    if (plain.windows_overlap(kHeight) && plain.output.size[kHeight] >= 4 * period) {
      schedule.lattice[kHeight] = period;
    }
    // Each product reads two cache lines, since loads are unaligned. A chunk is one chain.
    const Index in_level1 = scenario.level1_elements() / 32;
    schedule.chunk = chunk_of_products(plain.filter, std::min(in_level1, kLongestChain));
  }

  // The gradient's kernel sums each line on its own.
  Index chain_length(Index along, Index across) const override { return std::max(along, across); }

  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[kWidth] = context.lanes();
    return granule;
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  bool accepts(const Context& context, const Tensor& output) const override {
    return output.stride[kWidth] == 1 && output.size[kWidth] >= context.lanes();
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar, {.multiple = context.lanes()});
  }

  bool compute(const Context& context, const Step& step) const override {
    Scratch scratch;
    const Window window = window_for(context, step.part, scratch);
    for (Index index = 0; index < step.filter.count(); ++index) {
      const Range outputs = step.filter.outputs(index);
      Correlation share = step.part;
      share.output.narrow(kChannel, outputs);
      share.filter = step.filter.tensor(index);
      for_each_slide(share, window, [&](Slide& slide, Index group, Index channel) {
        slide.epilogue = step.epilogue_at(group, outputs.first + channel);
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
    // These count multiplications, for a tile of eight positions.
    constexpr double kPerTap = 8;
    constexpr double kPerRun = 6.4;
    constexpr double kLoadsPerRun = 4.8;
    // The positions that are left over go in tiles of three or one, which wait on latency.
    constexpr double kShareOfShortTile = 0.6;
    constexpr double kCallsPerChannel = 0.23;
    const Extents& size = part.output.size;
    Work work;
    WindowCopy(part, WindowFormat::kPlanar).count(context, work, reads_in_place(context, part));
    const auto terms = static_cast<double>(product(part.filter.size, kReductionAxes));
    work.add_table(terms * sizeof(TapRun) / sizeof(Index));
    work.add_table(2 * static_cast<double>(part.pixels() / size[kWidth]));

    Extents vectors = size;
    vectors[kWidth] = ceil_divide(size[kWidth], context.lanes());
    const bool flat = size[kHeight] == 1;
    const Index along = vectors[flat ? kWidth : kHeight];
    // The kernel takes tiles of seven or eight positions, and what is left over in smaller ones.
    const Index left_over = along % 7 <= along / 7 ? 0 : along % 8;
    const auto tiles = static_cast<double>(product(vectors, kPlanar) / along) *
                       (static_cast<double>(ceil_divide(along - left_over, 8)) +
                        kShareOfShortTile * static_cast<double>(left_over / 3 + left_over % 3));
    const auto length = static_cast<double>(flat ? 1 : run_length(part));
    // A run of taps is as slow as its multiplications or its loads, of inputs and of weights.
    const double loads = (7 + length) * context.prices.unaligned_load + length + kLoadsPerRun;
    work.multiplies += tiles * terms / length * std::max(kPerTap * length + kPerRun, loads);
    // With so many channels, the rows under a tile come from L2 for each output channel anew.
    constexpr double kSlowdownOfManyChannels = 1.3;
    if (part.filter.size[kChannel] >= kChannelRun) work.multiplies *= kSlowdownOfManyChannels;
    work.tiles += tiles;
    work.calls += static_cast<double>(vectors[kChannel] * vectors[kGroup]) * kCallsPerChannel;
    return work;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    Work total = work(context, part);
    constexpr double kSlowdown = 1.47;
    constexpr double kMovesPerSum = 1.5;
    total.multiplies *= kSlowdown;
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
    const Index across = ceil_divide(part.output.size[kWidth], context.lanes());
    const Index positions = part.pixels() / part.output.size[kWidth];
    total.moves += kMovesPerSum * static_cast<double>(ceil_divide(positions, kPositionsTogether) *
                                                      (across + 1) * sums.elements);
    return total;
  }

 private:
  bool reads_in_place(const Context& context, const Correlation& part) const {
    // The inputs of one tile would evict each other from L1 before their next tap.
    constexpr Index kCrowdedBytes = 1024;
    const bool crowded = part.taps() > 1 &&
                         context.bytes(part.input.stride[kHeight]) % kCrowdedBytes == 0 &&
                         part.input.size[kHeight] > 1;
    return part.input.type == context.type && !reads_padding(part) && !crowded &&
           accepts(context, window_in_place(part).first_tap);
  }

  bool reads_gradient_in_place(const Context& context, const Correlation& part) const override {
    return part.output.type == context.type && accepts(context, part.output);
  }

  Window window_for(const Context& context, const Correlation& part, Scratch& scratch) const {
    return window_of(context, part, WindowFormat::kPlanar, reads_in_place(context, part), scratch);
  }

  // Taps form a run if each reads the input that the tap before it reads for the next output. The
  // kernel then loads that input once for all of them. Long runs are cut into equal pieces. The
  // window holds those inputs evenly spaced whenever there is more than one position.
  Index run_length(const Correlation& part) const {
    const Sampling& sampling = part.sampling[kHeight];
    if (sampling.output_period() != 1) return 1;
    const Index taps = ceil_divide(part.filter.size[kHeight], sampling.tap_period());
    return ceil_divide(taps, ceil_divide(taps, kLongestTapRun));
  }

  // Runs are sorted by length. A block of one position takes its taps singly but in the same order,
  // so the bits do not depend on the block.
  void list_runs(const Correlation& part, const Window& window, Scratch& scratch,
                 Slide& slide) const {
    const Tensor& filter = part.filter;
    const Index taps = filter.size[kHeight];
    const Index tap_stride = filter.stride[kHeight];
    const Index period = std::min(taps, part.sampling[kHeight].tap_period());
    const Index longest = run_length(part);
    auto* runs = scratch.array<TapRun>(product(filter.size, kReductionAxes));
    Index count = 0;
    for (Index phase = 0; phase < period; ++phase) {
      for (Index start = phase; start < taps; start += period * longest) {
        const Index first = count;
        const Index length = std::min(longest, ceil_divide(taps - start, period));
        const Index together = slide.positions == 1 ? 1 : length;
        for (Index tap = start; tap < start + length * period; tap += together * period) {
          runs[count++] = {window.offset(kHeight, tap), tap * tap_stride, together};
        }
        for (const Axis axis : {kWidth, kDepth, kChannel}) {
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

  // Visits each group and output channel.
  template <typename Visit>
  void for_each_slide(const Correlation& part, const Window& window, const Visit& visit) const {
    const Tensor& input = window.first_tap;
    const Tensor& output = part.output;
    Extents outer = output.size;
    outer[kWidth] = outer[kHeight] = 1;
    Scratch scratch;
    Slide slide{};
    slide.lines = product(outer, kPixelAxes);
    slide.positions = output.size[kHeight];
    slide.width = output.size[kWidth];
    slide.input_step = input.stride[kHeight];
    slide.output_step = output.stride[kHeight];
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
    if (slide.positions == 1 && slide.width > 2 * lanes) {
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
};

constexpr PixelSlide kPixelSlide;

}  // namespace

const Method& pixel_slide_method() { return kPixelSlide; }

}  // namespace fastconv
