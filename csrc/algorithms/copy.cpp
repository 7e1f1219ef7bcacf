#include "algorithms/copy.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <span>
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
    if (loops[0].source_stride != 1) follow_source();
  }

  // The innermost loop takes only a few elements from each cache line of the source. The loops that
  // take the others must come next, while those lines are still in L1.
  void follow_source() {
    const auto outer = std::span(loops).first(count).subspan(1);
    // The kernel transposes when the source is contiguous along its second axis.
    const auto dense = std::ranges::find(outer, 1, &Loop::source_stride);
    if (dense != outer.end()) {
      std::rotate(outer.begin(), dense, dense + 1);
      return;
    }
    auto next = outer.begin();
    for (auto loop = outer.begin(); loop != outer.end(); ++loop) {
      if (loop->source_stride < loops[0].source_stride) std::rotate(next++, loop, loop + 1);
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

// Detects a transposition in which one side takes only every n-th pixel of its planes, as a lattice
// does. Returns the axis of those pixels. The other axis holds the channels.
std::optional<int> spaced_pixel_axis(const Copy& block) {
  constexpr Index kLeastSize = 16;  // The widest vector.
  if (block.size[0] < kLeastSize || block.size[1] < kLeastSize) return {};
  const auto is_spaced = [](Index stride) { return stride >= 2 && stride <= kMostZipped; };
  if (is_spaced(block.destination_stride[0]) && block.source_stride[1] == 1) return 0;
  if (block.destination_stride[0] == 1 && block.source_stride[0] > kMostZipped &&
      is_spaced(block.source_stride[1])) {
    return 1;
  }
  return {};
}

// No kernel both transposes and spaces out pixels. So this copies in two steps, one for each,
// through a small buffer of dense planes.
void copy_through_planes(CopyKernel kernel, const Copy& block, int pixel_axis, Index element) {
  constexpr Index kChannels = 32;
  constexpr Index kPixels = 80;  // An odd number of cache lines of float32.
  alignas(kCacheLineBytes) std::array<std::byte, kChannels * kPixels * sizeof(double)> planes;
  const int channel_axis = 1 - pixel_axis;
  const Index all_channels = block.size[channel_axis];
  const Index all_pixels = block.size[pixel_axis];
  const Index even_pixels = ceil_divide(all_pixels, ceil_divide(all_pixels, kPixels));
  const Index* const from = block.source_stride;
  const Index* const to = block.destination_stride;
  for (Index plane = 0; plane < block.size[2]; ++plane) {
    for (Index channel = 0; channel < all_channels; channel += kChannels) {
      for (Index pixel = 0; pixel < all_pixels; pixel += even_pixels) {
        const Index channels = std::min(kChannels, all_channels - channel);
        const Index pixels = std::min(even_pixels, all_pixels - pixel);
        const auto offset = [&](const Index* stride) {
          return element *
                 (plane * stride[2] + channel * stride[channel_axis] + pixel * stride[pixel_axis]);
        };
        kernel({static_cast<const std::byte*>(block.source) + offset(from),
                planes.data(),
                {pixels, channels, 1},
                {from[pixel_axis], from[channel_axis]},
                {1, kPixels}});
        Copy out{planes.data(), static_cast<std::byte*>(block.destination) + offset(to)};
        out.size[pixel_axis] = pixels;
        out.size[channel_axis] = channels;
        out.size[2] = 1;
        out.source_stride[pixel_axis] = 1;
        out.source_stride[channel_axis] = kPixels;
        std::copy_n(to, 2, out.destination_stride);
        kernel(out);
      }
    }
  }
}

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
  const auto pixel_axis =
      destination.type == source.type && source.type == accumulator_type(source.type)
          ? spaced_pixel_axis(block)
          : std::nullopt;
  // An odometer over the loops that the kernel does not run.
  std::array<Index, kAxes + 1> indices{};
  Index source_offset = nest.source_offset;
  Index destination_offset = nest.destination_offset;
  while (true) {
    block.source = source.address(source_offset);
    block.destination = destination.address(destination_offset);
    if (pixel_axis) {
      copy_through_planes(kernel, block, *pixel_axis, element_bytes(source.type));
    } else {
      kernel(block);
    }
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
