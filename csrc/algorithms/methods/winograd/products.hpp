// sums[point] = input[point] @ filter[point], for an image result.
//
// The channels fall into slices. With all its pieces a slice is one chain, and its filter at one
// point stays in L1. A filter that is not packed ahead is transformed a slice at a time, just
// before it is used, so that its points are still in cache. Packed ahead or not, the same chains
// are added in the same order.
#pragma once

#include <array>

#include "algorithms/lookahead.hpp"
#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {

// The channels in each slice but the last.
Index slice_channels(const WinogradTiling& tiling);

class PointProducts {
 public:
  using Points = WinogradTiling::Points;

  PointProducts(const Context& context, const WinogradTiling& tiling, const Points& input,
                Scratch& scratch);
  static Index table_entries(const WinogradTiling& tiling);

  // Adds the products at some points to the sums. Those of the first channels overwrite them. The
  // channels are whole slices, and the filter holds only those and starts at the first point. It
  // has one slice after another, with a row for each piece and channel.
  struct Share {
    Range points;
    Range channels;
  };
  void multiply(const Share& share, const Points& filter, const Points& sums, Lookahead& lookahead);

  Index slice() const { return slice_; }

 private:
  // The tiles and pieces that take part at one kind of point. A partial tile or a short piece needs
  // no product at infinity.
  struct Kind {
    Index tiles;
    Index pieces;
    Index* tile_order;
    Index* piece_order;
    Index* a_rows;
    Index* c_rows;
    Index* a_segments;
    Index* b_segments;
  };

  const Context& context_;
  const WinogradTiling& tiling_;
  Points input_;
  Index slice_;
  Index sums_pitch_ = 0;
  std::array<Kind, WinogradTiling::kPointKinds> kinds_{};
};

}  // namespace fastconv
