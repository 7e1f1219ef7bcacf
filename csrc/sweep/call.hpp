// What a sweep is asked to do.
#pragma once

#include <span>

#include "sweep/filter.hpp"

namespace fastconv::sweep {

// The images have one shape and are not empty. They are the same image, or do not overlap. There
// is at least one filter, and the results of each are rounded to the output's type.
struct Call {
  Image input;
  std::span<const Filter> filters;
  Image output;
  Combine combine = Combine::kAssign;
  // Whether to correct two of SciPy's faults: smoothing then leaves a flat region of integers as it
  // is, and under a box a NaN or a huge input reaches only its own windows.
  bool corrects = false;
};

}  // namespace fastconv::sweep
