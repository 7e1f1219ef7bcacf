// A strided view of six axes. Ranks, data formats and filter formats differ only in strides.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/types.hpp"

namespace fastconv {

// Images are (batch, group, channel, depth, height, width). A filter has its output channels in
// place of the batch, and its input channels as the channel axis. Channels count within a group.
enum Axis : int { kBatch, kGroup, kChannel, kDepth, kHeight, kWidth, kFilterOutput = kBatch };

constexpr int kAxes = 6;
constexpr std::array<Axis, 3> kSpatialAxes = {kDepth, kHeight, kWidth};
// The axes that tell one pixel from another, and those that one sum runs over; outermost first.
constexpr std::array<Axis, 4> kPixelAxes = {kBatch, kDepth, kHeight, kWidth};
constexpr std::array<Axis, 4> kReductionAxes = {kChannel, kDepth, kHeight, kWidth};

using Extents = std::array<Index, kAxes>;

// An order of the axes in memory, outermost first.
using AxisOrder = std::array<Axis, kAxes>;
constexpr AxisOrder kInterleaved = {kBatch, kDepth, kHeight, kWidth, kGroup, kChannel};
constexpr AxisOrder kPlanar = {kBatch, kGroup, kChannel, kDepth, kHeight, kWidth};

constexpr Index element_bytes(DataType type) {
  constexpr std::array<Index, kDataTypes> kBytes = {4, 8, 4, 8, 2, 2};
  return kBytes[static_cast<int>(type)];
}

constexpr DataType accumulator_type(DataType type) {
  return static_cast<int>(type) < kAccumulatorTypes ? type : DataType::kFloat32;
}

constexpr bool is_integer(DataType type) {
  return type == DataType::kInt32 || type == DataType::kInt64;
}

// Rounds a count of elements up to an odd number of cache lines. Rows that lie so far apart spread
// over all the sets of a cache.
constexpr Index in_odd_lines(Index elements, Index bytes_per_element) {
  const Index line = kCacheLineBytes / bytes_per_element;
  return (ceil_divide(elements, line) | 1) * line;
}

template <std::size_t Count>
constexpr Index product(const Extents& extents, const std::array<Axis, Count>& axes) {
  Index result = 1;
  for (const Axis axis : axes) result *= extents[axis];
  return result;
}

struct Tensor {
  std::byte* memory = nullptr;
  // Slicing moves this and not the pointer, so a view without memory can be sliced while planning.
  Index origin = 0;
  DataType type = DataType::kFloat32;
  Extents size{};
  Extents stride{};
  // Each element's imaginary part follows its real part. The type and the strides are those of the
  // real parts. The drivers take complex tensors apart, so methods and kernels never see one.
  bool is_complex = false;

  Index components() const { return is_complex ? 2 : 1; }

  // The real parts, or with index 1 the imaginary ones.
  Tensor component(Index index) const {
    Tensor result = *this;
    result.origin += index;
    result.is_complex = false;
    return result;
  }

  std::byte* address(Index offset = 0) const {
    return memory + (origin + offset) * element_bytes(type);
  }

  Index elements() const { return product(size, kPlanar); }
  bool empty() const { return std::find(size.begin(), size.end(), 0) != size.end(); }
  bool contiguous_along(Axis axis) const { return size[axis] == 1 || stride[axis] == 1; }

  void narrow(Axis axis, const Range& range) {
    size[axis] = range.count;
    if (range.count > 0) origin += range.first * stride[axis];
    if (range.count > 1) stride[axis] *= range.step;
  }

  Tensor slice(Axis axis, const Range& range) const {
    Tensor result = *this;
    result.narrow(axis, range);
    return result;
  }

  void swap_axes(Axis first, Axis second) {
    std::swap(size[first], size[second]);
    std::swap(stride[first], stride[second]);
  }
};

}  // namespace fastconv
