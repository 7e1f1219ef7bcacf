#include "planner/blocking.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

#include "algorithms/drivers/correlate.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {
namespace {

// Half the limit, since the guard needs the rest.
constexpr double kMostScratchBytes = kWorkspaceLimitBytes / 2.0 - (64 << 10);
// Where the search starts: no benchmark layer chooses a block this large.
constexpr Index kMostPixels = 1 << 14;
// A single channel has little work for each pixel, and gains 15% at 3x3 from blocks this large.
constexpr Index kMostPixelsOfOneChannel = 1 << 16;
// The search leaves a direction once its estimates are this much worse than the best.
constexpr double kHopeless = 1.25;
// The cost model was fitted on two cores, so it is trusted to leave threads without a task only
// for a clear gain, or in a call that is not much longer than waking them. Both are estimates.
constexpr double kIdlePenalty = 1.25;
constexpr double kWorthAllThreadsCycles = 30000;

class Search {
 public:
  Search(const Scenario& scenario, const Schedule& schedule, bool pixels_are_fixed)
      : scenario_(scenario),
        granule_(granule_of(scenario, schedule)),
        space_(task_space(scenario.correlation, schedule)),
        pixels_are_fixed_(pixels_are_fixed) {
    for (const Axis axis : kSpatialAxes) {
      space_[axis] = ceil_divide(space_[axis], schedule.lattice[axis]);
    }

    Schedule candidate = schedule;
    candidate.block[kGroup] = space_[kGroup];
    candidate.block[kChannel] = space_[kChannel];
    if (scenario.is_filter_gradient) {
      candidate.chunk[kChannel] = scenario.correlation.filter.size[kChannel];
    }
    do {
      const double cycles = try_pixel_blocks(with_filter_block(candidate));
      if (cycles > kHopeless * best_cycles_ && !leaves_threads_idle(best_)) break;
    } while (halve_channels(candidate) || (narrow_granule() && halve_channels(candidate)));
  }

  // The chunks are small enough that the smallest blocks always fit.
  const Estimate& best() const {
    if (best_.tasks == 0) throw std::logic_error("no block of this problem fits the workspace");
    return best_;
  }

 private:
  bool leaves_threads_idle(const Estimate& estimate) const {
    return estimate.tasks < scenario_.machine.threads && estimate.cycles > kWorthAllThreadsCycles;
  }

  // A register tile is up to four vectors wide, so whole tiles of channels may be too few to go
  // round. Blocks then shrink to single vectors, which are slower but keep all threads busy.
  bool narrow_granule() {
    const Index lanes = scenario_.lanes();
    if (granule_[kChannel] <= lanes || !leaves_threads_idle(best_)) return false;
    granule_[kChannel] = lanes;
    return true;
  }

  bool halve(Index& block, Index size, Index granule) const {
    if (block <= granule) return false;
    block = even_block(size, round_up(ceil_divide(block, 2), granule), granule);
    return true;
  }

  // Groups are split first, since that repeats no work. Then the larger of the input and output
  // channels is halved; only a filter gradient can split its inputs.
  bool halve_channels(Schedule& schedule) const {
    Index& outputs = schedule.block[kChannel];
    Index& inputs = schedule.chunk[kChannel];
    const auto halve_inputs = [&] {
      return scenario_.is_filter_gradient &&
             halve(inputs, scenario_.correlation.filter.size[kChannel],
                   schedule.method->gradient()->input_granule(granule_[kChannel]));
    };
    return halve(schedule.block[kGroup], space_[kGroup], granule_[kGroup]) ||
           (inputs >= outputs && halve_inputs()) ||
           halve(outputs, space_[kChannel], granule_[kChannel]) || halve_inputs();
  }

