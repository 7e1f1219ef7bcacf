// How a part of any correlation becomes Winograd tiles, for all passes.
//
// Along an axis with tiles of m outputs, the taps fall into pieces of at most 7 - m that are a
// period of the stride apart. All pieces share the output transform, so they simply lengthen the
// sums of the GEMM. Strides and long filters both come down to that; dilation is undone earlier,
// by the schedule's lattice. The point at infinity pairs the last tap with the last output, so
// short pieces and partial tiles skip it.
//
// A tile of two outputs is *local*: its first input enters only the point 0 and so the first
// output, its last only infinity and the second, and both outputs read all the others. That holds
// for a short piece only if taps follow it, so a local tile has that piece first.
//
// The depth, and any axis whose pieces would be single taps, is left alone: tiles of 1, one point.
#pragma once

#include <cstddef>

#include "algorithms/method.hpp"
#include "algorithms/window.hpp"
#include "kernels/winograd/kernels.hpp"

namespace fastconv {

inline const WinogradKernels& winograd_kernels(const Context& context) {
  return context.table.winograd[static_cast<int>(context.type)];
}

struct WinogradAxis {
  Index taps;
  Index period;  // Between the taps of a piece.
  int tile;
  int point_count;
  int piece_taps;
  bool is_local;
  Index tiles;
  Index pieces;
  Index full_pieces;

  WinogradAxis(const Correlation& part, Axis axis, const Schedule& schedule);

  int points() const { return point_count; }
  // Summed over the points: how many pieces take part.
  Index products() const { return tile == 1 ? pieces : (point_count - 1) * pieces + full_pieces; }

  Range piece(Index index) const {
    if (is_local) {
      const Index rest = taps % piece_taps;
      return index < full_pieces ? Range{rest + index * piece_taps, piece_taps} : Range{0, rest};
    }
    const Index first = index % period + index / period * period * piece_taps;
    return clip({first, piece_taps, period}, taps);
  }
};

class WinogradTiling {
 public:
  WinogradTiling(const Context& context, const Correlation& part);

  const WinogradAxis& height() const { return height_; }
  const WinogradAxis& width() const { return width_; }
  Index points() const { return height_.points() * width_.points(); }
  // Whether both axes have eight points.
  bool is_large() const { return points() == Index{kManyWinogradPoints} * kManyWinogradPoints; }
  Index pieces() const { return depth_.pieces * height_.pieces * width_.pieces; }
  Index products() const { return depth_.products() * height_.products() * width_.products(); }
  Index rows_of_tiles() const { return part_.output.size[kBatch] * depth_.tiles * height_.tiles; }
  Index tiles() const { return rows_of_tiles() * width_.tiles; }
  Index tile_outputs() const { return Index{height_.tile} * width_.tile; }

  // The taps of a piece, on the spatial axes.
  Box taps_of(Index piece) const;

  // A point may lie at infinity along the height, the width, both or neither. Each of these four
  // kinds of point leaves out its own set of pieces and tiles.
  static constexpr int kPointKinds = 4;
  int kind_of(Index point) const;
  bool piece_takes_part(Index piece, int point_kind) const;
  // Lists all tiles, with those that take part first, and returns the count of these.
  Index sort_tiles(int point_kind, Index* order) const;

  // Transformed values: for each point, a matrix whose rows are `pitch` apart.
  struct Points {
    std::byte* memory;
    Index pitch;
    Index stride;
  };
  Points points_for(Index rows, Index pitch) const;
  Index bytes_of(const Points& values) const { return context_.bytes(points() * values.stride); }

  // The input as rows of tiles, each holding one piece's channels after another's.
  Index channels() const { return part_.input.size[kChannel]; }
  Index input_channels() const { return round_up(channels(), context_.lanes()); }
  Points input_points() const {
    return points_for(tiles(), skewed(pieces() * input_channels(), context_.type));
  }
  Window window(Scratch& scratch) const;
  void transform_input(const Window& window, Index group, const Points& result) const;
  Work input_work() const;

  // Transforms between one group of an image and a row of points per tile.
  void evaluate_image(const Tensor& image, const Points& result) const;
  bool combine_image(const Points& values, const Tensor& image, const Epilogue& epilogue) const;

  // The same from a row per piece and input channel to one group of a filter. It zeroes the results
  // that are only rounding noise. That follows from their largest points, unless a row for each
  // input channel gives other magnitudes.
  bool combine_filter(const Points& values, const Tensor& filter, bool accumulate,
                      const std::byte* largest = nullptr) const;

  // The cost in moves of transforming one vector of a tile to or from the given spatial size.
  double transform_moves(Index spatial_size) const;
  // What one step spends on tables and loops, with so many transforms of all tiles and products.
  double calls(double transforms, double products) const;

 private:
  bool reads_in_place() const;
  Transform transform_for(const Points& values, Index channels, Scratch& scratch) const;
  template <typename Visit>
  void for_each_row(const Tensor& image, const Points& values, const Visit& visit) const;

  const Context& context_;
  const Correlation& part_;
  WinogradAxis depth_;
  WinogradAxis height_;
  WinogradAxis width_;
};

// Whether the transforms can read or write a tensor as it is.
inline bool has_whole_vectors(const Context& context, const Tensor& tensor, Axis channel_axis) {
  return tensor.type == context.type && tensor.stride[channel_axis] == 1 &&
         tensor.size[channel_axis] % context.lanes() == 0;
}

// The layout of the copy that is used when a tensor does not have whole vectors of channels. Its
// spare lanes are zeroed, since the guard would act on a stale NaN there.
Tensor padded_copy(const Context& context, const Layout& layout, const Tensor& source,
                   Scratch& scratch);

// The image itself, or else such a copy.
inline Tensor with_whole_vectors(const Context& context, const Tensor& image, Scratch& scratch) {
  if (has_whole_vectors(context, image, kChannel)) return image;
  return padded_copy(context, whole_vector_image(context, image.size), image, scratch);
}

}  // namespace fastconv
