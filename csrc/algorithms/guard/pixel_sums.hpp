// The plain sums of single pixels, wherever they lie in a block. They are gathered into the row
// tables of a GEMM, so they cost about as much as they do in a whole direct sum.
#pragma once

#include <span>

#include "algorithms/guard/tiles.hpp"
#include "runtime/team.hpp"

namespace fastconv {

// The pixels and output channels that are summed at a time, which bound the scratch memory.
constexpr Index kMostSummedPixels = 256;
constexpr Index kMostSummedOutputs = 64;

struct PixelSums {
  const Correlation& part;  // Of one group.
  std::span<const Pixel> pixels;
  // With few output channels in the whole problem, dot products fill the lanes better than a GEMM.
  // A part's own channels cannot decide that, since they depend on the threads.
  bool has_few_outputs;
  double* sums;  // A row of the part's output channels for each pixel.
};

// A padding of zeros enters no sum. The bits of a sum do not depend on the other pixels.
void sum_pixels(Team& team, const Context& context, const PixelSums& task);

}  // namespace fastconv
