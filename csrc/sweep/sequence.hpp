// Filters that may not all share one sweep, as several sweeps in a row.
#pragma once

#include <functional>
#include <vector>

#include "runtime/team.hpp"
#include "sweep/plan.hpp"

namespace fastconv::sweep {

struct PlannedCall {
  Call call;
  Plan plan;
};
using Sequence = std::vector<PlannedCall>;

// As few sweeps as do the call's work, or none if one filter alone does not fit the workspace.
// Between sweeps the image waits in the output. Only where that cannot be is `allocate` asked for
// an image of the output's shape and type.
Sequence plan_sequence(const Call& call, const Machine& machine,
                       const std::function<Image()>& allocate);

// Returns whether combining met an infinity or the root of a negative number.
bool run(const Sequence& sequence, Team::InterruptCheck check);

}  // namespace fastconv::sweep
