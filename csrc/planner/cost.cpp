#include "planner/cost.hpp"

#include <bit>
#include <cmath>

#include "algorithms/correlate.hpp"
#include "algorithms/filter_gradient.hpp"

namespace fastconv {
namespace {

// Prices in cycles, rounded from bench/native and profiles on Zen 3. Only their ratios matter.
constexpr double kMultiply = 0.52;
constexpr double kMove = 1;
constexpr double kTile = 20;
constexpr double kCall = 100;
constexpr std::array<double, kCopyPatterns> kCopiedElement = {0.15, 0.35, 0.9};
// Memory beyond L2, of which most is fetched while other work goes on, and the restart of the
// hardware prefetcher at each new stretch.
constexpr double kStreamedByte = 1.0 / 32;
constexpr double kBurst = 20;
// Writing a packed filter where other cores will read it.
constexpr double kSharedByte = 1.0 / 12;
// Reading a filter that was packed in an earlier call. The other layers of a network have pushed
// it out to memory, and only half of the wait is hidden.
constexpr double kColdByte = 1.0 / 8;
// Slicing a problem for a task, and handing tasks to workers that are still spinning.
constexpr double kTask = 500;
constexpr double kParallelSection = 10000;

// From sweeps of block sizes over the benchmark's layers: the slowdown for each doubling of the
// hot data beyond the share of L2 that it can count on.
constexpr double kUsableCache = 0.6;
constexpr double kSlowdownPerDoubling = 0.02;

double cycles_of(const Work& work) {
  double cycles = work.multiplies * kMultiply + work.moves * kMove + work.tiles * kTile +
                  work.calls * kCall + work.streamed_bytes * kStreamedByte + work.bursts * kBurst;
  for (int pattern = 0; pattern < kCopyPatterns; ++pattern) {
    cycles += work.copied[pattern] * kCopiedElement[pattern];
  }
  return cycles;
}

double cache_slowdown(const Subject& subject, double hot_bytes) {
  const double room = kUsableCache * static_cast<double>(subject.machine.caches.level2);
  return hot_bytes <= room ? 1 : 1 + kSlowdownPerDoubling * std::log2(hot_bytes / room);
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

// The time until the last task ends. Cores do not run in step, so part of a task is lost even
// when they divide evenly: a twelfth, a fifth and a third were timed. On one thread, the same term
// keeps tasks short enough to interrupt.
double elapsed(const Tasks& tasks, int threads) {
  if (threads == 1 || tasks.count == 1) return tasks.total_cycles + tasks.longest_cycles / 64;
  const auto rounds = static_cast<double>(ceil_divide(tasks.count, threads));
  const double even = tasks.total_cycles / static_cast<double>(tasks.count) * rounds;
  return std::max(even, tasks.longest_cycles) + tasks.longest_cycles / 5 + kParallelSection;
}

void keep_if_faster(Estimate& best, const Estimate& other) {
  if (best.tasks == 0 || other.cycles < best.cycles) best = other;
}

Estimate estimate_correlation(const Subject& subject, Schedule schedule) {
  const Extents space = task_space(subject.correlation, schedule);
  const Extents granule = subject.granule(schedule);
  const TaskWork task = correlation_work(subject.context(schedule), subject.correlation);
  const Index count = BlockGrid(space, schedule.block, schedule.lattice).count();
  const double shares = whole_blocks(space, schedule, granule, std::array{kGroup, kChannel});
  const double blocks = shares * whole_blocks(space, schedule, granule, kPixelAxes);
  const double computing = cycles_of(task.computing) + kTask;
  const double packing = cycles_of(task.packing);
  const Index slots =
      std::max<Index>(1, std::llround(shares * task.packed_bytes / task.block_bytes));

  Estimate best;
  for (const bool pack_ahead : {true, false}) {
    if (subject.filter_is_packed && !pack_ahead) break;
    schedule.pack_ahead = pack_ahead;
    const double hot_bytes = task.computing.hot_bytes + task.block_bytes;
    const bool stays_in_cache = cache_slowdown(subject, hot_bytes + task.packed_bytes) == 1;
    const double fetching = stays_in_cache ? 0 : task.packed_bytes * kStreamedByte;
    const double each =
        (computing + (pack_ahead ? fetching : packing)) * cache_slowdown(subject, hot_bytes);
    const double scratch = task.computing.scratch_bytes + task.packing.scratch_bytes;
    for (const int threads : {1, subject.machine.threads}) {
      double cycles = elapsed({count, each * blocks, each}, threads);
      if (pack_ahead && !subject.filter_is_packed) {
        const double total = shares * (packing + task.packed_bytes * kSharedByte);
        cycles += elapsed({slots, total, total / static_cast<double>(slots)}, threads);
      } else if (pack_ahead) {
        cycles += shares * task.packed_bytes * kColdByte / threads;
      }
      keep_if_faster(best, {schedule, cycles, count, threads, scratch});
    }
  }
  return best;
}

struct GradientCycles {
  double boxes;  // Of one block, over all pixels.
  double per_task;
  double per_block;
  double blocks;
  double scratch_bytes;
};

GradientCycles gradient_cycles(const Subject& subject, const Schedule& schedule) {
  const Correlation& correlation = subject.correlation;
  const GradientWork work = filter_gradient_work(subject.context(schedule), correlation);
  const Extents granule = subject.granule(schedule);
  const double per_box =
      (cycles_of(work.per_box) + kTask) * cache_slowdown(subject, work.per_box.hot_bytes);
  double blocks =
      whole_blocks(correlation.output.size, schedule, granule, std::array{kGroup, kChannel});
  for (const Axis axis : kReductionAxes) {
    blocks *= static_cast<double>(correlation.filter.size[axis]) /
              static_cast<double>(schedule.chunk[axis]);
  }
  return {per_box * whole_blocks(correlation.output.size, schedule, granule, kPixelAxes),
          cycles_of(work.per_task) + kTask, cycles_of(work.per_block), blocks,
          work.per_box.scratch_bytes + work.per_task.scratch_bytes};
}

Estimate estimate_gradient(const Subject& subject, const Schedule& schedule) {
  const GradientCycles cycles = gradient_cycles(subject, schedule);
  const Index blocks = gradient_blocks(subject.correlation, schedule).count();
  const Index boxes = gradient_boxes(subject.correlation, schedule).count();
  const auto splits = static_cast<double>(schedule.splits);
  const double mean =
      cycles.boxes / splits + cycles.per_task + (splits == 1 ? cycles.per_block : 0);
  const double longest =
      mean * static_cast<double>(round_up(boxes, schedule.splits)) / static_cast<double>(boxes);
  const Tasks summing{blocks * schedule.splits, mean * splits * cycles.blocks, longest};
  const Tasks storing{blocks, cycles.per_block * cycles.blocks, cycles.per_block};

  Estimate best;
  for (const int threads : {1, subject.machine.threads}) {
    const double total = elapsed(summing, threads) + (splits > 1 ? elapsed(storing, threads) : 0);
    keep_if_faster(best, {schedule, total, summing.count, threads, cycles.scratch_bytes});
  }
  return best;
}

}  // namespace

Estimate estimate(const Subject& subject, const Schedule& schedule) {
  Estimate result = subject.is_filter_gradient ? estimate_gradient(subject, schedule)
                                               : estimate_correlation(subject, schedule);
  result.threads = static_cast<int>(std::min<Index>(result.threads, result.tasks));
  return result;
}

Index affordable_splits(const Subject& subject, Schedule schedule) {
  // Enough tasks for a large machine, at a cost that two cores do not notice.
  constexpr Index kMostSplits = 64;
  constexpr double kAffordableShare = 0.02;
  schedule.splits = 2;
  const GradientCycles cycles = gradient_cycles(subject, schedule);
  const Index boxes = gradient_boxes(subject.correlation, schedule).count();
  const double affordable = std::min(kAffordableShare * cycles.boxes / cycles.per_task,
                                     static_cast<double>(std::min(boxes, kMostSplits)));
  return static_cast<Index>(std::bit_floor(static_cast<unsigned>(std::max(affordable, 1.0))));
}

}  // namespace fastconv
