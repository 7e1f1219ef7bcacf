#include "algorithms/copy.hpp"

#include <cstdlib>
#include <tuple>
#include <utility>

namespace fastconv {
namespace {

struct Loop {
  Index size = 1;
  Index source_stride = 0;
  Index destination_stride = 0;
};

// The fewest loops that do a copy, innermost first.
struct LoopNest {
  std::array<Loop, kAxes> loops;
  int count = 0;
  Index source_offset = 0;
  Index destination_offset = 0;

  LoopNest(const Tensor& destination, const Tensor& source) {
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

void copy(const KernelTable& table, const Tensor& destination, const Tensor& source) {
  if (destination.empty()) return;
  const LoopNest nest(destination, source);
  const CopyKernel kernel = destination.type == accumulator_type(source.type)
                                ? table.load[static_cast<int>(source.type)]
                                : table.store[static_cast<int>(destination.type)];
  Copy block{};
  for (int index = 0; index < 3; ++index) {
    block.size[index] = nest.loops[index].size;
    block.source_stride[index] = nest.loops[index].source_stride;
    block.destination_stride[index] = nest.loops[index].destination_stride;
  }
  const auto& [first, second, third] = std::tie(nest.loops[5], nest.loops[4], nest.loops[3]);
  for (Index i = 0; i < first.size; ++i) {
    for (Index j = 0; j < second.size; ++j) {
      for (Index k = 0; k < third.size; ++k) {
        block.source = source.address(nest.source_offset + i * first.source_stride +
                                      j * second.source_stride + k * third.source_stride);
        block.destination =
            destination.address(nest.destination_offset + i * first.destination_stride +
                                j * second.destination_stride + k * third.destination_stride);
        kernel(block);
      }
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
  if (inner.destination_stride != 1) return {CopyPattern::kScattered, rows / 4};
  if (inner.source_stride == 1 || inner.source_stride == 0) return {CopyPattern::kRows, rows};
  if (inner.size < lanes) return {CopyPattern::kScattered, 0};
  if (nest.loops[1].source_stride == 1 && nest.loops[1].size >= 4) {
    return {CopyPattern::kTransposed, rows / 8};
  }
  return {inner.source_stride == 2 ? CopyPattern::kTransposed : CopyPattern::kScattered, rows};
}

}  // namespace fastconv
