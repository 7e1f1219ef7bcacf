#include "sweep/running_box.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include "sweep/axes.hpp"
#include "sweep/sum_block.hpp"

namespace fastconv::sweep {
namespace {

// These were chosen by timing images and volumes of 16 and 64 MiB on a Zen 3. A task takes this
// many lines if they lie side by side in memory, and fewer if each is contiguous and must be
// transposed.
constexpr Index kAdjacentLines = 1024;
constexpr Index kTransposedLines = 16;
constexpr Index kFewestLines = 4;
constexpr double kBufferShareOfCache = 0.5;
// A step of a running sum costs as much as this many terms in float32.
constexpr double kTermsPerStep = 48;

// A buffer holds the rows that leave the window during one step, and then those that enter. In a
// short window most are the same rows.
Index gap_of(const Plan& plan, Index count) {
  return std::min(plan.axes[kSlices].reach + 1, count);
}

void lay_out(Plan& plan, Index lines) {
  ImageAxis& rows = plan.axes[kRows];
  ImageAxis& columns = plan.axes[kColumns];
  const Index lanes = lines < plan.lines().lanes ? 1 : plan.lines().lanes;
  // Rows that lie within the columns, such as colours, would share their cache lines among tasks.
  const bool rows_inside = std::abs(rows.output_stride) < std::abs(columns.output_stride);
  const Index most = lanes == 1 ? 1 : ceil_divide(lines, rows_inside ? rows.size : 1);
  columns.block = std::min(
      columns.size, round_up(ceil_divide(columns.size, ceil_divide(columns.size, most)), lanes));
  rows.block =
      rows_inside && lanes > 1 ? rows.size : std::clamp<Index>(lines / columns.block, 1, rows.size);
  plan.row_stride = columns.block == 1 ? 1 : round_up(columns.block, lanes);
  if (rows.block == 1 && plan.row_stride > kTransposedLines) {
    plan.row_stride = in_odd_lines(plan.row_stride, sizeof(double));
  }
  plan.slice_stride = rows.block * plan.row_stride;
  plan.tasks = ceil_divide(rows.size, rows.block) * ceil_divide(columns.size, columns.block);
  for (const ImageAxis& axis : plan.batch) plan.tasks *= axis.size;
}

class RunningTask {
 public:
  RunningTask(const Call& call, const Plan& plan, Team& team, Index number)
      : call_(call),
        plan_(plan),
        team_(team),
        box_(call.filters[0].spans[0]),
        block_(call, plan, number) {}

  void run() {
    double* const buffer = new_buffer(scratch_);
    double* const state = new_state(scratch_);
    add_up({-box_.before, box_.length}, sums(buffer, state, call_.corrects));
    for (Index first = 0; first < plan_.axes[kSlices].size; first += plan_.step) {
      const Range results{first, std::min(plan_.step, plan_.axes[kSlices].size - first)};
      bool is_spoiled = false;
      const RunningSums step = load_windows(results, sums(buffer, state, call_.corrects));
      for_each_row(
          step, [&](const RunningSums& row) { is_spoiled |= plan_.kernels->running_means(row); });
      if (is_spoiled && call_.corrects) mend(results, buffer);
      block_.store(region_of(results), reinterpret_cast<const std::byte*>(buffer));
      team_.checkpoint();
    }
  }

 private:
  double* new_buffer(Scratch& scratch) const {
    const Index count = (plan_.step + gap_of(plan_, plan_.step)) * plan_.slice_stride;
    double* const buffer = scratch.array<double>(count);
    // Whatever idle lanes held before might be slow to add, or look spoiled.
    if (width() != block_.region()[kColumns].count) std::fill_n(buffer, count, 0);
    return buffer;
  }

  double* new_state(Scratch& scratch) const {
    double* const state = scratch.array<double>(kRunningRows * plan_.slice_stride);
    std::fill_n(state, kFloor * plan_.slice_stride, 0);
    std::fill_n(state + kFloor * plan_.slice_stride, plan_.slice_stride,
                std::numeric_limits<double>::infinity());
    return state;
  }

  Index width() const {
    return plan_.row_stride == 1 ? 1
                                 : round_up(block_.region()[kColumns].count, plan_.lines().lanes);
  }

  RunningSums sums(double* buffer, double* state, bool corrects) const {
    return {.width = width(),
            .inputs = buffer,
            .stride = plan_.slice_stride,
            .size = static_cast<double>(box_.length),
            .state = state,
            .may_spoil = corrects,
            .keeps_flat = corrects && !is_floating(call_.output.type)};
  }

