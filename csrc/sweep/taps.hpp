// A filter's taps, in the orders in which the kernels take them.
#pragma once

#include <span>
#include <vector>

#include "sweep/plan.hpp"

namespace fastconv::sweep {

// The taps that enter the sums, in SciPy's order, placed in the buffers of a plan. The two taps of
// a mirrored pair follow each other.
std::vector<Tap> ordered_taps(const Filter& filter, const Plan& plan, Role line_axis);

struct SharedTaps {
  std::vector<SharedTap> taps;
  std::vector<TapGroup> groups;
};

// Merges the ordered taps of a line with those of the next, and keeps the order of each.
SharedTaps shared_by_two_lines(std::span<const Tap> taps);

struct LineRuns {
  std::vector<LineRun> runs;
  std::vector<float> weights;
};

// Runs of up to `longest` taps, in which each lies `step` beyond the one before it.
LineRuns in_runs(std::vector<Tap> taps, const Place& step, Index longest);

}  // namespace fastconv::sweep
