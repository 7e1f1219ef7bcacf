// What Winograd's kernels offer. Like kernels/kernels.hpp, this file holds plain structs only.
#pragma once

#include "kernels/kernels.hpp"

namespace fastconv {

// Six points serve tiles of any shape. Four and eight serve a row of two outputs. Eight also serve
// tiles that have four, or else five, outputs along each transformed axis.
constexpr int kFewWinogradPoints = 4;
constexpr int kWinogradPoints = 6;
constexpr int kManyWinogradPoints = 8;
constexpr int kSmallestTileOfMany = 4;
constexpr int kLargestTileOfMany = 5;
// The output transform doubles the error of a chain, so Winograd's chains are half as long.
constexpr Index kWinogradChain = kLongestChain / 2;
// Marks a row or column of a tile that lies outside the tensor. See Transform::outside.
constexpr Index kOutside = INT64_MIN / 4;

// Where the rows or the columns of a tile are.
constexpr int kTileOffsets = kManyWinogradPoints;
struct TileOffsets {
  Index at[kTileOffsets];
};

// Transforms one tile between its spatial form and its values at the interpolation points, for
// `lines` runs of `width` channels. The width is a whole number of vectors.
struct Transform {
  // The spatial size per axis. A size of 1 leaves the axis alone, with one point.
  int rows;
  int columns;
  int points_per_axis;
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
  // A result below this share of its tile's largest point is taken to be exactly zero. A table of
  // the points' shape may give the magnitudes that count as the largest.
  double noise;
  const void* largest_points;
  // How far from a tile that is read lies one that will soon be read, to be fetched now.
  Index tile_ahead;
};

// Evaluates along one axis of a filter, for `lines` runs of `width` channels. The taps from
// `present` up to `taps` are zeros, and are not read. The runs of a point follow each other.
struct AxisEvaluation {
  int taps;
  int present;
  int point_count;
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
