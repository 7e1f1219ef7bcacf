#include "algorithms/copy.hpp"

#include <cstdlib>
#include <utility>

namespace fastconv {
namespace {

// The fewest loops that do a copy, innermost first.
struct LoopNest {
  std::array<Loop, kAxes + 1> loops;
  int count = 0;
  Index source_offset = 0;
  Index destination_offset = 0;

  LoopNest(const Tensor& destination, const Tensor& source, const Loop& extra = {}) {
    if (extra.size > 1) insert(extra);
    for (int axis = 0; axis < kAxes; ++axis) {
      if (destination.size[axis] == 1) continue;
      insert({destination.size[axis], source.stride[axis], destination.stride[axis]});
    }
    merge();
    // The kernel transposes when the source is contiguous along its second axis.
    for (int index = 2; index < count && loops[0].source_stride != 1; ++index) {
      if (loops[index].source_stride != 1) continue;
      std::rotate(loops.begin() + 1, loops.begin() + index, loops.begin() + index + 1);
      break;
    }
  }

  // Sorts by the destination's stride. A flipped source, like the taps of an input gradient, is
  // walked forwards.
  void insert(Loop loop) {
    if (loop.destination_stride == -1 || (loop.source_stride < 0 && loop.destination_stride != 1)) {
      source_offset += (loop.size - 1) * loop.source_stride;
      destination_offset += (loop.size - 1) * loop.destination_stride;
      loop = {loop.size, -loop.source_stride, -loop.destination_stride};
    }
    int place = count++;
    for (; place > 0 &&
           std::abs(loops[place - 1].destination_stride) > std::abs(loop.destination_stride);
         --place) {
      loops[place] = loops[place - 1];
    }
    loops[place] = loop;
  }

  void merge() {
    int last = 0;
    for (int index = 1; index < count; ++index) {
      const Loop next = std::exchange(loops[index], Loop{});
      Loop& inner = loops[last];
      if (next.source_stride == inner.size * inner.source_stride &&
          next.destination_stride == inner.size * inner.destination_stride) {
        inner.size *= next.size;
      } else {
        loops[++last] = next;
      }
    }
    count = last + 1;
  }
};

}  // namespace

void copy(const KernelTable& table, const Tensor& destination, const Tensor& source,
          const Loop& extra) {
  if (destination.empty()) return;
  const LoopNest nest(destination, source, extra);
  const CopyKernel kernel = destination.type == accumulator_type(source.type)
                                ? table.load[static_cast<int>(source.type)]
                                : table.store[static_cast<int>(destination.type)];
  Copy block{};
  for (int index = 0; index < 3; ++index) {
    block.size[index] = nest.loops[index].size;
    block.source_stride[index] = nest.loops[index].source_stride;
    block.destination_stride[index] = nest.loops[index].destination_stride;
  }
  // An odometer over the loops that the kernel does not run.
  std::array<Index, kAxes + 1> indices{};
  Index source_offset = nest.source_offset;
  Index destination_offset = nest.destination_offset;
  while (true) {
    block.source = source.address(source_offset);
    block.destination = destination.address(destination_offset);
    kernel(block);
    for (int level = 3;; ++level) {
      if (level >= nest.count) return;
      const Loop& loop = nest.loops[level];
      const Index move = ++indices[level] < loop.size ? 1 : 1 - loop.size;
      source_offset += move * loop.source_stride;
      destination_offset += move * loop.destination_stride;
      if (move == 1) break;
      indices[level] = 0;
    }
  }
}

Tensor zeros(DataType type, const Extents& size) {
  alignas(double) static constinit std::array<std::byte, sizeof(double)> zero{};
  return {.memory = zero.data(), .type = type, .size = size};
}

CopyShape copy_shape(const Tensor& destination, const Tensor& source, Index lanes) {
  const LoopNest nest(destination, source);
  const Loop& inner = nest.loops[0];
  const Index rows = destination.elements() / std::max<Index>(inner.size, 1);
  if (inner.destination_stride == 2 && inner.source_stride == 1 && inner.size >= lanes) {
    return {CopyPattern::kTransposed, rows};
  }
  if (inner.destination_stride != 1) return {CopyPattern::kScattered, rows / 4};
  if (inner.source_stride == 1 || inner.source_stride == 0) return {CopyPattern::kRows, rows};
  const Loop& next = nest.loops[1];
  if (inner.size < lanes) {
    const bool zipped = inner.size <= kMostZipped && next.destination_stride == inner.size &&
                        next.source_stride == 1 && next.size >= lanes;
    return {zipped ? CopyPattern::kTransposed : CopyPattern::kScattered, 0};
  }
  if (next.source_stride == 1 && next.size >= 4) {
    const auto excess = [](Index size, Index step) {
      return static_cast<double>(round_up(size, step)) / static_cast<double>(size);
    };
    return {CopyPattern::kTransposed, rows / 8, excess(inner.size, lanes) * excess(next.size, 4)};
  }
  const bool shuffled = inner.source_stride >= -1 && inner.source_stride <= kMostZipped;
  return {shuffled ? CopyPattern::kTransposed : CopyPattern::kScattered, rows};
}

}  // namespace fastconv
