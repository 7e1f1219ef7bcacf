// Plans and runs the filters that select a sample: ranks, minima and maxima.
#pragma once

#include <functional>
#include <vector>

#include "algorithms/context.hpp"
#include "selection/method.hpp"

namespace fastconv::selection {

struct Pass {
  Call call;
  Problem problem;
  const Method* method;
  double cycles;
  Selector selector;
};
using Passes = std::vector<Pass>;

// The extremes of a large box take one pass for each axis. Only then is `allocate` asked for an
// image like the output. Throws std::invalid_argument for a rank or a window that is out of range,
// or a named method that does not apply.
Passes plan_passes(Call call, const Machine& machine,
                   const std::function<sweep::Image()>& allocate);

// Returns whether a window may have held a NaN. The results of those that did are unspecified.
bool run(const Passes& passes, Team::InterruptCheck check);

}  // namespace fastconv::selection
