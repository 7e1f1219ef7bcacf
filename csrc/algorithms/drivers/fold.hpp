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

  // The shortest range of `padded` that covers every position that repeats an element of the
  // target.
  Range landing(Axis axis, const Range& padded) const;

  // Adds `values` onto the elements of `sums` that they repeat, and overwrites `values`. Both have
  // the accumulator's type.
  void add(const Tensor& sums, const Tensor& values, int axis_number = kDepth) const;
};

}  // namespace fastconv
