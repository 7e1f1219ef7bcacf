// Cuts a selection into blocks for one method, and estimates its time. No side effects.
#pragma once

#include <optional>

#include "algorithms/context.hpp"
#include "selection/method.hpp"

namespace fastconv::selection {

// Sets the part, and the grid's blocks, strides, tasks and threads. Returns the cycles of all
// threads together, or nothing if the method does not apply or the window does not fit.
std::optional<double> cut_into_blocks(Problem& problem, const Method& method,
                                      const Machine& machine);

}  // namespace fastconv::selection
