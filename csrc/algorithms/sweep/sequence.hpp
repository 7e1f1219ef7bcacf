// Filters that cannot all share one sweep, as several sweeps in a row.
#pragma once

#include <functional>
#include <vector>

#include "algorithms/sweep/plan.hpp"

namespace fastconv::sweep {

struct PlannedCall {
  Call call;
  Plan plan;
};

// As few sweeps as do the call's work, or none if one filter alone does not fit the workspace.
// Between sweeps the image waits in the output. Only where that cannot be is `allocate` asked for
// an image of the output's shape and type.
std::vector<PlannedCall> plan_sequence(const Call& call, const Machine& machine,
                                       const std::function<Image()>& allocate);

}  // namespace fastconv::sweep
