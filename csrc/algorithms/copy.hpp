// Copies between tensors of any two layouts.
#pragma once

#include "core/tensor.hpp"
#include "kernels/kernels.hpp"

namespace fastconv {

// The sizes must agree, and one of the two types must be the other's accumulator type.
void copy(const KernelTable& table, const Tensor& destination, const Tensor& source);

// A view that repeats a single zero.
Tensor zeros(DataType type, const Extents& size);

enum class CopyPattern { kRows, kTransposed, kScattered };
constexpr int kCopyPatterns = 3;

// How copy() would go about it.
struct CopyShape {
  CopyPattern pattern;
  Index rows;
};
CopyShape copy_shape(const Tensor& destination, const Tensor& source, Index lanes);

}  // namespace fastconv
