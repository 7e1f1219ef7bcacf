// How one sweep cuts an image into blocks, and lays out their buffers. No side effects.
#pragma once

#include <optional>

#include "algorithms/context.hpp"
#include "runtime/workspace.hpp"
#include "sweep/axes.hpp"
#include "sweep/precision.hpp"

namespace fastconv::sweep {

struct Plan : Grid {
  Precision precision;
  const KernelTable* table;
  const SweepKernels* kernels;

  // The filter that reads the ring of slices. Those before it run as slices enter the ring.
  Index pivot = 0;
  Index step = 1;      // The slices that are computed together.
  Index entering = 1;  // The slices that enter the ring together.
  Index ring = 1;      // The slices that the ring holds, a multiple of the step.
  Index spare_buffers = 1;
  Index box_stride = 0;  // Of the scratch rows for a box along the columns, or 0.

  const LineKernels& lines() const {
    return precision.type == Element::kFloat32 ? kernels->float32 : kernels->float64;
  }
};

// The rest of the workspace covers the margins of the buffers, and the tables of lines.
constexpr double kLargestWindowBytes = kWorkspaceLimitBytes - (1 << 20);

// How many threads it pays to wake for work that equals this many terms in float32.
int threads_for(double terms, int most);

// Returns nothing if the filters cannot share a sweep or would waste work in one, or if a single
// filter's window does not fit the workspace.
std::optional<Plan> make_plan(const Call& call, const Machine& machine);

}  // namespace fastconv::sweep
