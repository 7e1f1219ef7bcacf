// The part of the images that one task works on, and the copies between them and its buffers.
#pragma once

#include <array>
#include <cstddef>
#include <functional>

#include "sweep/axes.hpp"

namespace fastconv::sweep {

// The positions that a buffer holds on each axis. They may lie outside the image.
using Region = std::array<Range, kWindowAxes>;

// All buffers have the grid's strides. A block says what to copy, and its user converts.
class Block {
 public:
  using Copier = std::function<void(const Copy&)>;

  // `buffer_bytes` is the size of one element of a buffer.
  Block(const Image& input, const Image& output, const Grid& grid, Index buffer_bytes, Index task);

  // The task's results.
  const Region& region() const { return region_; }

  std::byte* at(std::byte* buffer, Index slice, Index row, Index column) const {
    return buffer +
           (slice * grid_.slice_stride + row * grid_.row_stride + column * grid_.channels) *
               buffer_bytes_;
  }
  // Where a region starts in each image.
  const std::byte* input_at(const Region& region) const;
  std::byte* output_at(const Region& region) const;

  // Copies the input, with any padding that repeats it. Constant padding is left out.
  void load_with(const Copier& copier, const Region& region, std::byte* buffer) const;
  // Writes a value wherever the region lies outside the image along one axis.
  void pad_with(const Copier& copier, const void* value, Role role, const Region& region,
                std::byte* buffer) const;
  // The copy from a buffer to the output.
  Copy storing(const Region& region, const std::byte* buffer) const;

 private:
  const Grid& grid_;
  const std::byte* input_;
  std::byte* output_;
  Index input_bytes_;
  Index output_bytes_;
  Index buffer_bytes_;
  Region region_;
};

}  // namespace fastconv::sweep
