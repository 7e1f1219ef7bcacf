// Winograd's method for image results. A block's input is transformed once; then, for one block
// of output channels after another, a GEMM per point is followed by the output transform, while
// all of it is still in cache.
#include "algorithms/methods/winograd/method.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/winograd/choice.hpp"
#include "algorithms/methods/winograd/filter_points.hpp"
#include "algorithms/methods/winograd/gradient.hpp"
#include "algorithms/methods/winograd/products.hpp"
#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {
namespace {

using Points = WinogradTiling::Points;

// A filter that is not packed ahead is transformed for a panel of so many outputs at a time. On a
// Zen 3, wider panels overflow L2 and narrower ones spend longer on setting up.
Index panel_outputs(const Context& context) {
  return std::max<Index>(32, context.kernels().tile_columns);
}

Points sum_points(const Context& context, const WinogradTiling& tiling, Index outputs) {
  return tiling.points_for(tiling.tiles(), round_up(outputs, context.lanes()));
}

// Whether the sums can overwrite the transformed input. That needs a single filter block, and sums
// no larger than the input.
bool sums_can_replace_input(const Context& context, const WinogradTiling& tiling, Index outputs) {
  return outputs <= context.schedule.filter_block &&
         outputs <= tiling.pieces() * tiling.input_channels();
}

// The work of one step, for one group and one filter block at a time.
class StepRunner {
 public:
  StepRunner(const Context& context, const Step& step)
      : context_(context),
        step_(step),
        part_(step.part),
        tiling_(context, part_),
        input_(place_input()),
        products_(context, tiling_, input_, scratch_),
        lookahead_(scratch_) {}

  bool run() {
    const Window window = tiling_.window(scratch_);
    bool finite = true;
    for (Index group = 0; group < part_.output.size[kGroup]; ++group) {
      tiling_.transform_input(window, group, input_);
      for (Index block = 0; block < step_.filter.count(); ++block) {
        finite &= compute_block(group, block);
      }
    }
    return finite;
  }

 private:
  // One spare point lies before the input. See sums_for().
  Points place_input() {
    Points input = tiling_.input_points();
    const Index spare = context_.bytes(input.stride);
    input.memory = scratch_.bytes(spare + tiling_.bytes_of(input)) + spare;
    return input;
  }

  // If the input is read just once, each point's sums replace the input of the point before, which
  // is still in L1. That nearly halves what a block keeps in L2.
  Points sums_for(Index outputs, Scratch& scratch) const {
    Points sums = sum_points(context_, tiling_, outputs);
    const bool one_pass = step_.filter.packed_ahead() || (products_.slice() == tiling_.channels() &&
                                                          outputs <= panel_outputs(context_));
    if (one_pass && sums_can_replace_input(context_, tiling_, part_.output.size[kChannel])) {
      return {input_.memory - context_.bytes(input_.stride), sums.pitch, input_.stride};
    }
    sums.memory = scratch.bytes(tiling_.bytes_of(sums));
    return sums;
  }

  bool compute_block(Index group, Index block) {
    const Range outputs =
        block_range(part_.output.size[kChannel], context_.schedule.filter_block, block);
    const Tensor output = part_.output.slice(kGroup, {group, 1}).slice(kChannel, outputs);
    Scratch scratch;
    const Points sums = sums_for(outputs.count, scratch);
    if (step_.filter.packed_ahead()) {
      const auto packed = step_.filter[block];
      Points filter = FilterPoints::row_for(context_, tiling_, packed.size);
      filter.memory = const_cast<std::byte*>(packed.data) + group * tiling_.bytes_of(filter);
      lookahead_.add(output);
      lookahead_.spread_over(tiling_.points() * slices());
      products_.multiply({{0, tiling_.points()}, {0, tiling_.channels()}}, filter, sums,
                         lookahead_);
    } else {
      const Tensor source = part_.filter.slice(kGroup, {group, 1}).slice(kFilterOutput, outputs);
      for (Index index = 0; index < slices(); ++index) {
        if (index + 1 < slices()) {
          lookahead_.add(slice_of(source, index + 1));
        } else {
          lookahead_.add(output);
          const Tensor next = step_.filter.after(block);
          if (!next.empty()) lookahead_.add(slice_of(next, 0));
        }
        multiply_slice(slice_of(source, index), index * products_.slice(), sums);
      }
    }
    const Epilogue epilogue = step_.epilogue_in_lanes(
        context_, group, outputs.first,
        {kChannel, outputs.count, scratch.bytes(context_.bytes(sums.pitch))});
    return tiling_.combine_image(sums, output, epilogue);
  }

