// The cost model: from the work that a schedule's tasks count to the cycles that the call takes.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

struct Estimate {
  Schedule schedule;
  double cycles = 0;
  Index tasks = 0;
  int threads = 1;
  double scratch_bytes = 0;  // Per thread.
};

// Also settles what follows from the blocks: whether to pack ahead, and to use threads at all.
Estimate estimate(const Scenario& scenario, const Schedule& schedule);

// The cycles of an estimate with all its choices kept. Fitting the prices needs this.
double cycles_of(Scenario scenario, const Estimate& chosen);

// As many splits of a filter gradient as cost next to nothing. They depend on the shape alone.
Index affordable_splits(const Scenario& scenario, Schedule schedule);

}  // namespace fastconv
