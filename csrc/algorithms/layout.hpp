// Layouts of scratch tensors, and the offset tables through which kernels walk any layout.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "core/tensor.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

// Rows a multiple of four cache lines apart crowd into a quarter of a cache's sets, or fewer.
// One more line spreads them over all. A shorter row never takes more room than a longer one.
constexpr Index skewed(Index elements, DataType type) {
  const Index line = kCacheLineBytes / element_bytes(type);
  const Index excess = elements & (4 * line - 1);
  return elements >= 4 * line && excess < line ? elements - excess + line : elements;
}

// A tensor's layout with the room that it needs.
struct Layout {
  Tensor tensor;
  Index elements = 0;

  Index bytes() const { return elements * element_bytes(tensor.type); }

  Tensor at(std::byte* memory) const {
    Tensor placed = tensor;
    placed.memory = memory;
    return placed;
  }
  Tensor in(Scratch& scratch) const { return at(scratch.bytes(bytes())); }
};

// The spare elements that a layout has after its innermost axes.
struct Spacing {
  // The innermost `row_axes` axes together take a multiple of `multiple` elements.
  Index multiple = 1;
  int row_axes = 1;
  // If not 0, so many of the innermost axes together are lengthened by skewed().
  int skewed_axes = 0;
};

inline Layout lay_out(DataType type, const Extents& size, const AxisOrder& order,
                      const Spacing& spacing = {}) {
  Layout layout{{.type = type, .size = size}, 1};
  for (int depth = 1; depth <= kAxes; ++depth) {
    const Axis axis = order[kAxes - depth];
    layout.tensor.stride[axis] = layout.elements;
    layout.elements *= size[axis];
    if (depth == spacing.row_axes) layout.elements = round_up(layout.elements, spacing.multiple);
    if (depth == spacing.skewed_axes) layout.elements = skewed(layout.elements, type);
  }
  return layout;
}

// One group of a tensor with its lanes cut into panels, which take the place of the groups.
inline Tensor in_panels(Tensor tensor, Axis lanes, Index width) {
  tensor.size[kGroup] = tensor.size[lanes] / width;
  tensor.stride[kGroup] = tensor.stride[lanes] * width;
  tensor.size[lanes] = width;
  return tensor;
}

// The offsets of all points of a grid, the last of the axes varying fastest.
// offset(axis, index) gives one axis's share.
template <typename Offset>
const Index* offset_table(Scratch& scratch, std::initializer_list<Axis> axes, const Extents& size,
                          const Offset& offset) {
  Index total = 1;
  for (const Axis axis : axes) total *= size[axis];
  Index* table = scratch.array<Index>(total);
  table[0] = 0;
  Index filled = 1;
  for (auto axis = std::rbegin(axes); axis != std::rend(axes); ++axis) {
    const Index count = size[*axis];
    for (Index index = 1; filled == 1 && index < count; ++index)
      table[index] = offset(*axis, index);
    for (Index index = 1; filled > 1 && index < count; ++index) {
      const Index shift = offset(*axis, index);
      Index* part = table + index * filled;
      for (Index entry = 0; entry < filled; ++entry) part[entry] = table[entry] + shift;
    }
    filled *= count;
  }
  return table;
}

inline const Index* offset_table(Scratch& scratch, std::initializer_list<Axis> axes,
                                 const Tensor& tensor) {
  return offset_table(scratch, axes, tensor.size,
                      [&](Axis axis, Index index) { return index * tensor.stride[axis]; });
}

inline const Index* evenly_spaced(Scratch& scratch, Index count, Index step) {
  Index* table = scratch.array<Index>(count);
  for (Index index = 0; index < count; ++index) table[index] = index * step;
  return table;
}

// The table of a single entry.
inline constexpr Index kNoOffset[] = {0};

}  // namespace fastconv
