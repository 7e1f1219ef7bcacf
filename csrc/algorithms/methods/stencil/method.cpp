// The direct sum for depthwise layers and narrow groups. A vector holds the output channels of as
// many groups as fit. The image is read in place and its zero padding is skipped, so only a change
// of type or layout, or another padding, takes a copy.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/sliding_method.hpp"
#include "algorithms/methods/stencil/inputs.hpp"
#include "algorithms/methods/stencil/squares.hpp"
#include "algorithms/methods/stencil/tables.hpp"
#include "algorithms/methods/stencil/work.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

constexpr AxisOrder kFilterOrder = {kChannel, kDepth, kHeight, kWidth, kGroup, kFilterOutput};

// Whether the channels of neighbouring groups follow each other.
bool has_channels_together(const Tensor& image) {
  return image.contiguous_along(kChannel) &&
         (image.size[kGroup] == 1 || image.stride[kGroup] == image.size[kChannel]);
}

// A filter of one column can share loads only by sliding down the height. That jumps between
// distant rows, so it pays only for long runs. The least length is an estimate.
bool slides_down(const Tensor& filter) {
  return filter.size[kWidth] == 1 && filter.size[kHeight] >= 5;
}

// A filter gradient adds up its tiles one by one, so it slides down only if the height fills a
// tile of seven.
bool gradient_slides_down(const Correlation& part) {
  return slides_down(part.filter) && part.output.size[kHeight] >= 7;
}

// The kernels slide along the width, so to slide down, the height takes its place.
Correlation oriented(Correlation part, bool turn) {
  if (turn) part.swap_axes(kHeight, kWidth);
  return part;
}

// Where a line has one position, which reads one column, the images take the place of the
// positions. So it is in each phase of a filter that is as large as its image.
Correlation along_batch(Correlation part) {
  if (part.output.size[kWidth] != 1 || part.filter.size[kWidth] != 1 ||
      part.taps_inside(kWidth, 0).count != 1)
    return part;
  part.input.narrow(kWidth, {-part.sampling[kWidth].padding, 1});
  part.sampling[kWidth] = {};
  part.input.swap_axes(kBatch, kWidth);
  part.output.swap_axes(kBatch, kWidth);
  return part;
}

class StencilMethod final : public SlidingMethod {
 public:
  // This method takes all phases of an input gradient in one call, so that they share one copy of
  // each image.
  constexpr StencilMethod()
      : SlidingMethod({.name = "stencil",
                       .description = "a sliding filter with whole groups in the vector lanes",
                       .scatters = true}) {}

  std::optional<std::string> objection(const Scenario& scenario) const override {
    // A copy of one output's window then takes at most 4 MiB.
    constexpr double kMostWindowElements = 1 << 19;
    Correlation whole = scenario.correlation;
    if (has_gaps_between_phases(whole) ||
        (phase_count(whole) > 1 && whole.taps() > kLongestChain)) {
      return "each of its chunks must reach every output";
    }
    whole.output.size = kOnes;
    const Tensor window = most_inputs(whole);
    auto elements =
        static_cast<double>(std::clamp(window.size[kChannel], kChannelRun, kLongestChain));
    for (const Axis axis : kSpatialAxes) elements *= static_cast<double>(window.size[axis]);
    if (elements > kMostWindowElements) return "the filter spans too much of the image";
    return {};
  }