  Index slices() const { return ceil_divide(tiling_.channels(), products_.slice()); }
  Tensor slice_of(const Tensor& filter, Index index) const {
    return filter.slice(kChannel, block_range(filter.size[kChannel], products_.slice(), index));
  }

  // Transforms a slice of the filter just before its products.
  void multiply_slice(const Tensor& slice, Index first_channel, Points sums) {
    const Index outputs = slice.size[kFilterOutput];
    const Index width = panel_outputs(context_);
    const Index row_points = tiling_.width().points();
    const Range channels{first_channel, slice.size[kChannel]};
    lookahead_.spread_over(tiling_.points() * ceil_divide(outputs, width));
    for (Index first = 0; first < outputs; first += width) {
      const Tensor panel = slice.slice(kFilterOutput, clip({first, width}, outputs));
      Scratch scratch;
      const FilterPoints filter(context_, tiling_, panel, scratch);
      Points row = FilterPoints::row_for(context_, tiling_, panel.size);
      row.memory = scratch.bytes(context_.bytes(row_points * row.stride));
      for (Index index = 0; index < tiling_.height().points(); ++index) {
        // The points keep their order, since their sums may replace the input.
        const auto multiply = [&](Index column, Index count, const Points& points) {
          products_.multiply({{index * row_points + column, count}, channels}, points, sums,
                             lookahead_);
        };
        multiply(0, 1, filter.tap(index, 0));
        if (row_points == 1) continue;
        filter.evaluate_inner(index, row);
        multiply(1, row_points - 2, row);
        multiply(row_points - 1, 1, filter.tap(index, tiling_.width().piece_taps - 1));
      }
      sums.memory += context_.bytes(width);
    }
  }

  const Context& context_;
  const Step& step_;
  const Correlation& part_;
  const WinogradTiling tiling_;
  Scratch scratch_;
  const Points input_;
  PointProducts products_;
  Lookahead lookahead_;
};

constexpr Winograd kWinograd("winograd");

}  // namespace

const GradientMethod* Winograd::gradient() const { return &winograd_gradient(); }

std::optional<std::string> Winograd::objection(const Scenario& scenario) const {
  const Correlation& correlation = scenario.correlation;
  if (correlation.windows_overlap(kHeight) || correlation.windows_overlap(kWidth)) return {};
  return "it saves nothing unless the windows of neighbouring outputs overlap along one of the "
         "last two spatial axes";
}

bool Winograd::can_stay_local(const Scenario& scenario) const {
  // So many taps are one chunk, whose last piece is the filter's.
  constexpr Index kMostTaps = 64;
  const Correlation& whole = scenario.correlation;
  return (whole.transposed || whole.sampling[kWidth].tap_period() == 1) &&
         fewest_taps(whole) >= kFewWinogradPoints - 1 && whole.filter.size[kWidth] <= kMostTaps;
}

// These were measured on images of steps, as the guard's other numbers were.
Rounding Winograd::rounding(const Schedule& schedule) const {
  const Extents& tile = schedule.tile;
  const Extents& points = schedule.transform;
  Rounding rounding;
  if (points[kHeight] == kManyWinogradPoints && points[kWidth] == kManyWinogradPoints) {
    rounding = {.factor = 4.5, .end_weight = 3};
  } else if (tile[kHeight] == 5 || tile[kWidth] == 5) {
    rounding.factor = 2.2;
  }
  if (tile[kDepth] > 1) rounding.factor *= 6;
  // Several pieces make the chains twice as long.
  const bool has_pieces = std::ranges::any_of(kSpatialAxes, [&](Axis axis) {
    return schedule.chunk[axis] > points[axis] + 1 - tile[axis];
  });
  if (has_pieces) rounding.factor *= 1.5;
  return rounding;
}

void Winograd::order_sums(const Scenario& scenario, const Correlation& plain,
                          Schedule& schedule) const {
  choose_tiles(scenario, plain, schedule);
  // A task holds a chunk of channels for each piece, so these two bound its scratch memory.
  constexpr Index kMostTaps = 128;
  constexpr Index kMostPieces = 32;
  const auto pieces = [&] {
    const Correlation chunk = plain.reduction_part(chunks_of(plain, schedule).box(0));
    return WinogradTiling(scenario.context(schedule), chunk).pieces();
  };
  schedule.chunk = chunk_of_taps(plain.filter, kMostTaps);
  shrink_taps(plain.filter, schedule.chunk, [&] { return pieces() > kMostPieces; });
  // With an L1 of 32 KiB this gives each point 256 terms, the fastest number on a Zen 3.
  const Index channels = plain.filter.size[kChannel];
  schedule.chunk[kChannel] = even_block(channels, scenario.level1_elements() / 32 / pieces(),
                                        std::min(channels, kChannelRun));
}

