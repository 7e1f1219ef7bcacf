// What Winograd's kernels offer. Like kernels/kernels.hpp, this file holds plain structs only.
#pragma once

#include "kernels/kernels.hpp"

namespace fastconv {

constexpr int kWinogradPoints = 6;
// Two outputs and three taps need only so many points. The kernels take these along the columns of
// an image's tile that has one row.
constexpr int kFewWinogradPoints = 4;
// The output transform doubles the error of a chain, so Winograd's chains are half as long.
constexpr Index kWinogradChain = kLongestChain / 2;
// Marks a row or column of a tile that lies outside the tensor. See Transform::outside.
constexpr Index kOutside = INT64_MIN / 4;

// Where the rows or the columns of a tile are. The spare entries make whole vectors.
constexpr int kTileOffsets = 8;
struct TileOffsets {
  Index at[kTileOffsets];
};

// Transforms one tile between its spatial form and its values at the interpolation points, for
// `lines` runs of `width` channels. The width is a whole number of vectors.
struct Transform {
  // The spatial size per axis. A size of 1 leaves the axis alone, with one point in place of six.
  int rows;
  int columns;
  bool has_few_points;
  Index lines;
  Index width;
  void* tile;
  const TileOffsets* row_offsets;
  const TileOffsets* column_offsets;
  // From one line to the next, the tile may move, or take a later entry of the column offsets.
  Index tile_line_stride;
  Index offsets_line_stride;
  // A row of `width` elements that stands in for each element outside the tensor. It holds the
  // border's constant when a tile is read, and takes the unwanted results when one is written.
  void* outside;
  void* points;
  Index point_stride;
  Index point_line_stride;
  Epilogue epilogue;
  // Whether a result that is within the rounding of its points is taken to be exactly zero.
  bool zeroes_noise;
  // How far from a tile that is read lies one that will soon be read, to be fetched now.
  Index tile_ahead;
};

// Evaluates along one axis of a filter, for `lines` runs of `width` channels. The taps from
// `present` up to `taps` are zeros, and are not read. The runs of a point follow each other.
struct AxisEvaluation {
  int taps;
  int present;
  bool has_few_points;
  bool skips_ends;  // The points 0 and infinity are just the first and the last tap.
  Index lines;
  Index width;
  const void* filter;
  Index tap_stride;
  Index line_stride;
  void* points;
  Index point_stride;
};

// One chain of the products at one point. The fields mean what they do in a Gemm, but the columns
// are whole vectors, and there are at most kWinogradChain terms.
struct PointProduct {
  Index rows;
  Index columns;
  Index segments;
  Index depth;
  const void* a;
  const Index* a_rows;
  const Index* a_segments;
  Index a_step;
  const void* b;
  const Index* b_segments;
  Index b_step;
  void* c;
  const Index* c_rows;
  bool accumulate;
  // It takes one for each four of its steps, which is about what memory delivers.
  Fetches fetches;
};

struct WinogradKernels {
  void (*input)(const Transform&);
  void (*evaluate)(const Transform&);
  void (*evaluate_axis)(const AxisEvaluation&);
  // Returns false if a sum is not finite. Such a sum is stored as NaN or infinity, activation or
  // not.
  bool (*combine)(const Transform&);
  void (*multiply)(const PointProduct&);
};

}  // namespace fastconv
