#include "planner/blocking.hpp"

#include <algorithm>
#include <cmath>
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
// The search stops going in a direction once an estimate is this much worse than the best, or after
// this many in a row without a gain. On random layers its plans are 0.5% slower than those of a
// full search.
constexpr double kHopeless = 1.25;
constexpr int kPixelPatience = 3;
constexpr int kChannelPatience = 2;
// The cost model was fitted on two cores, so it is not trusted on more. A plan may leave threads
// idle only if it predicts a clear gain, or if the call is about as short as waking them. Both
// limits are estimates.
constexpr double kIdlePenalty = 1.25;
constexpr double kWorthAllThreadsCycles = 30000;

class Search {
 public:
  Search(const Scenario& scenario, const Schedule& schedule)
      : scenario_(scenario),
        start_(schedule),
        granule_(granule_of(scenario, schedule)),
        space_(task_space(scenario.correlation, schedule)) {
    for (const Axis axis : kSpatialAxes) {
      space_[axis] = ceil_divide(space_[axis], schedule.lattice[axis]);
    }
    start_.block[kGroup] = space_[kGroup];
    start_.block[kChannel] = space_[kChannel];
    const Tensor& filter = scenario.correlation.filter;
    if (scenario.is_filter_gradient) start_.chunk[kChannel] = filter.size[kChannel];
    const bool one_channel = filter.elements() == scenario.correlation.taps();
    most_pixels_ =
        std::min(product(space_, kPixelAxes), one_channel ? kMostPixelsOfOneChannel : kMostPixels);
  }

  // The cycles of one block of an ordinary size, or infinity if none with so many channels fits.
  double probe() {
    const Index all_pixels = product(space_, kPixelAxes);
    Index pixels = std::min(ceil_divide(most_pixels_, 4), ceil_divide(all_pixels, 2));
    if (all_pixels <= kMostPixels / 4) pixels = ceil_divide(all_pixels, 2);
    Schedule schedule = start_;
    // Threads that shared out fewer pixels than channels would each prepare the whole filter.
    if (all_pixels < space_[kChannel] && halve_channels(schedule)) pixels = all_pixels;
    schedule = with_filter_block(schedule);
    for (; pixels > 0 && best_.tasks == 0; pixels /= 4) {
      shape_block(schedule, pixels, granule_[kHeight]);
      consider(schedule);
      // A filter gradient would rather give up channels than pixels, which takes a search.
      if (scenario_.is_filter_gradient) break;
    }
    return best_cycles_;
  }

  const Estimate& run(bool pixels_are_fixed) {
    pixels_are_fixed_ = pixels_are_fixed;
    Schedule candidate = start_;
    int misses = 0;
    do {
      const double cycles = try_pixel_blocks(with_filter_block(candidate));
      misses = cycles > best_cycles_ ? misses + 1 : 0;
      const bool gives_up = cycles > kHopeless * best_cycles_ || misses >= kChannelPatience;
      if (gives_up && !leaves_threads_idle(best_)) break;
    } while (halve_channels(candidate) || (narrow_granule() && halve_channels(candidate)));
    return best();
  }

 private:
  // The chunks are small enough that the smallest blocks always fit.
  const Estimate& best() const {
    if (best_.tasks == 0) throw std::logic_error("no block of this problem fits the workspace");
    return best_;
  }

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
    int misses = 0;
    // With fewer channels the best block has more pixels, but not many more. So the search starts
    // near the last best block.
    const Index start = best_.tasks == 0
                            ? most_pixels_
                            : std::min(most_pixels_, 6 * product(best_.schedule.block, kPixelAxes));
    for (Index pixels = start; pixels > 0; pixels = pixels * 3 / 4) {
      shape_block(schedule, pixels, granule_[kHeight]);
      if (std::exchange(previous, schedule.block) == schedule.block) continue;
      double cycles = consider(schedule);
      if (halo > 0 && schedule.block[kHeight] < tall) {
        shape_block(schedule, pixels, tall);
        cycles = std::min(cycles, consider(schedule));
      }
      misses = cycles > least ? misses + 1 : 0;
      if (cycles > kHopeless * least || misses >= kPixelPatience) break;
      // Blocks that are too large to be valid are passed over in longer steps.
      if (std::isinf(cycles) && pixels > 1) pixels = std::max<Index>(pixels * 3 / 4, 2);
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
    // A block with so many channels could never fit, and counting its bytes could overflow.
    constexpr Index kTooManyChannels = Index{1} << 32;
    if (schedule.block[kGroup] * schedule.block[kChannel] > kTooManyChannels ||
        !chains_are_short(schedule)) {
      return std::numeric_limits<double>::infinity();
    }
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
  Schedule start_;
  Extents granule_;
  Extents space_;
  Index most_pixels_;
  bool pixels_are_fixed_ = false;
  Estimate best_;
  double best_cycles_ = std::numeric_limits<double>::infinity();  // With any penalty.
};

}  // namespace

double probe_blocks(const Scenario& scenario, const Schedule& schedule) {
  return Search(scenario, schedule).probe();
}

Estimate choose_blocks(const Scenario& scenario, const Schedule& schedule) {
  return Search(scenario, schedule).run(false);
}

Estimate adapt_blocks(const Scenario& scenario, const Schedule& schedule) {
  return Search(scenario, schedule).run(scenario.is_filter_gradient);
}

}  // namespace fastconv
