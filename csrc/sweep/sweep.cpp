#include "sweep/sweep.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <vector>

#include "runtime/workspace.hpp"
#include "sweep/stage.hpp"
#include "sweep/sum_block.hpp"

namespace fastconv::sweep {
namespace {

// The elements computed between two checks for Ctrl-C, each of which reads the clock.
constexpr Index kElementsPerCheck = 1 << 17;

// What all tasks share.
struct Sweep {
  const Call& call;
  const Plan& plan;
  Team& team;
  std::vector<Stage> stages;
  // Where each line starts. The slices go round the ring twice, so that no run of them wraps.
  std::vector<Index> slice_offsets;
  std::vector<Index> row_offsets;
  std::atomic<bool> remarkable;
};

// One block of results. Its inputs enter a ring a few slices at a time, by way of the filters
// before the pivot, and leave it for the image by way of the others.
class Task {
 public:
  Task(Sweep& sweep, Index number)
      : sweep_(sweep),
        plan_(sweep.plan),
        bytes_(bytes_of(plan_.precision.type)),
        block_(sweep.call, sweep.plan, number) {
    ring_ = new_buffer(plan_.ring);
    for (Index buffer = 0; buffer < plan_.spare_buffers; ++buffer) {
      spare_[buffer] = new_buffer(plan_.step);
    }
    box_scratch_ = scratch_.bytes(kBoxScratchRows * plan_.box_stride * bytes_);
  }

  void run() {
    const ImageAxis& slices = plan_.axes[kSlices];
    // The first slot is chosen so that, once the ring is full, no step wraps round its end.
    const Index start = plan_.ring - plan_.step - slices.reach;
    const Range& own = block_.region()[kSlices];
    const Index first = own.first;
    Index entered = 0;
    for (Index done = 0; done < own.count; done += plan_.step) {
      const Index count = std::min(plan_.step, own.count - done);
      while (entered < done + count + slices.reach) {
        const Index slot = (start + entered) % plan_.ring;
        const Index entering = std::min({plan_.entering, plan_.step - slot % plan_.step,
                                         done + count + slices.reach - entered});
        enter({first - slices.before + entered, entering}, block_.at(ring_, slot, 0, 0));
        entered += entering;
      }
      next_slice_ = first - slices.before + entered;
      leave({first + done, count}, (start + done) % plan_.ring);
    }
  }

 private:
  // Where a stage writes: a buffer, or the image itself.
  struct Destination {
    std::byte* memory;
    Index slice_stride;
    Index row_stride;
    Index width;
    bool is_image;
  };

  // A sliding sum reads up to a vector beyond each end of a line.
  std::byte* new_buffer(Index slices) {
    return scratch_.bytes(slices * plan_.slice_stride * bytes_ + 2 * kCacheLineBytes) +
           kCacheLineBytes;
  }

  // What filter number `index` fetches while it computes one row or slice of `region`. The last one
  // fetches the inputs that enter next, and the first the place of the results to come.
  UpcomingLines upcoming_lines(Index index, const Region& region, Index other) const {
    const bool is_last = index + 1 == std::ssize(sweep_.stages);
    if (!is_last && index > 0) return {};
    const ImageAxis& slices = plan_.axes[kSlices];
    const auto stride = is_last ? &ImageAxis::input_stride : &ImageAxis::output_stride;
    const Index lag = plan_.pivot > 0 ? slices.reach - slices.before : 0;
    const Range next{is_last ? next_slice_ : region[kSlices].first - lag, region[kSlices].count};
    const bool is_inside = next.first >= 0 && next.first + next.count <= slices.size;
    if (!is_inside || plan_.axes[kColumns].*stride != plan_.channels) return {};
    const Role line_axis = sweep_.stages[index].line_axis();
    Region upcoming = {next, region[kRows], region[kColumns]};
    upcoming[line_axis == kRows ? kSlices : kRows].first += other;
    const Index bytes = bytes_of((is_last ? sweep_.call.input : sweep_.call.output).type);
    const std::byte* start = is_last ? block_.input_at(upcoming) : block_.output_at(upcoming);
    return {reinterpret_cast<const char*>(start), plan_.axes[line_axis].*stride * bytes, bytes};
  }

  // What filter number `index` reads of some slices: the block, and the reach of those to come.
  Region region_before(Index index, const Range& slices) const {
    Region region = {slices, block_.region()[kRows], block_.region()[kColumns]};
    for (const Filter& filter : sweep_.call.filters.subspan(index)) {
      for (const Span& span : filter.spans) {
        const Role role = plan_.role_of(span);
        if (role == kSlices) continue;
        region[role] = {region[role].first - span.before, region[role].count + span.length - 1};
      }
    }
    return region;
  }

