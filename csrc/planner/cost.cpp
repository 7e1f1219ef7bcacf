#include "planner/cost.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>

#include "algorithms/drivers/correlate.hpp"
#include "algorithms/drivers/filter_gradient.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {
namespace {

// A single thread never waits for another. It is still charged a little for long tasks, so that
// Ctrl-C is seen soon.
constexpr double kLostShareOnOneThread = 0.12;
// The share of the wait for a filter that packing does not hide. Fits on Zen 3 and Zen 5 agree on
// it.
constexpr double kFetchedShareWhenPacking = 0.1;
// The cycles in which Linux maps and clears a byte of fresh memory, on a Zen 3.
constexpr double kFreshByte = 0.5;

double cycles_of(const Prices& prices, const Work& work) {
  double cycles = work.multiplies * prices.multiply + work.moves * prices.move +
                  work.tiles * prices.tile + work.calls * prices.call +
                  work.streamed_bytes * prices.streamed_byte + work.bursts * prices.burst;
  for (int pattern = 0; pattern < kCopyPatterns; ++pattern) {
    cycles += work.copied[pattern] * prices.copied_element[pattern];
  }
  return cycles;
}

double cache_slowdown(const Scenario& scenario, double hot_bytes) {
  const Prices& prices = *scenario.machine.prices;
  const double room = prices.usable_cache * static_cast<double>(scenario.machine.caches.level2);
  return hot_bytes <= room ? 1 : 1 + prices.slowdown_per_doubling * std::log2(hot_bytes / room);
}

// How many whole blocks the work on the given axes amounts to; ragged ones count in part.
template <std::size_t Count>
double whole_blocks(const Extents& size, const Schedule& schedule, const Extents& granule,
                    const std::array<Axis, Count>& axes) {
  double blocks = 1;
  for (const Axis axis : axes) {
    const Index residues = std::min(schedule.lattice[axis], size[axis]);
    const Index length = size[axis] / residues;
    const Index longer = size[axis] % residues;
    const Index block = std::min(schedule.block[axis], length + (longer > 0 ? 1 : 0));
    const Index unit = std::min(granule[axis], block);
    const Index units =
        longer * ceil_divide(length + 1, unit) + (residues - longer) * ceil_divide(length, unit);
    blocks *= static_cast<double>(units) / static_cast<double>(ceil_divide(block, unit));
  }
  return blocks;
}

struct Tasks {
  Index count;
  double total_cycles;
  double longest_cycles;
};

// The time until the last task ends.
double elapsed(const Prices& prices, const Tasks& tasks, int threads) {
  if (threads == 1 || tasks.count == 1) {
    return tasks.total_cycles + tasks.longest_cycles * kLostShareOnOneThread;
  }
  const auto rounds = static_cast<double>(ceil_divide(tasks.count, threads));
  const double even = tasks.total_cycles / static_cast<double>(tasks.count) * rounds;
  return std::max(even, tasks.longest_cycles) + tasks.longest_cycles * prices.lost_share_of_task +
         prices.parallel_section;
}

// Keeps the fastest of some estimates, or only the one that makes the same choices as `wanted`.
struct Selection {
  const Estimate* wanted = nullptr;
  Estimate best;

