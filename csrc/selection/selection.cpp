#include "selection/selection.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "selection/blocks.hpp"

namespace fastconv::selection {
namespace {

using sweep::ImageAxis;

constexpr std::array kRankMethods = {&kNetworks,         &kBisection, &kHistograms,
                                     &kBisectedOrdinals, &kWalking,   &kBisectionInParts};

bool compares_doubles(const Call& call) {
  return call.input.type == Element::kFloat64 && call.rank <= 0;
}

const KeyKernels* kernels_for(const Call& call, const SelectionKernels& table) {
  if (compares_doubles(call)) return &table.doubles;
  return &table.by_key[std::countr_zero(static_cast<unsigned>(sweep::bytes_of(call.input.type)))];
}

Encoding encoding_of(const Call& call) {
  const Element type = call.input.type;
  Encoding encoding{.flip = call.rank == kGreatest ? -1 : 0, .is_binary = call.is_binary};
  if (type == Element::kFloat32) {
    encoding.infinity = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
  } else if (type == Element::kFloat64) {
    encoding.infinity = std::bit_cast<std::int64_t>(std::numeric_limits<double>::infinity());
    if (compares_doubles(call)) encoding.flip &= std::bit_cast<std::int64_t>(-0.0);
  } else if (sweep::is_unsigned(type)) {
    encoding.flip ^= static_cast<std::int64_t>(std::uint64_t{1} << (8 * sweep::bytes_of(type) - 1));
  }
  return encoding;
}

// With the call's sides in the place of the roles.
Footprint footprint_of(const Call& call) {
  Footprint footprint{.mask = call.mask};
  Index stride = 1;
  for (Index side = std::ssize(call.sides) - 1; side >= 0; --side) {
    footprint.size[side] = call.sides[side].span.length;
    footprint.stride[side] = stride;
    if (call.mask != nullptr) stride *= footprint.size[side];
  }
  return footprint;
}

// Drops the empty edges of a mask, and the mask itself if that leaves a whole box.
Footprint trimmed_footprint(Call& call) {
  Footprint footprint = footprint_of(call);
  if (call.mask == nullptr) return footprint;
  const Region bounds = footprint.bounds();
  for (Index side = 0; side < std::ssize(call.sides); ++side) {
    call.sides[side].span.length = bounds[side].count;
    call.sides[side].span.before -= bounds[side].first;
  }
  footprint = footprint.part(bounds);
  if (footprint.count() == footprint.volume()) call.mask = footprint.mask = nullptr;
  return footprint;
}

// Under any mode, a box that reaches twice an axis's length to one side has seen all that is there.
void shorten_box(Call& call) {
  for (Side& side : call.sides) {
    sweep::Span& span = side.span;
    const Index after = span.length - 1 - span.before;
    if (span.before < 0 || after < 0) continue;
    const Index enough = 2 * call.input.size[span.axis];
    span.before = std::min(span.before, enough);
    span.length = span.before + 1 + std::min(after, enough);
  }
}

// A method that takes one result at a time walks along the columns. Its steps change the fewest
// samples if the footprint is longest there.
void assign_roles_by_reach(sweep::Grid& grid, std::vector<ImageAxis> axes) {
  std::ranges::sort(axes, {}, [](const ImageAxis& axis) {
    return std::tuple(axis.filtered, axis.reach, -std::abs(axis.output_stride));
  });
  for (const Role role : {kColumns, kRows, kSlices}) {
    if (axes.empty()) break;
    grid.axes[role] = axes.back();
    axes.pop_back();
  }
  grid.batch.assign(axes.rbegin(), axes.rend());
}

Problem problem_of(const Call& call, const Footprint& by_side, bool has_results_in_lanes,
                   const Machine& machine) {
  std::vector<ImageAxis> axes = sweep::image_axes(call.input, call.output);
  for (const Side& side : call.sides) sweep::add_filter(axes, side.span, side.mode);
  sweep::merge_axes(axes);
  Problem problem{machine.table->selection,         kernels_for(call, *machine.table->selection),
                  sweep::bytes_of(call.input.type), encoding_of(call),
                  std::max<Index>(call.rank, 0),    {.mask = by_side.mask}};
  sweep::Grid& grid = problem.grid;
  if (!has_results_in_lanes) {
    assign_roles_by_reach(grid, std::move(axes));
  } else {
    // Many channels under one result could fill the workspace by themselves.
    constexpr Index kMostChannels = 128;
    if (!sweep::assign_roles(grid, axes, true) || grid.channels > kMostChannels) {
      sweep::assign_roles(grid = {}, std::move(axes), false);
    }
    // There is no ring of slices here, and it is rows that share work.
    if (!grid.axes[kRows].filtered) std::swap(grid.axes[kRows], grid.axes[kSlices]);
  }
  for (Index side = 0; side < std::ssize(call.sides); ++side) {
    const Role role = grid.role_of(call.sides[side].span);
    problem.footprint.size[role] = call.sides[side].span.length;
    problem.footprint.stride[role] = by_side.stride[side];
  }
  return problem;
}

Pass cheapest_pass(const Call& call, const Footprint& by_side, const Machine& machine) {
  std::optional<Pass> best;
  std::array<std::optional<Problem>, 2> problems;  // Without and with the results in the lanes.
  const auto weigh = [&](const Method* method) {
    if (!call.method.empty() && call.method != method->name) return;
    std::optional<Problem>& problem = problems[method->has_results_in_lanes ? 1 : 0];
    if (!problem) problem = problem_of(call, by_side, method->has_results_in_lanes, machine);
    const std::optional<double> cycles = cut_into_blocks(*problem, *method, machine);
    if (cycles && (!best || *cycles < best->cycles)) best = {call, *problem, method, *cycles};
  };
  if (call.rank <= 0) {
    weigh(&kExtremes);
  } else {
    std::ranges::for_each(kRankMethods, weigh);
  }
  if (!best) throw std::invalid_argument("that method does not apply to this window");
  return std::move(*best);
}

// The passes alternate between the output and another image, so that the last writes the output.
Passes axis_by_axis(const Call& call, const Machine& machine, const sweep::Image& between) {
  Passes passes;
  Call own = call;
  for (Index side = 0; side < std::ssize(call.sides); ++side) {
    own.sides = {call.sides[side]};
    own.output = (std::ssize(call.sides) - side) % 2 == 1 ? call.output : between;
    passes.push_back(cheapest_pass(own, {}, machine));
    own.input = own.output;
  }
  return passes;
}

Passes choose_passes(Call& call, const Machine& machine,
                     const std::function<sweep::Image()>& allocate) {
  const bool is_extreme = call.rank == 0 || call.rank == kGreatest;
  if (is_extreme && call.mask == nullptr) shorten_box(call);
  if (std::ssize(call.sides) > sweep::kWindowAxes) {
    if (is_extreme && call.mask == nullptr) return axis_by_axis(call, machine, allocate());
    throw std::invalid_argument("a footprint may extend along at most three axes");
  }
  const Footprint footprint = trimmed_footprint(call);
  if (!is_extreme) {
    double volume = 1;
    for (const Index size : footprint.size) volume *= static_cast<double>(size);
    if (volume > kLargestRankedWindow) {
      throw std::invalid_argument(
          "the window of a rank filter may have at most 2**31 - 1 elements");
    }
    if (call.rank < 0 || call.rank >= footprint.count())
      throw std::invalid_argument("the rank is out of range");
    if (call.rank == footprint.count() - 1) call.rank = kGreatest;
  }
  Passes passes;
  passes.push_back(cheapest_pass(call, footprint, machine));
  const Problem& problem = passes.front().problem;
  if (call.rank > 0 || call.mask != nullptr || call.sides.size() < 2) return passes;
  // A box's axes share a pass unless its margins would cost more than further trips to memory.
  constexpr double kMostSamplesPerResult = 2;
  double samples_per_result = 1;
  for (const ImageAxis& axis : problem.grid.axes) {
    samples_per_result *= 1 + static_cast<double>(axis.reach) / static_cast<double>(axis.block);
  }
  return samples_per_result > kMostSamplesPerResult ? axis_by_axis(call, machine, allocate())
                                                    : passes;
}

}  // namespace

Passes plan_passes(Call call, const Machine& machine,
                   const std::function<sweep::Image()>& allocate) {
  Passes passes = choose_passes(call, machine, allocate);
  for (Pass& pass : passes) pass.selector = pass.method->prepare(pass.problem);
  return passes;
}

bool run(const Passes& passes, Team::InterruptCheck check) {
  std::atomic<bool> has_met_nan = false;
  Team team(1, check);
  for (const Pass& pass : passes) {
    team.use_threads(pass.problem.grid.threads);
    team.for_each(pass.problem.grid.tasks, [&](Index number) {
      Task task(pass.call, pass.problem, team, number);
      pass.selector(task);
      if (task.has_met_nan()) has_met_nan = true;
    });
  }
  return has_met_nan;
}

}  // namespace fastconv::selection
