// Copies between tensors of any two layouts.
#pragma once

#include "core/tensor.hpp"
#include "kernels/kernels.hpp"

namespace fastconv {

// One axis of a copy.
struct Loop {
  Index size = 1;
  Index source_stride = 0;
  Index destination_stride = 0;
};

// The sizes must agree, and one of the two types must be the other's accumulator type. To copy two
// interleaved phases at once, give an extra axis that steps from the first to the second.
void copy(const KernelTable& table, const Tensor& destination, const Tensor& source,
          const Loop& extra = {});

// A view that repeats a single zero.
Tensor zeros(DataType type, const Extents& size);

enum class CopyPattern { kRows, kTransposed, kScattered };
constexpr int kCopyPatterns = 3;

// How copy() would go about it.
struct CopyShape {
  CopyPattern pattern;
  Index rows;
  double excess = 1;  // A ragged transposition copies some elements twice.
};
CopyShape copy_shape(const Tensor& destination, const Tensor& source, Index lanes);

}  // namespace fastconv
