// A box whose sum runs along each whole line, as SciPy's does. The lines are the slices' axis, so
// no task cuts them, and the lanes hold different lines. The buffers do not grow with the box.
#pragma once

#include <optional>
#include <vector>

#include "runtime/team.hpp"
#include "sweep/plan.hpp"

namespace fastconv::sweep {

// Completes a plan that has its kernels. Returns nothing if it is in place and a line is too long.
std::optional<Plan> plan_running_box(Plan plan, std::vector<ImageAxis> axes,
                                     const Machine& machine);

void run_running_box(const Call& call, const Plan& plan, Team& team);

}  // namespace fastconv::sweep
