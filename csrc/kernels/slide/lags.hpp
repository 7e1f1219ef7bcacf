// Some lags of a correlation, as dot products of any length.
//
// Nearly every load straddles two cache lines, so each must serve several products. A row of a tile
// holds neighbouring lags, which share one load of the inputs and shift the weights instead, and
// all rows share those weights. A shift only rotates the lanes in which a lag's terms are added,
// and sum_of_lanes() gives the same for any rotation. So the bits do not depend on the tile.
#pragma once

#include "kernels/epilogue.hpp"

namespace fastconv {
namespace {

constexpr LagTile kLagTile = kVectorRegisters >= 32 ? kLargeLagTile : kSmallLagTile;
constexpr int kLagRows = kLagTile.rows;
template <typename T>
constexpr int kLagColumns = kIsFloating<T> ? kLagTile.columns : 1;

// The lags of one row of a tile. Those before `first` belong to the row before it.
template <typename T>
struct LagRow {
  const T* input;
  T* output;
  Index first;
  T sums[kLagColumns<T>];
};

// The terms that each lane adds one after another: some short segments, or a part of a long one.
struct LagChain {
  Index first_segment;
  Index end_segment;
  Index start;
  Index depth;
};

template <typename T, typename Body>
FASTCONV_INLINE void for_each_chain(const Lags& lags, const Body& body) {
  const Index vectors = smaller((lags.depth + kLanes<T> - 1) / kLanes<T>, kLongestChain);
  const Index depth = vectors * kLanes<T>;
  const Index together = kLongestChain / vectors;
  for (Index first = 0; first < lags.segments; first += together) {
    for (Index start = 0; start < lags.depth; start += depth) {
      body(LagChain{first, smaller(first + together, lags.segments), start,
                    smaller(depth, lags.depth - start)});
    }
  }
}

template <typename T, int Rows, int Columns>
void add_lag_tile(const Lags& lags, const LagChain& chain, LagRow<T>* rows) {
  const Index depth = chain.depth;
  const Index shift = lags.lag_step;
  const Index last_shift = (Columns - 1) * shift;
  Vector<T> sums[Rows][Columns] = {};
  for (Index segment = chain.first_segment; segment < chain.end_segment; ++segment) {
    const T* const weights =
        static_cast<const T*>(lags.weights) + lags.weight_segments[segment] + chain.start;
    const Index input_start = lags.input_segments[segment] + chain.start;
    Index place = 0;

    // Near the ends of a segment, lanes without a term are neither read nor added to.
    const auto step = [&]<bool Whole>() __attribute__((always_inline)) {
      const auto read = [&](const T* values, Index first, Index count) {
        return Whole ? load(values + first) : load_between(values + first, -first, count - first);
      };
      Vector<T> shifted[Columns];
      FASTCONV_UNROLL
      for (int column = 0; column < Columns; ++column) {
        shifted[column] = read(weights, place - column * shift, depth);
      }
      FASTCONV_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const Vector<T> value = read(rows[row].input + input_start, place, depth + last_shift);
        FASTCONV_UNROLL
        for (int column = 0; column < Columns; ++column) {
          Vector<T>& sum = sums[row][column];
          const Vector<T> added = add_product(sum, value, shifted[column]);
          const Index first = column * shift - place;
          sum = Whole ? added : (lanes_between<T>(first, first + depth) ? added : sum);
        }
      }
      place += kLanes<T>;
    };
    while (place < depth + last_shift) {
      if (place < last_shift || place + kLanes<T> > depth) step.template operator()<false>();
      if (place < last_shift) continue;
      while (place + kLanes<T> <= depth) step.template operator()<true>();
    }
  }
  FASTCONV_UNROLL
  for (int row = 0; row < Rows; ++row) {
    FASTCONV_UNROLL
    for (int column = 0; column < Columns; ++column) {
      rows[row].sums[column] += sum_of_lanes<T>(sums[row][column]);
    }
  }
}

template <typename T, int Columns>
void finish_lags(const Lags& lags, const LagRow<T>& row) {
  for (Index column = row.first; column < Columns; ++column) {
    Vector<T, 1> sum{row.sums[column]};
    finish<T, 1>(
        lags.epilogue, [&](const auto& body) { body(sum, row.output + column * lags.output_step); },
        [](const T* biases) { return load<T, 1>(biases); });
  }
}

// Cuts the lines into rows of `Columns` lags, and takes the rows in tiles of even height.
template <typename T, int Columns>
void lags_in_rows(const Lags& lags) {
  Index line = 0;
  Index done = 0;
  Index remaining = lags.lines * ((lags.width + Columns - 1) / Columns);
  for (Index tiles = (remaining + kLagRows - 1) / kLagRows; tiles > 0; --tiles) {
    const Index count = remaining / tiles;
    remaining -= count;
    LagRow<T> rows[kLagRows];
    for (Index row = 0; row < count; ++row) {
      const Index lag = smaller(done, lags.width - Columns);
      rows[row] = {static_cast<const T*>(lags.input) + lags.input_lines[line] + lag * lags.lag_step,
                   static_cast<T*>(lags.output) + lags.output_lines[line] + lag * lags.output_step,
                   done - lag,
                   {}};
      done += Columns;
      if (done < lags.width) continue;
      ++line;
      done = 0;
    }
    for_each_chain<T>(lags, [&](const LagChain& chain) {
      with_constant<1, kLagRows>(
          count, [&]<int Rows>() { add_lag_tile<T, Rows, Columns>(lags, chain, rows); });
    });
    for (Index row = 0; row < count; ++row) finish_lags<T, Columns>(lags, rows[row]);
  }
}

template <typename T>
void dot_lags(const Lags& lags) {
  assert(lags.lines > 0 && lags.width > 0 && lags.depth > 0 && lags.lag_step >= 0);
  assert(lags.columns >= 1 && lags.columns <= smaller(lags.width, kLagColumns<T>));
  with_constant<1, kLagColumns<T>>(lags.columns,
                                   [&]<int Columns>() { lags_in_rows<T, Columns>(lags); });
}

}  // namespace
}  // namespace fastconv
