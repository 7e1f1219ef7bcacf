// The col2im step itself: from a pixel's columns to its window of dx.
#pragma once

#include <array>
#include <cstddef>

#include "algorithms/context.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

// Adds the columns of one pixel after another, in raster order, onto a block of one group.
class Scatter {
 public:
  Scatter(const Context& context, const Correlation& part, const Extents& pixels, Scratch& scratch)
      : context_(context), part_(part), pixels_(pixels) {
    for (const Axis axis : kSpatialAxes) {
      const auto [stride, dilation, padding] = part.sampling[axis];
      reach_[axis] = scratch.array<Reach>(pixels[axis]);
      for (Index pixel = 0; pixel < pixels[axis]; ++pixel) {
        const Index start = pixel * stride - padding;
        const Range taps =
            positions_inside({start, part.filter.size[axis], dilation}, part.output.size[axis]);
        const Index offset =
            taps.count > 0 ? (start + taps.first * dilation) * part.output.stride[axis] : 0;
        reach_[axis][pixel] = {taps.first, taps.count, offset};
      }
      tap_stride_[axis] =
          part.output.size[axis] > dilation ? dilation * part.output.stride[axis] : 0;
    }
  }

  void begin(Index offset, const Tensor& filter) {
    offset_ = offset;
    column_stride_ = filter.stride;
    channels_ = filter.size[kFilterOutput];
    pixel_ = {};
  }

  void add_next(const std::byte* columns) {
    const Reach& depth = reach_[kDepth][pixel_[kDepth]];
    const Reach& height = reach_[kHeight][pixel_[kHeight]];
    const Reach& width = reach_[kWidth][pixel_[kWidth]];
    // Taps that follow each other in dx make one run, which fills vectors when channels are few.
    const bool joined = tap_stride_[kWidth] == channels_;
    AddRuns runs{.source = nullptr,
                 .destination = nullptr,
                 .length = joined ? channels_ * width.taps : channels_,
                 .count = {joined ? 1 : width.taps, height.taps},
                 .source_stride = {column_stride_[kWidth], column_stride_[kHeight]},
                 .destination_stride = {tap_stride_[kWidth], tap_stride_[kHeight]}};
    const Index source =
        height.first_tap * column_stride_[kHeight] + width.first_tap * column_stride_[kWidth];
    const Index destination = offset_ + pixel_[kBatch] * part_.output.stride[kBatch] +
                              depth.offset + height.offset + width.offset;
    for (Index tap = 0; tap < depth.taps; ++tap) {
      runs.source =
          columns + context_.bytes(source + (depth.first_tap + tap) * column_stride_[kDepth]);
      runs.destination = part_.output.address(destination + tap * tap_stride_[kDepth]);
      context_.kernels().add_runs(runs);
    }
    for (const Axis axis : {kWidth, kHeight, kDepth, kBatch}) {
      if (++pixel_[axis] < pixels_[axis]) break;
      pixel_[axis] = 0;
    }
  }

 private:
  // Along one axis: the taps of a pixel that land in the block, and where the first one does.
  struct Reach {
    Index first_tap;
    Index taps;
    Index offset;
  };

  const Context& context_;
  const Correlation& part_;
  Extents pixels_;
  std::array<Reach*, kAxes> reach_{};
  Extents tap_stride_{};
  Extents column_stride_{};
  Extents pixel_{};
  Index offset_ = 0;
  Index channels_ = 0;
};

}  // namespace fastconv