  Schedule with_filter_block(Schedule schedule) const {
    if (scenario_.is_filter_gradient) return schedule;
    const Index wanted = schedule.method->filter_block(scenario_, schedule);
    Index& outputs = schedule.block[kChannel];
    schedule.filter_block = even_block(outputs, wanted, granule_[kChannel]);
    outputs = round_up(outputs, schedule.filter_block);
    return schedule;
  }

  // Blocks are whole rows where they can be, since those are the longest stretches of memory.
  // Neighbouring blocks both copy the rows that a filter with height spans, so for such a filter
  // taller and narrower blocks are tried too.
  double try_pixel_blocks(Schedule schedule) {
    if (pixels_are_fixed_) return consider(schedule);
    const Index halo = schedule.chunk[kHeight] - 1;
    const Index tall =
        std::min(space_[kHeight], round_up(std::max<Index>(8, 2 * halo), granule_[kHeight]));
    double least = std::numeric_limits<double>::infinity();
    Extents previous{};
    const bool one_channel =
        scenario_.correlation.filter.elements() == scenario_.correlation.taps();
    Index pixels =
        std::min(product(space_, kPixelAxes), one_channel ? kMostPixelsOfOneChannel : kMostPixels);
    for (; pixels > 0; pixels = pixels * 3 / 4) {
      shape_block(schedule, pixels, granule_[kHeight]);
      if (std::exchange(previous, schedule.block) == schedule.block) continue;
      double cycles = consider(schedule);
      if (halo > 0 && schedule.block[kHeight] < tall) {
        shape_block(schedule, pixels, tall);
        cycles = std::min(cycles, consider(schedule));
      }
      if (cycles > kHopeless * least) break;
      least = std::min(least, cycles);
    }
    return least;
  }

  void shape_block(Schedule& schedule, Index pixels, Index least_rows) const {
    Extents& block = schedule.block;
    const Index rows = std::min(least_rows, space_[kHeight]);
    block[kWidth] = even_block(space_[kWidth], pixels / rows, granule_[kWidth]);
    Index room = std::max(rows, pixels / block[kWidth]);
    for (const Axis axis : {kHeight, kDepth, kBatch}) {
      block[axis] = even_block(space_[axis], room, granule_[axis]);
      room /= block[axis];
    }
    if (schedule.shard_size != 0) block[kBatch] = 1;
  }

  bool chains_are_short(const Schedule& schedule) const {
    if (!scenario_.is_filter_gradient) return true;
    const Index along = ceil_divide(schedule.block[kWidth], granule_[kWidth]);
    const Index across = schedule.block[kBatch] * schedule.block[kDepth] *
                         ceil_divide(schedule.block[kHeight], granule_[kHeight]);
    return schedule.method->gradient()->chain_length(along, across) <= kLongestChain;
  }

  double consider(Schedule schedule) {
    if (!chains_are_short(schedule)) return std::numeric_limits<double>::infinity();
    if (scenario_.is_filter_gradient && !pixels_are_fixed_) {
      schedule.splits = affordable_splits(scenario_, schedule);
    }
    const Estimate candidate = estimate(scenario_, schedule);
    if (candidate.scratch_bytes > kMostScratchBytes) return std::numeric_limits<double>::infinity();
    const double cycles = candidate.cycles * (leaves_threads_idle(candidate) ? kIdlePenalty : 1);
    if (cycles < best_cycles_) {
      best_ = candidate;
      best_cycles_ = cycles;
    }
    return cycles;
  }

  const Scenario& scenario_;
  Extents granule_;
  Extents space_;
  const bool pixels_are_fixed_;
  Estimate best_;
  double best_cycles_ = std::numeric_limits<double>::infinity();  // With any penalty.
};

}  // namespace

Estimate choose_blocks(const Scenario& scenario, const Schedule& schedule) {
  return Search(scenario, schedule, false).best();
}

Estimate adapt_blocks(const Scenario& scenario, const Schedule& schedule) {
  return Search(scenario, schedule, scenario.is_filter_gradient).best();
}

}  // namespace fastconv