  // Padding that repeats the image is loaded with it, and still repeats it after filters along
  // other axes. Those would change a constant, so that is written just before its filter runs.
  void pad(Index index, const Range& slices, std::byte* buffer) const {
    block_.pad(sweep_.call.filters[index], region_before(index, slices), buffer);
  }

  Destination in_buffer(std::byte* buffer, const Region& region) const {
    return {buffer, plan_.slice_stride, plan_.row_stride,
            round_up(region[kColumns].count * plan_.channels, plan_.lines().lanes), false};
  }

  // Computes `region` with filter number `index`, from the slices of a buffer from `slot` on.
  void apply(Index index, const Region& region, const std::byte* source, Index slot,
             const Destination& to) {
    const Stage& stage = sweep_.stages[index];
    const Index* slices = sweep_.slice_offsets.data() + slot;
    const Index* rows = sweep_.row_offsets.data();
    const bool by_rows = stage.line_axis() == kRows;
    const Index count = region[stage.line_axis()].count;
    const Index line_stride = by_rows ? to.row_stride : to.slice_stride;
    const Index other_bytes = (by_rows ? to.slice_stride : to.row_stride) *
                              (to.is_image ? bytes_of(sweep_.call.output.type) : bytes_);
    for (Index other = 0; other < region[by_rows ? kSlices : kRows].count; ++other) {
      stage.run({count, to.width, source + (by_rows ? slices : rows)[other] * bytes_,
                 by_rows ? rows : slices, to.memory + other * other_bytes, line_stride,
                 upcoming_lines(index, region, other)},
                {box_scratch_, sweep_.team, to.is_image});
      unchecked_ += count * to.width;
      if (unchecked_ >= kElementsPerCheck) {
        unchecked_ = 0;
        sweep_.team.checkpoint();
      }
    }
  }

  void enter(const Range& slices, std::byte* place) {
    std::byte* buffer = plan_.pivot == 0 ? place : spare_[0];
    block_.load(region_before(0, slices), buffer);
    for (Index index = 0; index < plan_.pivot; ++index) {
      pad(index, slices, buffer);
      std::byte* next = index + 1 == plan_.pivot ? place : spare_[(index + 1) % 2];
      const Region region = region_before(index + 1, slices);
      apply(index, region, buffer, 0, in_buffer(next, region));
      buffer = next;
    }
    pad(plan_.pivot, slices, place);
  }

  void leave(const Range& slices, Index slot) {
    const Call& call = sweep_.call;
    const Index last = std::ssize(call.filters) - 1;
    const Region results = region_before(last + 1, slices);
    const Destination image{block_.output_at(results), plan_.axes[kSlices].output_stride,
                            plan_.axes[kRows].output_stride,
                            results[kColumns].count * plan_.channels, true};
    const bool direct = plan_.axes[kColumns].output_stride == plan_.channels &&
                        call.combine == Combine::kAssign && image.width >= plan_.lines().lanes &&
                        sweep_.stages[last].can_write_image();

    std::byte* buffer = ring_;
    for (Index index = plan_.pivot; index <= last; ++index, slot = 0) {
      if (index > plan_.pivot) pad(index, slices, buffer);
      if (index == last && direct) return apply(index, results, buffer, slot, image);
      std::byte* next = spare_[(index - plan_.pivot) % 2];
      const Region region = region_before(index + 1, slices);
      apply(index, region, buffer, slot, in_buffer(next, region));
      buffer = next;
    }
    if (block_.store(results, buffer)) sweep_.remarkable = true;
  }

  Sweep& sweep_;
  const Plan& plan_;
  Index bytes_;  // Of one sum.
  SumBlock block_;
  Scratch scratch_;
  std::byte* ring_;
  std::array<std::byte*, 2> spare_{};
  std::byte* box_scratch_;
  Index next_slice_ = 0;  // The first that has yet to enter the ring.
  Index unchecked_ = 0;
};

}  // namespace

bool run_sweep(const Call& call, const Plan& plan, Team& team) {
  Sweep sweep{call, plan, team};
  sweep.stages.reserve(call.filters.size());
  for (Index index = 0; index < std::ssize(call.filters); ++index) {
    sweep.stages.emplace_back(call, plan, index);
  }
  sweep.slice_offsets.resize(2 * plan.ring);
  for (Index slot = 0; slot < plan.ring; ++slot) {
    sweep.slice_offsets[slot] = sweep.slice_offsets[slot + plan.ring] = slot * plan.slice_stride;
  }
  sweep.row_offsets.resize(plan.axes[kRows].block + plan.axes[kRows].reach);
  for (Index row = 0; row < std::ssize(sweep.row_offsets); ++row) {
    sweep.row_offsets[row] = row * plan.row_stride;
  }
  team.for_each(plan.tasks, [&](Index number) { Task(sweep, number).run(); });
  return sweep.remarkable;
}

}  // namespace fastconv::sweep
