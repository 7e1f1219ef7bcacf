// The driver that takes an image through several filters while each block of it is in the cache.
#pragma once

#include "runtime/team.hpp"
#include "sweep/plan.hpp"

namespace fastconv::sweep {

// Returns whether combining met an infinity or the root of a negative number.
bool run_sweep(const Call& call, const Plan& plan, Team& team);

}  // namespace fastconv::sweep
