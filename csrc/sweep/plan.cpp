#include "sweep/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/workspace.hpp"
#include "sweep/axes.hpp"
#include "sweep/running_box.hpp"

namespace fastconv::sweep {
namespace {

// These sizes were chosen by timing images and volumes of 4 to 128 MiB on a Zen 5.
// Long rows let the hardware prefetch, and pay for a kernel's start.
constexpr Index kRowBytes = 8 << 10;
constexpr Index kShortestCutRowBytes = 1 << 10;
constexpr Index kSmallestSliceBytes = 2 << 10;
// The lines of two register tiles.
constexpr Index kStep = 8;
// A transposing copy takes this many neighbours from the input at a time, or a cache line of them.
constexpr Index kTransposedRun = 64;
constexpr Index kShortestTransposedRun = 16;
// The rest of L2 is for the image on its way in and out.
constexpr double kShareOfCache = 0.8;
// Loading and storing an element count as this many terms.
constexpr Index kTermsPerElement = 8;
constexpr Index kTasksPerThread = 4;

// Beyond this, separate sweeps were quicker on a Zen 3.
constexpr double kMostComputedPerResult = 3;
// Beyond this ratio of margin to block, a box would cost more the longer it is.
constexpr Index kMostBoxOverlap = 8;

void choose_step(Plan& plan, std::span<const Filter> filters) {
  const ImageAxis& slices = plan.axes[kSlices];
  const ImageAxis& rows = plan.axes[kRows];
  const bool transposes = is_transposed(plan, kSlices);
  plan.step = rows.filtered && !slices.filtered ? 1 : kStep;
  // Buffers of float64 are twice as large. On a Zen 3, half the step saved short filters 5%.
  if (plan.precision.type == Element::kFloat64 && !rows.filtered && slices.reach <= 2 * kStep) {
    plan.step = kStep / 2;
  }
  if (transposes) plan.step = rows.size > 1 ? kShortestTransposedRun : kTransposedRun;
  for (Index index = 0; index < std::ssize(filters); ++index) {
    for (const Span& span : filters[index].spans) {
      const Role role = plan.role_of(span);
      if (role == kSlices) plan.pivot = index;
      // A box works in whole blocks of its length, and has no tiles to fill.
      if (role == kSlices && filters[index].is_box()) {
        plan.step = round_up(transposes ? plan.step : kStep / 2, span.length);
      }
    }
  }
  plan.step = std::min(plan.step, slices.size);
  plan.entering = rows.filtered && !transposes ? 1 : plan.step;
  plan.ring = round_up(slices.reach, plan.step) + plan.step;
  plan.spare_buffers = std::min<Index>(std::ssize(filters), 2);
}

// Lays the buffers out for the present blocks, and returns the bytes that they take.
double lay_out(Plan& plan, std::span<const Filter> filters) {
  const bool box_along_columns = std::ranges::any_of(filters, [&](const Filter& filter) {
    return filter.is_box() && plan.role_of(filter.spans[0]) == kColumns;
  });
  const Index bytes = bytes_of(plan.precision.type);
  const auto spread = [&](Index count) { return in_odd_lines(count, bytes); };
  const auto window = [&](Role role) { return plan.axes[role].block + plan.axes[role].reach; };
  plan.row_stride = spread(window(kColumns) * plan.channels);
  plan.slice_stride = spread(window(kRows) * plan.row_stride);
  plan.box_stride = box_along_columns ? spread(plan.row_stride + kBoxSlack * plan.channels) : 0;
  const auto slices = static_cast<double>(plan.ring + plan.spare_buffers * plan.step);
  return (slices * plan.slice_stride + double{kBoxScratchRows} * plan.box_stride) * bytes;
}

double overlap(const ImageAxis& axis) { return 1 + static_cast<double>(axis.reach) / axis.block; }

// The bytes of the buffers that are in use. Filters before the pivot take margins off the slices.
double footprint(const Plan& plan, std::span<const Filter> filters) {
  const ImageAxis& rows = plan.axes[kRows];
  const ImageAxis& columns = plan.axes[kColumns];
  double window = overlap(rows) * overlap(columns);
  double blocks = plan.pivot > 0 ? window * plan.entering : 0;
  for (Index index = 0; index < std::ssize(filters); ++index) {
    if (index == plan.pivot) blocks += window * plan.ring;
    for (const Span& span : filters[index].spans) {
      if (plan.role_of(span) != kSlices) window /= overlap(plan.axes[plan.role_of(span)]);
    }
    blocks += window * (index < plan.pivot ? plan.entering : plan.step);
  }
  return blocks * rows.block * columns.block * plan.channels * bytes_of(plan.precision.type);
}

// Starts from long rows and whole slices, and halves them until the buffers fit L2 or the overlap
// of neighbouring windows would cost more than that gains. Returns false if nothing suits.
bool choose_blocks(Plan& plan, std::span<const Filter> filters, const CacheSizes& caches) {
  ImageAxis& rows = plan.axes[kRows];
  ImageAxis& columns = plan.axes[kColumns];
  const Index column_bytes = plan.channels * bytes_of(plan.precision.type);
  const Index granule = plan.channels < kShortestRow ? plan.lines().lanes : 1;
  const auto may_cut = [&](const ImageAxis& axis) { return !(plan.in_place && axis.filtered); };
  const auto cut = [&](ImageAxis& axis, Index most, Index multiple) {
    const Index even = ceil_divide(axis.size, ceil_divide(axis.size, std::max<Index>(most, 1)));
    axis.block = may_cut(axis) ? std::min(axis.size, round_up(even, multiple)) : axis.size;
  };
  const bool rows_transposed = is_transposed(plan, kRows);
  const Index row_bytes =
      rows_transposed || is_transposed(plan, kSlices) ? kShortestCutRowBytes : kRowBytes;
  cut(columns, std::max(row_bytes / column_bytes, 4 * columns.reach), granule);
  // Short rows are taken several at a time.
  const Index rows_wanted =
      rows_transposed ? kTransposedRun : kSmallestSliceBytes / (columns.block * column_bytes);
  cut(rows, rows.filtered ? rows.size : rows_wanted, 1);

  const auto shrink = [&](const auto& fits, Index fewest_rows, Index fewest_columns) {
    while (!fits()) {
      const bool can_cut_rows = may_cut(rows) && rows.block >= 2 * fewest_rows;
      const bool can_cut_columns = may_cut(columns) && columns.block >= 2 * fewest_columns;
      if (can_cut_rows && (!can_cut_columns || overlap(rows) <= overlap(columns))) {
        cut(rows, ceil_divide(rows.block, 2), 1);
      } else if (can_cut_columns) {
        cut(columns, ceil_divide(columns.block, 2), granule);
      } else {
        return false;
      }
    }
    return true;
  };
  const auto fits_cache = [&] { return footprint(plan, filters) <= kShareOfCache * caches.level2; };
  const Index fewest_columns =
      std::max({kShortestCutRowBytes / column_bytes, 2 * columns.reach, granule});
  const Index fewest_rows = std::max(2 * rows.reach, rows_transposed ? kShortestTransposedRun : 1);
  // A second trip through memory costs less than buffers that spill from L2.
  if (!shrink(fits_cache, fewest_rows, fewest_columns) && filters.size() > 1) return false;
  // Earlier filters also compute the margins of later ones, which dwarf a small image.
  ImageAxis slices = plan.axes[kSlices];
  slices.block = slices.size;
  const double computed = overlap(rows) * overlap(columns) * (plan.pivot > 0 ? overlap(slices) : 1);
  if (computed > kMostComputedPerResult && filters.size() > 1) return false;
  // A box costs as much on its margins as on its block, so the block may not become tiny.
  const auto least = [&](const ImageAxis& axis) {
    return filters[0].is_box() ? axis.reach / kMostBoxOverlap : 0;
  };
  const auto fits_workspace = [&] { return lay_out(plan, filters) <= kLargestWindowBytes; };
  return shrink(fits_workspace, std::max<Index>(least(rows), 1), std::max(least(columns), granule));
}

// Tasks begin on multiples of the step, so the order of a sum does not depend on their number.
void share_out(Plan& plan, std::span<const Filter> filters, int threads) {
  Index terms = kTermsPerElement;
  for (const Filter& filter : filters) terms += filter.is_box() ? kTermsPerElement : filter.terms();
  Index elements = plan.channels * plan.axes[kSlices].size;
  for (const Role role : {kRows, kColumns}) {
    elements *= plan.axes[role].size;
    plan.tasks *= ceil_divide(plan.axes[role].size, plan.axes[role].block);
  }
  for (const ImageAxis& axis : plan.batch) {
    elements *= axis.size;
    plan.tasks *= axis.size;
  }
  const double work = static_cast<double>(elements) * terms * bytes_of(plan.precision.type) / 4;
  plan.threads = threads_for(work, threads);

  // Each task fills its ring anew, so more tasks than threads are made only while that is cheap:
  // while it adds at most a sixteenth to the slices that are read.
  ImageAxis& slices = plan.axes[kSlices];
  const Index needed = ceil_divide(plan.threads, plan.tasks);
  const Index wanted = ceil_divide(plan.threads * kTasksPerThread, plan.tasks);
  const Index cheap = slices.size / (16 * slices.reach + 1) / needed * needed;
  const Index parts = plan.threads == 1 ? 1 : std::clamp(cheap, needed, wanted);
  slices.block = round_up(ceil_divide(slices.size, parts), plan.step);
  plan.tasks *= ceil_divide(slices.size, slices.block);
}

}  // namespace

int threads_for(double terms, int most) {
  // About 4 microseconds of work.
  constexpr double kTermsPerThread = 1 << 18;
  return static_cast<int>(std::clamp<double>(terms / kTermsPerThread, 1, most));
}

std::optional<Plan> make_plan(const Call& call, const Machine& machine) {
  const std::span<const Filter> filters = call.filters;
  const auto axes = merged_axes(call.input, filters, call.output);
  if (!axes) return std::nullopt;
  const bool in_place = call.input.memory == call.output.memory;
  if (std::ranges::count(filters, Kind::kRunningBox, &Filter::kind) > 0) {
    if (filters.size() > 1) return std::nullopt;
    return plan_running_box({{in_place}, {Element::kFloat64}, machine.table, machine.table->sweep},
                            *axes, machine);
  }
  for (const bool with_channels : {true, false}) {
    Plan plan{{in_place}, choose_precision(call), machine.table, machine.table->sweep};
    if (!assign_roles(plan, *axes, with_channels)) continue;
    choose_step(plan, filters);
    if (choose_blocks(plan, filters, machine.caches)) {
      share_out(plan, filters, machine.threads);
      return plan;
    }
    // Two sweeps with contiguous rows are better than one that gathers each channel.
    if (filters.size() > 1) break;
  }
  return std::nullopt;
}

}  // namespace fastconv::sweep
