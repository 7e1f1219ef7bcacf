// The kernels of filters that select a sample. Plain structs only, as ../kernels.hpp explains.
//
// They work on *keys*: signed integers that have the size of the image's elements, and their order.
// So four kinds of key serve ten types, and a greatest sample is the least of the inverted keys.
#pragma once

#include "kernels/kernels.hpp"

namespace fastconv {

// Keys have 1, 2, 4 or 8 bytes.
constexpr int kKeyTypes = 4;

// How an element's bits become its key.
struct Encoding {
  std::int64_t flip;  // These bits are inverted last.
  // For floats, the bits of infinity. Negative floats are in reverse order, so their bits below the
  // sign are inverted first. For integers this is 0.
  std::int64_t infinity;
  bool is_binary;  // Whether any byte but 0 stands for 1.
};

// A block of results, and where each finds its window. Rows are computed in whole vectors.
// The results may overwrite the samples, since no window reads anything before its own position.
struct Windows {
  const void* samples;
  void* results;
  Index slices;
  Index rows;
  Index width;
  Index slice_stride;  // The strides are those of both buffers.
  Index row_stride;
  const Index* offsets;  // From a result's position to each of its samples.
  Index count;
  Index rank;   // How many samples of the window come before the result.
  void* spare;  // Scratch, whose size each kernel states.
};

// In place: key i becomes the least of keys i + t * step, for t < length. That is done for `width`
// keys side by side, in each of some lines. Only the first `extent` keys of a line are read.
struct RunningLeast {
  void* keys;
  Index lines;
  Index line_stride;
  Index extent;
  Index width;
  Index step;  // A whole number of vectors, and no less than the width.
  Index length;
};

// A sorting network that finds the median of `lines` rows of `length` samples. The offsets are
// those of the first row. If `lines` is 1, it finds any rank that it can turn into its median by
// adding samples that are lower or higher than all others, and `spare` holds two rows.
struct MedianNetwork {
  Index length;
  Index lines;
  double operations;            // For one vector of results.
  void (*run)(const Windows&);  // Null if this instruction set has not compiled it.
};
constexpr int kMedianNetworks = 10;
// A network of several lines may compute this many rows together, so a block has room for them.
constexpr Index kNetworkRows = 4;

// A box of one-byte keys in one slice, for which each column keeps a histogram.
struct BoxHistograms {
  const std::int8_t* samples;
  std::int8_t* results;
  Index rows;
  Index width;
  Index row_stride;
  Index box_rows;
  Index box_width;
  Index rank;
  std::int8_t* columns;  // kBins for each column of samples, and for one more.
};
constexpr Index kBins = 256;
// A column's counts have 8 bits, and a window's have 16.
constexpr Index kTallestHistogramBox = 127;
constexpr Index kLargestHistogramBox = 32767;

// A window that walks over a block whose samples have been sorted. A sample's *ordinal* is its
// place in that order.
struct Walk {
  const std::uint32_t* ordinals;  // By position.
  std::uint32_t* chosen;          // By position: the ordinal of the result.
  std::uint8_t* members;          // By ordinal: 0xFF if the window holds that sample, and else 0.
  Index rank;
  Index position;
  Index pivot;  // A multiple of kOrdinalsPerWord near the latest result.
  Index below;  // The window's samples with ordinals below the pivot.
};
constexpr Index kOrdinalsPerWord = 64;

// One step of a walk. The offsets count from the lower of its two positions.
struct Move {
  Index step;
  const std::int32_t* leaving;
  const std::int32_t* entering;
  Index edges;
};

struct KeyKernels {
  Index lanes;
  // Returns whether it met a NaN.
  bool (*load)(const Copy&, const Encoding&);
  void (*store)(const Copy&, const Encoding&);

  void (*least)(const Windows&);
  void (*running_least)(const RunningLeast&);
  MedianNetwork networks[kMedianNetworks];
  // For keys of up to two bytes. `spare` holds a vector for each sample of a window.
  void (*bisect)(const Windows&);

  // For windows that come in parts. The results hold trial values, and `spare` an Index for each.
  // The first adds to it the samples that lie below the trial. The second takes the bit back from
  // trials with too many, sets the next bit, and clears the counts.
  void (*count_below)(const Windows&);
  void (*decide_bit)(const Windows&, int bit);
};
// The most samples that are counted in lanes of one byte.
constexpr Index kMostCounted = 124;

struct SelectionKernels {
  KeyKernels by_key[kKeyTypes];
  // Few CPUs have a minimum of 64-bit integers. So for the extremes alone, a float64 is its own
  // key, and inverting it changes only its sign.
  KeyKernels doubles;
  void (*box_histograms)(const BoxHistograms&);
  // Repeats a move, and chooses a result after each.
  void (*walk)(Walk&, const Move&, Index steps);
};

}  // namespace fastconv
