// Adds values at padded positions onto the elements that those positions repeat. It is the adjoint
// of copy_with_border().
#pragma once

#include "core/correlation.hpp"

namespace fastconv {

struct Fold {
  PaddingMode mode;
  Extents size;   // Of the whole input.
  Box target;     // The part of it that is added to. What lands elsewhere is dropped.
  Box positions;  // Of the values. Only the spatial axes count, here and in the target.

  // The shortest range within `padded` that holds all of its positions that land in the target.
  Range landing(Axis axis, const Range& padded) const;

  // Both have the accumulator's type. `sums` is the target, and `values` are used up.
  void add(const Tensor& sums, const Tensor& values, int axis_number = kDepth) const;
};

}  // namespace fastconv
