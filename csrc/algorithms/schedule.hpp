// How one problem is cut up. The planner chooses a schedule; the drivers follow it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/correlation.hpp"

namespace fastconv {

class Method;

constexpr Extents kOnes = {1, 1, 1, 1, 1, 1};

// How the kernels get the filter.
enum class FilterSource {
  kPackedAhead,   // Packed once for all tasks.
  kPackedByTask,  // Packed by each task, block by block.
  kInPlace,       // Read where it lies, if the array allows, and else packed by each task.
};

// docs/architecture.md defines block, chunk, tile, lattice, split and shard.
struct Schedule {
  // These decide the order of every sum, and so the bits of the result.
  const Method* method = nullptr;
  bool has_narrow_vectors = false;
  // The input channels and taps that a method is handed at a time. In a filter gradient they are
  // not summed over, and a task owns one chunk of the filter for its block of output channels.
  Extents chunk = kOnes;
  Extents tile = kOnes;          // The outputs that a transform yields together.
  Extents transform = kOnes;     // The points of that transform.
  bool has_local_tiles = false;  // Each result of a tile is made from its own window alone.
  Extents lattice = kOnes;       // A block takes every n-th output, which undoes a dilation.
  Index splits = 1;              // How many partial sums over the pixels a filter gradient has.

  // The outputs of one task. A filter gradient sums over them, one block of pixels at a time, so
  // only its bits depend on this, and only on the pixel axes.
  Extents block = kOnes;
  Index filter_block = 1;  // Output channels per packed block of the filter.
  FilterSource filter_source = FilterSource::kPackedAhead;
  bool fetch_ahead = false;  // The images are too large for the caches, so kernels prefetch them.
  Index shard_size = 0;      // If not 0, this many images at a time, each on one thread.
};

// The size of equal blocks, in whole granules, that are no larger than `limit` if possible.
constexpr Index even_block(Index size, Index limit, Index granule = 1) {
  if (limit >= size) return size;
  const Index count = ceil_divide(size, std::max<Index>(limit / granule, 1) * granule);
  return std::min(size, round_up(ceil_divide(size, count), granule));
}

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
