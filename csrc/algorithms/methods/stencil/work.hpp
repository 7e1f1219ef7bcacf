// What the stencil kernels do for a plain part, counted for the planner.
#pragma once

#include "algorithms/cost/work.hpp"

namespace fastconv {

Work stencil_work(const Context& context, const Correlation& part, bool is_gradient);

}  // namespace fastconv
