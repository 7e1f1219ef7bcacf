// The driver for the filter gradient. Its long sums are blocked three deep, by shape alone: a
// box of pixels in registers, a series of boxes in a task, and the tasks' splits at the end.
#pragma once

#include "algorithms/method.hpp"
#include "runtime/team.hpp"

namespace fastconv {

// The blocks of the filter and the boxes of pixels. A task is one block and one split of the boxes.
BlockGrid gradient_blocks(const Correlation& correlation, const Schedule& schedule);
BlockGrid gradient_boxes(const Correlation& correlation, const Schedule& schedule);

// Writes the correlation's filter.
void filter_gradient(Team& team, const Context& context, const Correlation& correlation);

struct GradientWork {
  Work per_box;
  Work per_task;
  Work per_block;
};
GradientWork filter_gradient_work(const Context& context, const Correlation& correlation);

}  // namespace fastconv
