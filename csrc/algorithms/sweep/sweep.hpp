// The driver that takes an image through several filters while each block of it is in the cache.
#pragma once

#include "algorithms/sweep/plan.hpp"
#include "runtime/team.hpp"

namespace fastconv::sweep {

void run(const Call& call, const Plan& plan, const KernelTable& table, Team::InterruptCheck check);

}  // namespace fastconv::sweep
