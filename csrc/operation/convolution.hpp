// A convolution as callers describe it, and the step from their arrays' axes to the core's six.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/problem.hpp"

namespace fastconv {

// An array in the caller's order of axes.
struct ArrayView {
  std::byte* memory;
  DataType type;
  std::span<const Index> shape;
  std::span<const Index> strides;  // In elements of `type`, so in parts if the array is complex.
};

enum class Role { kInput, kFilter, kOutput };

struct Convolution {
  Pass pass = Pass::kForward;
  DataType type = DataType::kFloat32;
  Index batch = 1;
  Index groups = 1;
  Index input_channels = 1;  // Per group, like the next.
  Index output_channels = 1;
  // One to three entries each.
  std::vector<Index> input_size;
  std::vector<Index> output_size;
  std::vector<Index> kernel_size;
  std::vector<Index> stride;
  std::vector<Index> dilation;
  std::vector<Index> padding_before;
  bool channels_last = true;
  // Where a filter array has its output channels, its input channels and each spatial axis.
  std::vector<Index> filter_axes;
  Activation activation = Activation::kNone;
  bool filter_is_packed = false;
  std::array<bool, 3> is_complex{};  // By role. `type` is then that of the parts.
  PaddingMode padding_mode = PaddingMode::kConstant;
  std::string padding_value;  // The bytes of Border::value, or as many of them as are not zero.

  // The problem for C-contiguous arrays. Throws std::invalid_argument.
  Problem problem() const;

  // Throws std::invalid_argument unless the array has the shape that its role calls for.
  Tensor tensor(Role role, const ArrayView& array) const;

  std::vector<Index> shape(Role role) const;

 private:
  Extents extents(Role role) const;
  // The array's axis for each of the core's, or -1. Groups share that of the channels they divide.
  std::array<Index, kAxes> array_axes(Role role) const;
};

}  // namespace fastconv
