// The part of the images that one task works on, and the copies between them and its buffers.
#pragma once

#include <array>
#include <cstddef>

#include "sweep/plan.hpp"

namespace fastconv::sweep {

// The positions that a buffer holds on each axis. They may lie outside the image.
using Region = std::array<Range, kWindowAxes>;

// All buffers have the plan's type and strides.
class Block {
 public:
  Block(const Call& call, const Plan& plan, Index task);

  // The task's results.
  const Region& region() const { return region_; }

  std::byte* at(std::byte* buffer, Index slice, Index row, Index column) const {
    return buffer +
           (slice * plan_.slice_stride + row * plan_.row_stride + column * plan_.channels) *
               bytes_of(plan_.precision.type);
  }
  // Where a region starts in each image.
  const std::byte* input_at(const Region& region) const;
  std::byte* output_at(const Region& region) const;

  // Copies the input, with any padding that repeats it. Constant padding is left out.
  void load(const Region& region, std::byte* buffer) const;
  // Writes a filter's constant padding, if it has that.
  void pad(const Filter& filter, const Region& region, std::byte* buffer) const;
  // Returns whether combining met an infinity or the root of a negative number.
  bool store(const Region& region, const std::byte* buffer) const;

 private:
  CopyKernel loader(Element type) const;

  const Call& call_;
  const Plan& plan_;
  const std::byte* input_;
  std::byte* output_;
  Region region_;
};

}  // namespace fastconv::sweep
