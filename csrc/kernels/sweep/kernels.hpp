// What the kernels of a sweep offer. Plain structs only, for the reason given in ../kernels.hpp.
#pragma once

#include "kernels/kernels.hpp"

namespace fastconv {

// The types that an image may be stored in. Sums are kept in one of the last two.
enum class Element {
  kBool,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kFloat32,
  kFloat64,
};
constexpr int kElements = 11;

// How a result meets what the destination holds. The arithmetic is in the destination's type.
enum class Combine { kAssign, kAdd, kSquare, kAddSquare, kSquareRoot, kAddSquareRoot };

// A part of an image that is needed soon. A kernel asks for a line of it along with each line of
// results, so that memory works while it computes. It is never read, and may be null.
struct UpcomingLines {
  const char* start;
  Index line_bytes;
  Index element_bytes;
};

// `count` lines of results, each `width` long. Input line l starts at input + input_lines[l]; a
// table, because lines may lie in a ring. The width is at least one vector.
struct Lines {
  Index count;
  Index width;
  const void* input;
  const Index* input_lines;
  void* output;
  Index output_stride;
  UpcomingLines ahead;
};

// Neighbouring taps, which can share the vectors that are loaded for them.
struct LineRun {
  Index line;
  Index offset;
  Index length;
};

// output[l][j] = sum over runs r and t < r.length of weight * input[l + r.line + t][r.offset + j].
// The weights are in that order. To accumulate, the width must be a whole number of vectors.
struct WeightedSum {
  const LineRun* runs;
  Index run_count;
  const void* weights;
  bool accumulate;
};

// The same, but the taps of a run are `step` apart within one line: tap t reads
// input[l + r.line][r.offset + t * step + j]. A vector before and after each line must be readable.
struct SlidingSum {
  const LineRun* runs;
  Index run_count;
  Index step;
  const void* weights;
  double divisor;  // Of the whole sum.
  bool accumulate;
};
// A sliding sum is made of this many partial sums, or of one fewer.
constexpr int kMostPartialSums = 4;

// The sum that decides an integer result: over runs of one tap, in float64, with every product
// rounded and added in the order given. After the first `singles`, taps come in pairs whose inputs
// are added or subtracted first.
struct OrderedSum {
  const LineRun* runs;
  Index run_count;
  const double* weights;
  Index singles;
  bool subtract_pairs;
  double divisor;
  bool keeps_flat;   // Where all inputs are equal, that value is the result instead.
  double tolerance;  // How far a fast sum can be from the result.
};

// The mean of `size` inputs, which lie in consecutive lines or `step` apart within one.
struct BoxMean {
  Index size;
  // Within a line only: rows of scratch, each kBoxSlack steps longer than an input line.
  Index step;
  void* scratch;
  Index scratch_stride;
};
// The rows hold sums of four, of sixteen and of whole windows. Those are written in whole vectors
// and whole sixteens, which run past the end of a line.
constexpr Index kBoxScratchRows = 3;
constexpr Index kBoxSlack = 48;

// The kernels for one type of sum.
struct LineKernels {
  Index lanes;
  Index longest_run;
  Index longest_step;  // Of a sliding sum.
  void (*weighted_sum)(const Lines&, const WeightedSum&);
  // The runs are single taps in pairs. A pair has one weight, for the difference of its inputs.
  void (*weighted_differences)(const Lines&, const WeightedSum&);
  void (*sliding_sum)(const Lines&, const SlidingSum&);
  // Replaces those fast sums in the output that might truncate otherwise than the ordered sum.
  void (*settle)(const Lines&, const OrderedSum&);
  void (*box_across_lines)(const Lines&, const BoxMean&);
  void (*box_within_lines)(const Lines&, const BoxMean&);
  // By the type of the image. Integers are truncated and wrap.
  CopyKernel load[kElements];
  void (*store[kElements])(const Copy&, Combine);
  // Gives sums the values that a store and a load would, in place and in whole vectors.
  void (*truncate[kElements])(void* sums, Index count);
};

struct SweepKernels {
  LineKernels float32;
  LineKernels float64;
};

}  // namespace fastconv
