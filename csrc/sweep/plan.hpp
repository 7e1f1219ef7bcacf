// How one sweep cuts an image into blocks, and lays out their buffers. No side effects.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "algorithms/context.hpp"
#include "runtime/workspace.hpp"
#include "sweep/precision.hpp"

namespace fastconv::sweep {

// A window slides along its depth, a few slices at a time. Its rows lie in the vector lanes.
enum Role : int { kSlices, kRows, kColumns };

struct ImageAxis {
  Index size = 1;
  Index input_stride = 0;
  Index output_stride = 0;
  // Of the filter along this axis, if there is one.
  bool filtered = false;
  Index before = 0;
  Index reach = 0;  // The inputs that a block reads beyond its own number.
  PaddingMode mode = PaddingMode::kEdge;
  int number = -1;
  // The results of one task.
  Index block = 1;
};

struct Plan {
  Precision precision;
  const KernelTable* table;
  const SweepKernels* kernels;
  // A sweep in place never cuts a filtered axis, so that each task reads only what it writes.
  bool in_place = false;
  std::array<ImageAxis, kWindowAxes> axes;
  // The elements of one column: an innermost axis that no filter touches, such as RGB.
  Index channels = 1;
  // The remaining axes, which tasks take one index at a time.
  std::vector<ImageAxis> batch;

  // The filter that reads the ring of slices. Those before it run as slices enter the ring.
  Index pivot = 0;
  Index step = 1;      // The slices that are computed together.
  Index entering = 1;  // The slices that enter the ring together.
  Index ring = 1;      // The slices that the ring holds, a multiple of the step.
  Index spare_buffers = 1;
  Index row_stride = 0;
  Index slice_stride = 0;
  Index box_stride = 0;  // Of the scratch rows for a box along the columns, or 0.

  int threads = 1;
  Index tasks = 1;

  const LineKernels& lines() const {
    return precision.type == Element::kFloat32 ? kernels->float32 : kernels->float64;
  }
  Role role_of(const Span& span) const {
    return span.axis == axes[kSlices].number ? kSlices
                                             : (span.axis == axes[kRows].number ? kRows : kColumns);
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
