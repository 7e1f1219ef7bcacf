// What the FFT's kernels offer. The rules of kernels/kernels.hpp hold here too.
//
// The kernels work on a plane: a power of two of complex points, all real parts first and all
// imaginary parts some way after them. A vector never mixes the two, so no butterfly shuffles.
//
// A line of n points is a polynomial, and its transform is the remainders modulo the n factors of
// z^n - 1. Each stage splits a remainder modulo z^m - c, a block, into those modulo the two or four
// factors of that. All points of a block then share the same few twiddles, which are scalars. The
// spectrum stays in the order in which this leaves it, since it is only ever multiplied.
#pragma once

#include "kernels/kernels.hpp"

namespace fastconv {

// The stages split the outermost axis first, so that every block is contiguous.
struct FftStage {
  Index length;  // The points of a block.
  // 4, or 2 for the first stage of an axis.
  int radix;
  // Takes a block's number in the plane to its number within the axis.
  Index block_mask;
};

constexpr int kMostFftStages = 16;

// The stages go on until a block is one vector. A square is as many vectors as one has lanes. It is
// transposed, so that the rest of the transform, too, runs across vectors.
struct FftShape {
  Index points;     // At least one square.
  Index imaginary;  // How far a point's imaginary part lies from its real part.
  FftStage stages[kMostFftStages];
  int stage_count;
  // Takes a square's number in the plane to its number within the row.
  Index square_mask;
  // The tables of algorithms/methods/fft/twiddles.hpp.
  const void* block_twiddles;
  const void* lane_twists;
  const void* square_twists;
};

// result = the sum over c < channels of the circular correlations of two planes, given by their
// spectra: inputs + c * input_step and filters + c * filter_step.
struct FftCorrelation {
  Index channels;
  const void* inputs;
  Index input_step;
  const void* filters;
  Index filter_step;
  void* result;
};

// A part of the caller's array that will soon be copied to or from the start of a plane. Its axes
// are the width, the height and the depth, and its rows are contiguous.
struct Upcoming {
  const void* start;
  Index size[3];
  Index stride[3];
};

// Filters one plane in place. Meanwhile it fetches the upcoming parts into the cache, so that the
// wait for memory overlaps the arithmetic.
struct FftFilter {
  void* plane;
  const void* filter;
  Index width;  // Of the plane.
  Index height;
  Upcoming upcoming[4];
  int upcoming_count;
};

// Of some values, by the biased exponents of their floating-point form.
struct Magnitudes {
  Index nonzeros;
  Index exponent_sum;
  Index largest_exponent;
};

// The positions of the values whose biased exponent is at least `exponent`, in order.
struct LargeValues {
  const void* values;
  Index count;
  Index exponent;
  Index* positions;
  Index capacity;
};

struct Rows {
  const void* source;
  void* destination;
  Index length;
  Index count;
  Index source_stride;
  Index destination_stride;
};

// The kernels for one floating-point type. Counts of values are multiples of a square.
struct FftTypeKernels {
  // Turns a plane into its spectrum times `scale`.
  void (*forward)(const FftShape&, void* plane, double scale);
  void (*correlate)(const FftShape&, const FftCorrelation&);
  // Both for one channel, so that each block makes the round trip while it is in L1.
  void (*filter)(const FftShape&, const FftFilter&);

  void (*measure)(const void* values, Index count, Magnitudes& total);
  // Returns how many there are, or any number above the capacity if they do not fit.
  Index (*find_large)(const LargeValues&);
  // destination += factor * source. A vector may hang over the end of a row, and changes nothing.
  void (*add_scaled)(const Rows&, double factor);
  // Takes sums to their destination. The bias is one value. The source may be read past its end.
  void (*store)(const Rows&, const Epilogue&);
};

struct FftKernels {
  FftTypeKernels by_type[2];
};

}  // namespace fastconv