  void offer(Estimate other) {
    other.threads = static_cast<int>(std::min<Index>(other.threads, other.tasks));
    if (wanted != nullptr && (other.threads != wanted->threads ||
                              other.schedule.filter_source != wanted->schedule.filter_source)) {
      return;
    }
    if (best.tasks == 0 || other.cycles < best.cycles) best = other;
  }
};

void estimate_correlation(const Scenario& scenario, Schedule schedule, Selection& selection) {
  const Prices& prices = *scenario.machine.prices;
  const Extents space = task_space(scenario.correlation, schedule);
  const Extents granule = granule_of(scenario, schedule);
  const TaskWork task = correlation_work(scenario.context(schedule), scenario.correlation);
  const Index count = BlockGrid(space, schedule.block, schedule.lattice).count();
  const double shares = whole_blocks(space, schedule, granule, std::array{kGroup, kChannel});
  const double blocks = shares * whole_blocks(space, schedule, granule, kPixelAxes);
  const double computing = cycles_of(prices, task.computing) + prices.task;
  const double packing = cycles_of(prices, task.packing);
  // A method that reads the filter in place has blocks of no bytes.
  const Index slots = std::max<Index>(
      1, std::llround(shares * task.packed_bytes / std::max(task.block_bytes, 1.0)));

  for (const FilterSource source :
       {FilterSource::kPackedAhead, FilterSource::kPackedByTask, FilterSource::kInPlace}) {
    const bool pack_ahead = source == FilterSource::kPackedAhead;
    const bool in_place = source == FilterSource::kInPlace;
    if ((scenario.filter_is_packed && !pack_ahead) || (in_place && !task.unpacked_slowdown)) break;
    schedule.filter_source = source;
    const double hot_bytes = task.computing.hot_bytes + task.block_bytes;
    const bool stays_in_cache = cache_slowdown(scenario, hot_bytes + task.packed_bytes) == 1;
    // What it takes for a task's share of the filter to reach its kernels.
    double fetching = stays_in_cache ? 0 : task.packed_bytes * prices.fetched_byte;
    if (in_place) {
      fetching +=
          computing * (*task.unpacked_slowdown - 1) + task.packed_bytes * prices.unpacked_byte;
    } else if (!pack_ahead) {
      fetching = packing + fetching * kFetchedShareWhenPacking;
    }
    const double each = (computing + fetching) * cache_slowdown(scenario, hot_bytes);
    const double scratch = task.computing.scratch_bytes + task.packing.scratch_bytes;
    for (const int threads : {1, scenario.machine.threads}) {
      double cycles = elapsed(prices, {count, each * blocks, each}, threads);
      if (pack_ahead && !scenario.filter_is_packed) {
        const double bytes = shares * task.packed_bytes;
        const double per_byte =
            prices.shared_byte + (bytes > kLargestSharedOnStack ? kFreshByte : 0);
        const double total = shares * packing + bytes * per_byte;
        cycles += elapsed(prices, {slots, total, total / static_cast<double>(slots)}, threads);
      } else if (pack_ahead) {
        cycles += shares * task.packed_bytes * prices.cold_byte / threads;
      }
      selection.offer({schedule, cycles, count, threads, scratch});
    }
  }
}

struct GradientCycles {
  double boxes;  // Of one block, over all pixels.
  double per_task;
  double per_block;
  double blocks;
  double scratch_bytes;
};

GradientCycles gradient_cycles(const Scenario& scenario, const Schedule& schedule) {
  const Prices& prices = *scenario.machine.prices;
  const Correlation& correlation = scenario.correlation;
  const GradientWork work = filter_gradient_work(scenario.context(schedule), correlation);
  const Extents granule = granule_of(scenario, schedule);
  const double per_box = (cycles_of(prices, work.per_box) + prices.task) *
                         cache_slowdown(scenario, work.per_box.hot_bytes);
  double blocks =
      whole_blocks(correlation.output.size, schedule, granule, std::array{kGroup, kChannel});
  for (const Axis axis : kReductionAxes) {
    blocks *= static_cast<double>(correlation.filter.size[axis]) /
              static_cast<double>(schedule.chunk[axis]);
  }
  return {per_box * whole_blocks(correlation.output.size, schedule, granule, kPixelAxes),
          cycles_of(prices, work.per_task) + prices.task, cycles_of(prices, work.per_block), blocks,
          work.per_box.scratch_bytes + work.per_task.scratch_bytes};
}

void estimate_gradient(const Scenario& scenario, const Schedule& schedule, Selection& selection) {
  const Prices& prices = *scenario.machine.prices;
  const GradientCycles cycles = gradient_cycles(scenario, schedule);
  const Index blocks = gradient_blocks(scenario.correlation, schedule).count();
  const Index boxes = gradient_boxes(scenario.correlation, schedule).count();
  const auto splits = static_cast<double>(schedule.splits);
  const double mean =
      cycles.boxes / splits + cycles.per_task + (splits == 1 ? cycles.per_block : 0);
  const double longest =
      mean * static_cast<double>(round_up(boxes, schedule.splits)) / static_cast<double>(boxes);
  const Tasks summing{blocks * schedule.splits, mean * splits * cycles.blocks, longest};
  const Tasks storing{blocks, cycles.per_block * cycles.blocks, cycles.per_block};

  for (const int threads : {1, scenario.machine.threads}) {
    const double total =
        elapsed(prices, summing, threads) + (splits > 1 ? elapsed(prices, storing, threads) : 0);
    selection.offer({schedule, total, summing.count, threads, cycles.scratch_bytes});
  }
}

Estimate select(const Scenario& scenario, const Schedule& schedule, Selection selection) {
  scenario.is_filter_gradient ? estimate_gradient(scenario, schedule, selection)
                              : estimate_correlation(scenario, schedule, selection);
  return selection.best;
}

}  // namespace

Estimate estimate(const Scenario& scenario, const Schedule& schedule) {
  return select(scenario, schedule, {});
}

double cycles_of(Scenario scenario, const Estimate& chosen) {
  scenario.machine.threads = chosen.threads;
  return select(scenario, chosen.schedule, {&chosen}).cycles;
}

Index affordable_splits(const Scenario& scenario, Schedule schedule) {
  // Enough tasks for a large machine, at a cost that two cores do not notice.
  constexpr Index kMostSplits = 64;
  constexpr double kAffordableShare = 0.02;
  schedule.splits = 2;
  const GradientCycles cycles = gradient_cycles(scenario, schedule);
  const Index boxes = gradient_boxes(scenario.correlation, schedule).count();
  const double affordable = std::min(kAffordableShare * cycles.boxes / cycles.per_task,
                                     static_cast<double>(std::min(boxes, kMostSplits)));
  return static_cast<Index>(std::bit_floor(static_cast<unsigned>(std::max(affordable, 1.0))));
}

}  // namespace fastconv
