#include "algorithms/methods/winograd/filter_points.hpp"

namespace fastconv {
namespace {

Index halfway_bytes(const Context& context, const WinogradTiling& tiling,
                    const WinogradTiling::Points& matrices) {
  return context.bytes(tiling.height().points() * tiling.width().piece_taps * matrices.stride);
}

}  // namespace

FilterPoints::FilterPoints(const Context& context, const WinogradTiling& tiling,
                           const Tensor& slice, Scratch& scratch)
    : context_(context),
      tiling_(tiling),
      halfway_(row_for(context, tiling, slice.size)),
      elements_(tiling.pieces() * slice.size[kChannel] * halfway_.pitch) {
  halfway_.memory = scratch.bytes(halfway_bytes(context, tiling, halfway_));
  Scratch inner;
  const Tensor filter =
      has_whole_vectors(context, slice, kFilterOutput)
          ? slice
          : padded_copy(context, whole_vector_filter(context, slice.size), slice, inner);
  const int columns = tiling.width().piece_taps;
  for (Index piece = 0; piece < tiling.pieces(); ++piece) {
    const Box box = tiling.taps_of(piece);
    Tensor taps = filter;
    for (const Axis axis : kSpatialAxes) taps.narrow(axis, box[axis]);
    for (int column = 0; column < columns; ++column) {
      const bool exists = column < taps.size[kWidth];
      winograd_kernels(context).evaluate_axis(
          {.taps = tiling.height().piece_taps,
           .present = exists ? static_cast<int>(taps.size[kHeight]) : 0,
           .point_count = tiling.height().points(),
           .lines = taps.size[kChannel],
           .width = halfway_.pitch,
           .filter = taps.address(exists ? column * taps.stride[kWidth] : 0),
           .tap_stride = taps.stride[kHeight],
           .line_stride = taps.stride[kChannel],
           .points = halfway_.memory + context.bytes(column * halfway_.stride +
                                                     piece * taps.size[kChannel] * halfway_.pitch),
           .point_stride = columns * halfway_.stride});
    }
  }
}

FilterPoints::Points FilterPoints::row_for(const Context& context, const WinogradTiling& tiling,
                                           const Extents& size) {
  return tiling.points_for(tiling.pieces() * size[kChannel],
                           round_up(size[kFilterOutput], context.lanes()));
}

FilterPoints::Points FilterPoints::tap(Index row, int column) const {
  Points matrix = halfway_;
  matrix.memory += context_.bytes((row * tiling_.width().piece_taps + column) * matrix.stride);
  return matrix;
}

void FilterPoints::evaluate(Index row, const Points& result, bool skips_ends) const {
  const int taps = tiling_.width().piece_taps;
  winograd_kernels(context_).evaluate_axis({.taps = taps,
                                            .present = taps,
                                            .point_count = tiling_.width().points(),
                                            .skips_ends = skips_ends,
                                            .lines = 1,
                                            .width = elements_,
                                            .filter = tap(row, 0).memory,
                                            .tap_stride = halfway_.stride,
                                            .points = result.memory,
                                            .point_stride = result.stride});
}

Work FilterPoints::work(const Context& context, const WinogradTiling& tiling, const Tensor& slice) {
  const Layout copied = whole_vector_filter(context, slice.size);
  const Points row = row_for(context, tiling, slice.size);
  Work work;
  if (!has_whole_vectors(context, slice, kFilterOutput))
    work.add_copy(context, copied.tensor, slice);
  // Scratch for a copy is counted even if this slice needs none, since the last, ragged one does.
  work.add_scratch(2 * static_cast<double>(copied.bytes()));
  work.add_scratch(static_cast<double>(halfway_bytes(context, tiling, row)));
  work.add_scratch(static_cast<double>(context.bytes(tiling.width().points() * row.stride)));
  const Index vectors = tiling.pieces() * slice.size[kChannel] * row.pitch / context.lanes();
  // Of the moves of a transform in one stage, as timed on a Zen 3.
  constexpr double kShare = 0.7;
  work.moves += kShare * static_cast<double>(vectors) *
                tiling.transform_moves(product(slice.size, kSpatialAxes) / tiling.pieces());
  return work;
}

}  // namespace fastconv
