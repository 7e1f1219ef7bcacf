// The transform of one slice of a filter, one axis at a time.
//
// All 36 points of a 3x3 filter take four times its room, and would reach the products through L2.
// A small image has too few tiles to hide that. So only the height is transformed for the whole
// slice. The width follows for one row of points at a time, which the products then find in L1.
#pragma once

#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {

class FilterPoints {
 public:
  using Points = WinogradTiling::Points;

  // Transforms the height. The slice has one group.
  FilterPoints(const Context& context, const WinogradTiling& tiling, const Tensor& slice,
               Scratch& scratch);

  // Room for one row of points. Each is a matrix with a row for each piece and channel.
  static Points row_for(const Context& context, const WinogradTiling& tiling, const Extents& size);
  void evaluate_row(Index row, const Points& result) const { evaluate(row, result, false); }
  // The first and the last point of a row are its first and last tap, and can be read where they
  // are.
  Points tap(Index row, int column) const;
  void evaluate_inner(Index row, const Points& result) const { evaluate(row, result, true); }

  static Work work(const Context& context, const WinogradTiling& tiling, const Tensor& slice);

 private:
  void evaluate(Index row, const Points& result, bool skips_ends) const;

  const Context& context_;
  const WinogradTiling& tiling_;
  Points halfway_;  // For each row of points, a matrix for each tap of a piece's width.
  Index elements_;  // Of one such matrix.
};

}  // namespace fastconv