  bool is_candidate(const Scenario& scenario) const override { return scenario.has_few_channels(); }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    const Extents& size = plain.filter.size;
    const Index widest = std::max(size[kChannel], size[kFilterOutput]);
    schedule.chunk = chunk_of_products(plain.filter, kLongestChain);
    schedule.tile[kGroup] = std::clamp<Index>(scenario.lanes() / widest, 1, size[kGroup]);
    schedule.tile[kChannel] = std::min(size[kFilterOutput], scenario.lanes());
    // Fetching ahead gains 40% on images that come from memory, and loses 10% on those in L3.
    // Timings cross at about half of that cache. Copies are close at hand anyway.
    const Correlation& whole = scenario.correlation;
    const Index cached = scenario.machine.caches.level3 / 2 / element_bytes(whole.output.type);
    schedule.fetch_ahead = whole.input.elements() > cached - whole.output.elements() &&
                           whole.output.type == scenario.accumulator() &&
                           has_channels_together(whole.output);
  }

  Extents granule(const Context& context) const override { return context.schedule.tile; }
  Index input_granule(Index) const override { return kChannelRun; }
  Index chain_length(Index along, Index across) const override {
    return most_stencil_tiles(along) * across;
  }

  // A whole vector may be loaded from the last weight on.
  Layout filter_layout(const Context& context, const Extents& size) const override {
    Layout layout = lay_out(context.type, size, kFilterOrder,
                            {.multiple = context.lanes(), .row_axes = 2, .skewed_axes = 2});
    layout.elements += context.lanes();
    return layout;
  }

  bool accepts(const Context& context, const Tensor& output) const override {
    return context.schedule.tile[kGroup] == 1 ? output.contiguous_along(kChannel)
                                              : has_channels_together(output);
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kInterleaved, {.skewed_axes = 2});
  }

  bool compute(const Context& context, const Step& step) const override {
    Scratch scratch;
    Correlation part = step.part;
    stage_input(context, part, scratch);
    for (Index index = 0; index < step.filter.count(); ++index) {
      const Range outputs = step.filter.outputs(index);
      Correlation share = part;
      share.output.narrow(kChannel, outputs);
      share.filter = step.filter.tensor(index);
      const StencilCall call{false, step.epilogue_at(0, outputs.first), step.bias_group_stride};
      if (is_square(context, share) && step.bias_group_stride == 1) {
        run_squares(context, share, call);
        continue;
      }
      for (Index number = 0; number < phase_count(share); ++number) {
        const Correlation plain = phase(share, number);
        if (plain.output.empty()) continue;
        run_stencil(context, along_batch(oriented(plain, slides_down(plain.filter))), call);
      }
    }
    return true;
  }

  void add_staged_gradient(const Context& context, Correlation part,
                           Scratch& scratch) const override {
    stage_input(context, part, scratch);
    if (is_square(context, part)) return run_squares(context, part, {.is_gradient = true});
    run_stencil(context, oriented(part, gradient_slides_down(part)), {.is_gradient = true});
  }

  Work work(const Context& context, const Correlation& part) const override {
    Work total = input_work(context, part);
    // Only the first phase is priced. The others are scaled by their number of taps.
    Correlation plain = phase(part, 0);
    for (const Axis axis : kSpatialAxes) {
      const Index stride = part.transposed ? part.sampling[axis].stride : 1;
      plain.output.size[axis] = ceil_divide(part.output.size[axis], stride);
    }
    const bool turn = slides_down(plain.filter);
    Work first = stencil_work(context, along_batch(oriented(plain, turn)), false);
    const auto phases = static_cast<double>(phase_count(part));
    first.multiplies *=
        static_cast<double>(part.taps()) / static_cast<double>(plain.taps()) / phases;
    if (is_square(context, part)) {
      // Against general tiles on a Zen 3.
      constexpr double kShareOfSquares = 0.8;
      first.multiplies *= kShareOfSquares;
    }
    total.add(first, phases);
    // Another phase or chunk may slide the other way.
    Work other;
    count_stencil_tables(context, oriented(plain, !turn), other);
    // Or it may slide along the batch, or not do so.
    count_stencil_tables(context, oriented(plain, turn), other);
    plain.output.swap_axes(kBatch, kWidth);
    count_stencil_tables(context, plain, other);
    total.add_scratch(other.scratch_bytes);
    return total;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    Work total = input_work(context, part);
    const bool turn = gradient_slides_down(part);
    total.add(stencil_work(context, oriented(part, turn), true));
    Work other;
    count_stencil_tables(context, oriented(part, !turn), other);
    const Layout staged = output_layout(context, part.output.size);
    const Layout sums = sums_layout(context, part.filter.size);
    total.add_scratch(other.scratch_bytes + static_cast<double>(staged.bytes()));
    total.add_scratch(static_cast<double>(sums.bytes()));
    total.moves += 3 * static_cast<double>(sums.elements / context.lanes());
    if (!reads_gradient_in_place(context, part)) {
      total.add_copy(context, staged.tensor, part.output);
      total.hot_bytes += static_cast<double>(staged.bytes());
    }
    return total;
  }

 private:
  static bool reads_in_place(const Context& context, const Correlation& part) {
    // The rows under a long column of taps would evict each other between its runs.
    constexpr Index kCrowdedBytes = 4096;
    const bool crowded = slides_down(part.filter) && part.filter.size[kHeight] > kStencilRuns[0] &&
                         context.bytes(part.input.stride[kHeight]) % kCrowdedBytes == 0;
    return part.input.type == context.type && !crowded &&
           (part.border.is_zero() || !reads_padding(part)) &&
           (context.schedule.tile[kGroup] == 1 || has_channels_together(part.input));
  }

  bool reads_gradient_in_place(const Context& context, const Correlation& part) const override {
    return part.output.type == context.type && accepts(context, part.output);
  }

  // An odd width spreads the rows over the sets of the cache.
  Layout input_layout(const Context& context, const Extents& size) const {
    Extents room = size;
    room[kWidth] |= 1;
    Layout layout = output_layout(context, room);
    layout.tensor.size = size;
    return layout;
  }

  void stage_input(const Context& context, Correlation& part, Scratch& scratch) const {
    if (reads_in_place(context, part)) return;
    if (part.border.is_zero()) crop_input(part);
    Box positions;
    Extents size = part.input.size;
    for (const Axis axis : kSpatialAxes) {
      positions[axis] = part.border.is_zero() ? Range{0, size[axis]} : inputs_read(part, axis);
      size[axis] = positions[axis].count;
      part.sampling[axis].padding += positions[axis].first;
    }
    const Tensor staged = input_layout(context, size).in(scratch);
    copy_with_border(context.table, staged, part, positions);
    part.input = staged;
  }

  // Scratch for a copy is counted even if none is expected, since the caller's strides may differ
  // from the planned ones.
  Work input_work(const Context& context, const Correlation& part) const {
    const Tensor input = most_inputs(part);
    const Layout staged = input_layout(context, input.size);
    Work work;
    work.add_traffic(input);
    work.add_scratch(static_cast<double>(staged.bytes()));
    if (!reads_in_place(context, part)) {
      work.add_copy(context, staged.tensor, input);
      work.hot_bytes += static_cast<double>(staged.bytes());
    } else {
      // The rows or planes under the filter should stay in cache, since the next outputs read them
      // again.
      Tensor reread = input;
      const Axis axis = part.filter.size[kDepth] > 1 ? kDepth : kHeight;
      reread.size[kBatch] = reread.size[kDepth] = 1;
      reread.size[axis] =
          std::min(input.size[axis], part.filter.size[axis] * part.sampling[axis].dilation + 1);
      work.hot_bytes += static_cast<double>(context.bytes(reread.elements()));
    }
    return work;
  }
};

constexpr StencilMethod kStencil;

}  // namespace

const Method& stencil_method() { return kStencil; }

}  // namespace fastconv