  template <typename Visit>
  void for_each_row(RunningSums sums, const Visit& visit) const {
    for (Index row = 0; row < block_.region()[kRows].count; ++row) {
      visit(sums);
      sums.inputs += plan_.row_stride;
      sums.state += plan_.row_stride;
    }
  }

  Region region_of(const Range& positions) const {
    return {positions, block_.region()[kRows], block_.region()[kColumns]};
  }

  void load(const Range& positions, double* buffer) const {
    block_.load(region_of(positions), reinterpret_cast<std::byte*>(buffer));
    block_.pad(call_.filters[0], region_of(positions), reinterpret_cast<std::byte*>(buffer));
  }

  // Loads the inputs that leave and enter the windows of some results.
  RunningSums load_windows(const Range& results, RunningSums sums) const {
    sums.count = results.count;
    sums.gap = gap_of(plan_, results.count);
    const Index first = results.first - box_.before;
    if (sums.gap == box_.length) {
      load({first, sums.count + sums.gap}, sums.inputs);
    } else {
      load({first, sums.count}, sums.inputs);
      load({first + box_.length, sums.count}, sums.inputs + sums.gap * sums.stride);
    }
    return sums;
  }

  void add_up(const Range& positions, RunningSums sums) const {
    for (Index done = 0; done < positions.count; done += plan_.step) {
      sums.count = std::min(plan_.step, positions.count - done);
      load({positions.first + done, sums.count}, sums.inputs);
      for_each_row(sums, plan_.kernels->start_running);
      team_.checkpoint();
    }
  }

  void mend(const Range& results, double* means) const {
    Scratch scratch;
    double* const buffer = new_buffer(scratch);
    const RunningSums local = sums(buffer, new_state(scratch), false);
    const Index gap = gap_of(plan_, results.count);
    add_up({results.first - box_.before + gap, box_.length - gap}, local);
    for_each_row(load_windows(results, local), [&](const RunningSums& row) {
      plan_.kernels->mend_means(row, means + (row.inputs - buffer));
    });
  }

  const Call& call_;
  const Plan& plan_;
  Team& team_;
  const Span& box_;
  SumBlock block_;
  Scratch scratch_;
};

}  // namespace

std::optional<Plan> plan_running_box(Plan plan, std::vector<ImageAxis> axes,
                                     const Machine& machine) {
  double steps = 1;
  for (const ImageAxis& axis : axes) steps *= static_cast<double>(axis.size + axis.reach);
  plan.threads = threads_for(steps * kTermsPerStep, machine.threads);
  assign_roles_across_lines(plan, std::move(axes));
  ImageAxis& slices = plan.axes[kSlices];
  slices.block = slices.size;

  const auto budget =
      static_cast<Index>(kBufferShareOfCache * machine.caches.level2) / Index{sizeof(double)};
  const bool adjacent =
      std::abs(plan.axes[kColumns].output_stride) < std::abs(slices.output_stride);
  // Gathering a few lines into the lanes takes longer than running along each alone.
  const bool are_few = plan.axes[kColumns].size < std::min(kFewestLines, plan.lines().lanes);
  // In place, a whole line is read before any of it is written.
  const Index whole = slices.size + gap_of(plan, slices.size);
  Index lines = std::clamp(budget / whole, kTransposedLines, kAdjacentLines);
  if (adjacent && !plan.in_place) lines = kAdjacentLines;
  if (are_few && !adjacent) lines = 1;
  lay_out(plan, lines);
  plan.step = plan.in_place ? slices.size
                            : std::clamp<Index>(budget / 2 / plan.slice_stride, 1, slices.size);
  // Mending takes a second buffer.
  const auto fits = [&] {
    const Index rows = plan.step + gap_of(plan, plan.step) + kRunningRows;
    return 2.0 * sizeof(double) * rows * plan.slice_stride <= kLargestWindowBytes;
  };
  // Fewer lines change no bit.
  const auto starves_threads = [&] {
    return plan.tasks < plan.threads && lines > plan.lines().lanes;
  };
  while (!fits() || starves_threads()) {
    if (lines == 1) return std::nullopt;
    lay_out(plan, lines /= 2);
  }
  return plan;
}

void run_running_box(const Call& call, const Plan& plan, Team& team) {
  team.for_each(plan.tasks, [&](Index number) { RunningTask(call, plan, team, number).run(); });
}

}  // namespace fastconv::sweep
