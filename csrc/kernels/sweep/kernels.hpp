// What the kernels of a sweep offer. Plain structs only, for the reason given in ../kernels.hpp.
#pragma once

#include "kernels/kernels.hpp"

namespace fastconv {

// The types that an image may be stored in. Sums are kept in one of the last two.
enum class Element {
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
constexpr int kElements = 10;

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

// For result j of line l, a tap reads input[l + line][offset + j].
struct Place {
  Index line;
  Index offset;
};

// ---- Ordered sums: in float64, with each product rounded and added in the order given. ----

struct Tap {
  Place place;
  double weight;
};

// After the first `singles`, taps come in pairs. A pair is one term: the sum or the difference
// of its inputs, times the first weight.
struct OrderedSum {
  const Tap* taps;
  Index count;
  Index singles;
  bool subtracts;
};

// An input that enters the sum of a line, of the line after it, or of both.
struct SharedTap {
  Place place;
  double weights[2];
};

enum class Readers { kFirst, kSecond, kBoth };

// Consecutive shared taps that have the same readers.
struct TapGroup {
  Index count;
  Readers readers;
};

// An ordered sum without pairs, for two lines at a time.
struct SharedSum {
  const SharedTap* taps;
  const TapGroup* groups;
  Index group_count;
  double start;         // +0, or -0 to leave the first product as it is.
  bool exact_products;  // Then a fused multiplication and addition gives the same bits.
};

// What is written for an ordered sum.
enum class Written { kFloat64, kFloat64OfFloat32, kFloat32 };

// ---- Quick sums: in float32 and in any order, for integer results. ----

// Neighbouring taps, which can share the vectors that are loaded for them. They lie in consecutive
// lines, or for a sliding sum `step` apart within one.
struct LineRun {
  Place first;
  Index length;
};

// The weights are in the order of the runs. For a sliding sum, a vector before and after each line
// must be readable.
struct QuickSum {
  const LineRun* runs;
  Index run_count;
  const float* weights;
  Index step;
  float divisor;  // Of a whole sliding sum.
};
// A sliding sum is made of this many partial sums, or of one fewer.
constexpr int kMostPartialSums = 4;

// How the sums in the output become fit to be truncated.
struct Settling {
  OrderedSum sum;    // It decides the result.
  double tolerance;  // How far a sum in the output can be from the result.
  bool keeps_flat;   // Where all inputs are equal, that value is the result instead.
};

// ---- Boxes ----

// The mean of `size` inputs, which lie in consecutive lines or `step` apart within one. It is
// summed in any order, so the sums must be exact.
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

// What a running sum carries from one call to the next, a row of each. All but kFloor start at 0.
enum RunningRow {
  kSum,
  kLatest,   // The input that entered last.
  kRepeats,  // How many in a row have had its value.
  kPeak,     // The largest magnitude of two neighbours together.
  kFloor,    // The smallest that is not zero. It starts at infinity.
  kRunningRows,
};

// `count` positions of as many running sums as a row is wide: one, or whole vectors. Row i of
// `inputs` leaves the window after result i, and row i + gap then enters it.
struct RunningSums {
  Index count;
  Index width;
  double* inputs;
  Index stride;  // Of the rows of the inputs and of the state.
  Index gap;
  double size;
  double* state;
  // A sum is *spoiled*, and becomes NaN, once it has met inputs so far apart in size that the
  // rounding of the large ones would swamp the small ones.
  bool may_spoil;
  bool keeps_flat;  // As in Settling. It needs `may_spoil`.
};

// The kernels that exist for both types of sum.
struct LineKernels {
  Index lanes;
  // Replaces those sums in the output that might truncate to another number than the result.
  void (*settle)(const Lines&, const Settling&);
  void (*box_across_lines)(const Lines&, const BoxMean&);
  void (*box_within_lines)(const Lines&, const BoxMean&);
  // By the type of the image. Integers are truncated as on x86-64.
  CopyKernel load[kElements];
  // Returns whether combining met an infinity or the root of a negative number.
  bool (*store[kElements])(const Copy&, Combine);
  // Gives sums the values that a store and a load would, in place and in whole vectors.
  void (*truncate[kElements])(void* sums, Index count);
};

struct SweepKernels {
  LineKernels float32;
  LineKernels float64;

  // The sum has one single tap.
  void (*paired_sum)(const Lines&, const OrderedSum&, Written);
  void (*shared_sum)(const Lines&, const SharedSum&, Written);
  // Makes float64 sums below -2**63 wrap when they are stored as uint64.
  void (*wrap_far_negatives)(void* sums, Index count);

  Index longest_run;   // Of a quick sum across lines.
  Index longest_step;  // Of a sliding sum.
  void (*quick_sum)(const Lines&, const QuickSum&);
  void (*sliding_sum)(const Lines&, const QuickSum&);

  // Adds the first `count` rows to the sums.
  void (*start_running)(const RunningSums&);
  // Writes result i over row i. Returns whether a sum has stopped being finite.
  bool (*running_means)(const RunningSums&);
  // Replaces each result that is not finite by the mean of its own window alone. The state's sums
  // are those of the inputs that all windows share, if there are any between the two sets of rows.
  void (*mend_means)(const RunningSums&, double* results);
};

}  // namespace fastconv