// How many output channels are multiplied before they are transformed back. 64 is fastest on a
// Zen 3.
Index Winograd::filter_block(const Scenario& scenario, const Schedule& schedule) const {
  return scenario.is_bound_by_filter() ? Method::filter_block(scenario, schedule) : 64;
}

std::string Winograd::describe(const Schedule& schedule) const {
  std::string text = Method::describe(schedule) + " of ";
  if (schedule.tile[kDepth] > 1) text += std::to_string(schedule.tile[kDepth]) + "x";
  return text + std::to_string(schedule.tile[kHeight]) + "x" +
         std::to_string(schedule.tile[kWidth]) + " outputs";
}

Index Winograd::packed_bytes(const Context& context, const Correlation& part) const {
  const WinogradTiling tiling(context, part);
  return part.filter.size[kGroup] *
         tiling.bytes_of(FilterPoints::row_for(context, tiling, part.filter.size));
}

void Winograd::pack(const Context& context, const Correlation& part, std::byte* packed) const {
  const WinogradTiling tiling(context, part);
  const Extents& size = part.filter.size;
  const Index slice = slice_channels(tiling);
  Points points = FilterPoints::row_for(context, tiling, size);
  for (Index group = 0; group < size[kGroup]; ++group) {
    const Tensor filter = part.filter.slice(kGroup, {group, 1});
    for (Index first = 0; first < size[kChannel]; first += slice) {
      points.memory = packed + group * tiling.bytes_of(points) +
                      context.bytes(first * tiling.pieces() * points.pitch);
      Scratch scratch;
      const FilterPoints source(
          context, tiling, filter.slice(kChannel, clip({first, slice}, size[kChannel])), scratch);
      for (Index row = 0; row < tiling.height().points(); ++row) {
        source.evaluate_row(row, points);
        points.memory += context.bytes(tiling.width().points() * points.stride);
      }
    }
  }
}

Work Winograd::packing_work(const Context& context, const Correlation& part) const {
  const WinogradTiling tiling(context, part);
  const Extents& size = part.filter.size;
  const Tensor slice =
      part.filter.slice(kGroup, {0, 1}).slice(kChannel, {0, slice_channels(tiling)});
  Work work;
  work.add(FilterPoints::work(context, tiling, slice),
           static_cast<double>(size[kGroup] * size[kChannel]) /
               static_cast<double>(slice.size[kChannel]));
  return work;
}

bool Winograd::accepts(const Context& context, const Tensor& output) const {
  return has_whole_vectors(context, output, kChannel);
}

bool Winograd::compute(const Context& context, const Step& step) const {
  return StepRunner(context, step).run();
}

Work Winograd::work(const Context& context, const Correlation& part) const {
  const WinogradTiling tiling(context, part);
  const Extents& size = part.filter.size;
  const Index outputs = std::min(size[kFilterOutput], context.schedule.filter_block);
  const Points sums = sum_points(context, tiling, outputs);
  const double blocks =
      static_cast<double>(size[kGroup] * size[kFilterOutput]) / static_cast<double>(outputs);
  const Index slice = slice_channels(tiling);
  const Index slices = ceil_divide(size[kChannel], slice);

  Work work = tiling.input_work();
  const Index spare_point = context.bytes(tiling.input_points().stride);
  work.add_scratch(static_cast<double>(tiling.bytes_of(sums) + spare_point));
  work.add_scratch(static_cast<double>(context.bytes(2 * sums.pitch) + Lookahead::kScratchBytes));
  work.add_scratch(static_cast<double>(PointProducts::table_entries(tiling) + 256) * sizeof(Index));
  if (slices > 1 || !sums_can_replace_input(context, tiling, size[kFilterOutput])) {
    work.hot_bytes += static_cast<double>(tiling.bytes_of(sums));
  }
  const double products = blocks * static_cast<double>(tiling.points());
  const Index terms = size[kChannel] * tiling.products() / tiling.points();
  work.add_products(context, {tiling.tiles(), sums.pitch, ceil_divide(terms, slices), 1},
                    products * static_cast<double>(slices));
  work.moves += blocks * static_cast<double>(tiling.tiles() * (sums.pitch / context.lanes())) *
                tiling.transform_moves(tiling.tile_outputs());
  work.calls += tiling.calls(blocks, products);
  return work;
}

const Method& winograd_method() { return kWinograd; }

}  // namespace fastconv
