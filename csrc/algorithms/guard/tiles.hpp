// Which results of a transform cannot be vouched for.
//
// The *peak* of a pixel is the largest magnitude among the inputs in its own window. A transform
// rounds all results of a tile in proportion to the largest peak in that tile. So a pixel whose own
// peak is far lower is *doubtful*. Tiles are judged by their own inputs alone, and blocks hold
// whole tiles, so the threads sway no verdict.
#pragma once

#include <algorithm>

#include "algorithms/context.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

// A position among a part's outputs, on kPixelAxes. The other entries are 0.
using Pixel = Extents;

// No pixel whose peak is further below its tile's than this is ever vouched for. With normal
// weights on 16 channels, Winograd's error reached the bound at ratios from 16 to 100.
constexpr double kLargestPeakRatio = 16;

enum class Verdict : unsigned char {
  kSound,
  kEmpty,     // Doubtful, but its window holds only zeros, so there is nothing to sum.
  kDoubtful,  // It needs the plain sum.
  kSpoiled,   // Sound but for some channels that are not finite, which need the plain sum.
};

// One verdict for each pixel of a part, in C order.
class Verdicts {
 public:
  // All are sound.
  Verdicts(const Correlation& part, Scratch& scratch);

  // Doubts the pixels whose peak is lower than their tile's by more than `ratio`. The part has one
  // group.
  void judge_tiles(const Context& context, double ratio);

  bool all_sound() const { return all_sound_; }
  Verdict at(const Pixel& pixel) const { return verdicts_[number_of(pixel)]; }
  void set(const Pixel& pixel, Verdict verdict) {
    verdicts_[number_of(pixel)] = verdict;
    all_sound_ = false;
  }

 private:
  Index number_of(const Pixel& pixel) const {
    Index number = 0;
    for (const Axis axis : kPixelAxes) number = number * part_.output.size[axis] + pixel[axis];
    return number;
  }
  template <typename T>
  void judge_tiles(const Tensor& peaks, const Extents& tile, T ratio);

  const Correlation& part_;
  Verdict* verdicts_;
  bool all_sound_ = true;
};

// Calls visit(pixel) in C order, for the pixels from `first` up to `end` that lie `step` apart.
template <typename Visit>
void for_each_pixel(const Pixel& first, const Extents& end, const Extents& step,
                    const Visit& visit) {
  Pixel at{};
  for (at[kBatch] = first[kBatch]; at[kBatch] < end[kBatch]; at[kBatch] += step[kBatch]) {
    for (at[kDepth] = first[kDepth]; at[kDepth] < end[kDepth]; at[kDepth] += step[kDepth]) {
      for (at[kHeight] = first[kHeight]; at[kHeight] < end[kHeight]; at[kHeight] += step[kHeight]) {
        for (at[kWidth] = first[kWidth]; at[kWidth] < end[kWidth]; at[kWidth] += step[kWidth]) {
          visit(static_cast<const Pixel&>(at));
        }
      }
    }
  }
}

template <typename Visit>
void for_each_pixel(const Tensor& images, const Visit& visit) {
  for_each_pixel({}, images.size, kOnes, visit);
}

inline Index offset_of(const Tensor& images, const Pixel& pixel) {
  Index offset = 0;
  for (const Axis axis : kPixelAxes) offset += pixel[axis] * images.stride[axis];
  return offset;
}

// Where the tile that starts at a pixel ends.
inline Extents end_of_tile(const Tensor& images, const Pixel& first, const Extents& tile) {
  Extents end{};
  for (const Axis axis : kPixelAxes) {
    end[axis] = std::min(first[axis] + tile[axis], images.size[axis]);
  }
  return end;
}

}  // namespace fastconv
