#include "operation/border_gradient.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "algorithms/drivers/fold.hpp"

namespace fastconv {
namespace {

// A slab of a region, and a half type's box of sums, each hold at most so many bytes. Together they
// fit beside the scratch memory of a pass.
constexpr Index kMostBytes = 3 << 20;

// A dense layout in the order of axes that the tensor has, with its components side by side.
Layout sums_like(const Tensor& tensor, const Extents& size) {
  const bool planar = std::abs(tensor.stride[kWidth]) <= std::abs(tensor.stride[kChannel]) ||
                      tensor.size[kGroup] * tensor.size[kChannel] == 1;
  Layout layout = lay_out(accumulator_type(tensor.type), size, planar ? kPlanar : kInterleaved);
  layout.tensor.is_complex = tensor.is_complex;
  for (Index& stride : layout.tensor.stride) stride *= tensor.components();
  layout.elements *= tensor.components();
  return layout;
}

// The batch is cut before any other axis. A slab's other sizes then do not depend on the batch, and
// neither do the bits.
Extents slab_of(const Tensor& tensor, const Extents& size) {
  const Index bytes = element_bytes(accumulator_type(tensor.type)) * tensor.components();
  return block_of(size, kMostBytes / bytes, kInterleaved);
}

}  // namespace

std::vector<BorderGradient::Span> BorderGradient::spans_of(const Correlation& forward, Axis axis,
                                                           Side side) {
  const auto [stride, dilation, padding] = forward.sampling[axis];
  const Index size = forward.input.size[axis];
  const Index outputs = forward.output.size[axis];
  const Index taps = forward.filter.size[axis];
  if (side == Side::kInside) return {{{0, size}, {0, taps}, forward.sampling[axis]}};

  const Index last_start = (outputs - 1) * stride - padding;
  const Index reach = last_start + (taps - 1) * dilation + 1;
  const Index first = side == Side::kBefore ? -padding : std::max(size, -padding);
  const Index end = side == Side::kBefore ? std::min<Index>(reach, 0) : reach;
  if (first >= end) return {};
  const Index first_tap = std::max<Index>(0, ceil_divide(first - last_start, dilation));
  const Index end_tap = std::min(taps, ceil_divide(end + padding, dilation));
  const auto reached = static_cast<double>(outputs) * static_cast<double>(end_tap - first_tap);
  if (static_cast<double>(end - first) <= reached) {
    return {{{first, end - first},
             {first_tap, end_tap - first_tap},
             {stride, dilation, padding + first - first_tap * dilation}}};
  }

  // Under a huge stride or dilation few positions are read at all, so each tap lists its own.
  std::vector<Span> spans;
  for (Index tap = first_tap; tap < end_tap; ++tap) {
    const Index start = tap * dilation - padding;
    const Range read = positions_inside({start - first, outputs, stride}, end - first);
    if (read.count == 0) continue;
    spans.push_back(
        {{start + read.first * stride, read.count, stride}, {tap, 1}, {1, 1, read.first}});
  }
  return spans;
}

// The convolution whose input is just these spans. That input has its size, but no memory yet.
Correlation BorderGradient::convolution_on(Correlation forward, const Spans& spans) {
  forward.border = {};
  for (const Axis axis : kSpatialAxes) {
    forward.input.size[axis] = spans[axis].positions.count;
    forward.filter.narrow(axis, spans[axis].taps);
    forward.sampling[axis] = spans[axis].sampling;
  }
  return forward;
}

BorderGradient::BorderGradient(const Problem& problem, const Machine& machine, const Choice& choice)
    : table_(*machine.table), includes_inside_(problem.type() != problem.accumulator()) {
  constexpr Index kSides = 3;
  for (Index number = 0; number < kSides * kSides * kSides; ++number) {
    std::array<std::vector<Span>, kAxes> spans;
    Spans largest{};
    bool inside = true;
    bool empty = false;
    Index digits = number;
    for (const Axis axis : kSpatialAxes) {
      const auto side = static_cast<Side>(take_digit(digits, kSides));
      spans[axis] = spans_of(problem.forward, axis, side);
      inside = inside && side == Side::kInside;
      empty = empty || spans[axis].empty();
      for (const Span& span : spans[axis]) {
        if (span.positions.count > largest[axis].positions.count) largest[axis] = span;
      }
    }
    if (empty || (inside && !includes_inside_)) continue;

    Problem part{Pass::kBackpropInput, convolution_on(problem.forward, largest)};
    Tensor& input = part.forward.input;
    const Extents slab = slab_of(input, input.size);
    input = sums_like(problem.forward.input, input.size).tensor;
    Choice own = choice;
    own.keeps_plain_sum |= !inside;
    if (!inside && choice.algorithm != kAutoAlgorithm) {
      // A border is thin, which suits the direct sum unless the filter is long. Under a named
      // algorithm the choice must not depend on the batch, so it cannot go by the cost model.
      const bool is_long = part.forward.taps() > kLongestChain;
      own = {is_long && applies(part, machine, choice) ? choice.algorithm : kDirectAlgorithm};
    }
    regions_.push_back({std::move(spans), slab, PlannedPass(part, machine, own)});
  }
}

void BorderGradient::run(Team& team, const Correlation& forward) const {
  const Tensor& gradient = forward.input;
  if (!includes_inside_) {
    return add_regions(team, forward, {gradient, BlockGrid(gradient.size, gradient.size).box(0)});
  }
  const BlockGrid boxes(gradient.size, slab_of(gradient, gradient.size));
  for (Index index = 0; index < boxes.count(); ++index) {
    const Box box = boxes.box(index);
    const Tensor part = part_of(gradient, box);
    const Layout layout = sums_like(gradient, part.size);
    const SharedBuffer buffer(layout.bytes());
    std::memset(buffer.data(), 0, layout.bytes());
    add_regions(team, forward, {layout.at(buffer.data()), box});
    copy(table_, part, layout.at(buffer.data()));
  }
}

void BorderGradient::add_regions(Team& team, Correlation forward, const Target& target) const {
  Correlation backward = adjoint(forward);
  for (const Axis axis : {kBatch, kGroup, kChannel}) backward.narrow_output(axis, target.box[axis]);
  const Border border = forward.border;
  forward = adjoint(backward);
  forward.border = border;

  for (const Region& region : regions_) {
    for (const Span& depth : region.spans[kDepth]) {
      for (const Span& height : region.spans[kHeight]) {
        for (const Span& width : region.spans[kWidth]) {
          add_spans(team, region, forward, {{{}, {}, {}, depth, height, width}}, target);
        }
      }
    }
  }
}

void BorderGradient::add_spans(Team& team, const Region& region, const Correlation& forward,
                               Spans spans, const Target& target) const {
  Fold fold{forward.border.mode, forward.input.size, target.box};
  for (const Axis axis : kSpatialAxes) {
    Span& span = spans[axis];
    const Range wanted = fold.landing(axis, span.positions);
    if (wanted.count == 0) return;
    span.positions = {span.positions.first + wanted.first * span.positions.step, wanted.count,
                      span.positions.step};
    span.sampling.padding += wanted.first;
  }

  const Correlation whole = adjoint(convolution_on(forward, spans));
  const BlockGrid slabs(whole.output.size, region.slab);
  for (Index index = 0; index < slabs.count(); ++index) {
    team.checkpoint();
    const Box box = slabs.box(index);
    Correlation part = adjoint(whole.output_part(box));
    const Layout layout = sums_like(region.pass.problem().forward.input, part.input.size);
    const SharedBuffer buffer(layout.bytes());
    part.input = layout.at(buffer.data());
    region.pass.run(team, part);

    Tensor sums = target.sums;
    for (const Axis axis : {kBatch, kGroup, kChannel}) sums.narrow(axis, box[axis]);
    for (const Axis axis : kSpatialAxes) {
      const Range& all = spans[axis].positions;
      fold.positions[axis] = {all.first + box[axis].first * all.step, box[axis].count, all.step};
    }
    fold.add(sums, part.input);
  }
}

}  // namespace fastconv
