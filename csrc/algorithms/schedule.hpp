// How one problem is cut up. The planner chooses a schedule; the drivers follow it.
#pragma once

#include "core/correlation.hpp"

namespace fastconv {

// The direct methods come first, named for what lies in the vector lanes and for their kernel.
enum class MethodKind {
  kChannelGemm,
  kPixelGemm,
  kChannelDot,
  kGroupSlide,
  kChannelSlide,
  kPixelSlide,
  kWinograd,
  kCol2im
};
constexpr int kDirectMethods = static_cast<int>(MethodKind::kWinograd);
constexpr int kMethods = static_cast<int>(MethodKind::kCol2im) + 1;

constexpr bool has_pixels_in_lanes(MethodKind method) {
  return method == MethodKind::kPixelGemm || method == MethodKind::kPixelSlide;
}

// All other methods take a transposed correlation phase by phase.
constexpr bool scatters(MethodKind method) { return method == MethodKind::kCol2im; }

constexpr Extents kOnes = {1, 1, 1, 1, 1, 1};

struct Schedule {
  // These decide the order of every sum, and so the bits of the result. A filter gradient does not
  // sum over channels or taps; its chunk is the block of the filter that a task owns.
  MethodKind method = MethodKind::kChannelGemm;
  Extents chunk = kOnes;    // Input channels and taps that are summed in one go.
  Extents tile = kOnes;     // Winograd's outputs per tile.
  Extents lattice = kOnes;  // A block takes every n-th output, which undoes a dilation.
  Index splits = 1;         // Partial sums of a filter gradient.

  // Outputs per task. Only a filter gradient's bits depend on it, and only on its pixel axes.
  Extents block = kOnes;
  Index filter_block = 1;  // Output channels per packed block of the filter.
  bool pack_ahead = true;  // Pack the filter once for all tasks, not in each task.
  Index shard_size = 0;    // If not 0, images at a time, each on one thread.
};

// The blocks that cover a space of the given size.
class BlockGrid {
 public:
  BlockGrid(const Extents& size, const Extents& block, const Extents& lattice = kOnes)
      : size_(size), block_(block), lattice_(lattice) {
    for (const Axis axis : kPlanar) {
      const Index residues = std::min(lattice[axis], size[axis]);
      counts_[axis] = residues * ceil_divide(ceil_divide(size[axis], lattice[axis]), block[axis]);
    }
  }

  Index count() const { return product(counts_, kPlanar); }
  Index count(Axis axis) const { return counts_[axis]; }

  // Blocks are numbered in the given order of axes. One on a short lattice may be empty.
  Box box(Index number, const AxisOrder& order = kPlanar) const {
    Box box;
    for (int position = kAxes - 1; position >= 0; --position) {
      const Axis axis = order[position];
      Index index = take_digit(number, counts_[axis]);
      const Index step = lattice_[axis];
      const Index residue = take_digit(index, std::min(step, size_[axis]));
      box[axis] = clip({residue + index * block_[axis] * step, block_[axis], step}, size_[axis]);
    }
    return box;
  }

 private:
  Extents size_;
  Extents block_;
  Extents lattice_;
  Extents counts_{};
};

// The largest block of at most `elements` that is whole along the innermost axes of the order.
inline Extents block_of(const Extents& size, Index elements, const AxisOrder& order) {
  Extents block{};
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    block[*axis] = std::min(size[*axis], elements);
    elements /= block[*axis];
  }
  return block;
}

// The nearer of the two usual orders to that in which a tensor lies.
inline const AxisOrder& memory_order(const Tensor& tensor) {
  return tensor.stride[kWidth] == 1 ? kPlanar : kInterleaved;
}

// The box may run past the end of the tensor.
inline Tensor part_of(Tensor tensor, const Box& box) {
  for (const Axis axis : kPlanar) tensor.narrow(axis, clip(box[axis], tensor.size[axis]));
  return tensor;
}

// The extents on the given axes, and 1 on the others.
template <std::size_t Count>
constexpr Extents only(const Extents& extents, const std::array<Axis, Count>& axes) {
  Extents result = kOnes;
  for (const Axis axis : axes) result[axis] = extents[axis];
  return result;
}

// The chunks of a correlation's sums.
inline BlockGrid chunks_of(const Correlation& correlation, const Schedule& schedule) {
  return {only(correlation.filter.size, kReductionAxes), schedule.chunk};
}

}  // namespace fastconv
