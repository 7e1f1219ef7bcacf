// The search for the blocks that the cost model likes best.
#pragma once

#include "planner/cost.hpp"

namespace fastconv {

// A rough guess at the cycles of choose_blocks(), in a fiftieth of its time. It may be infinite.
double probe_blocks(const Scenario& scenario, const Schedule& schedule);

// Chooses all blocks for a schedule whose sums are already ordered.
Estimate choose_blocks(const Scenario& scenario, const Schedule& schedule);

// Chooses again, for this machine's threads, only the blocks that leave the bits alone.
Estimate adapt_blocks(const Scenario& scenario, const Schedule& schedule);

}  // namespace fastconv
