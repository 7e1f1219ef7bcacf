// The matrix product for very few columns, as dot products: the lanes lie along the sum.
#pragma once

#include "kernels/gemm/tiles.hpp"

namespace fastconv {
namespace {

// Twelve sums, three vectors of `b` and one of `a` fill sixteen registers.
constexpr int kDotRows = 4;
constexpr int kDotColumns = 3;

template <typename T, int Rows, int Columns>
void dot_tile(const Gemm& gemm, Index row, Index column) {
  // A short last tile repeats its last row.
  Index rows[Rows];
  const T* a[Rows];
  FASTCONV_UNROLL
  for (int i = 0; i < Rows; ++i) {
    rows[i] = smaller(row + i, gemm.rows - 1);
    a[i] = static_cast<const T*>(gemm.a) + gemm.a_rows[rows[i]];
  }
  Vector<T> sums[Rows * Columns];
  FASTCONV_UNROLL
  for (Vector<T>& sum : sums) sum = Vector<T>{};
  const Index b_step = gemm.b_step;
  const Index depth = gemm.depth;

  for (Index segment = 0; segment < gemm.segments; ++segment) {
    const T* b = static_cast<const T*>(gemm.b) + gemm.b_segments[segment] + column * b_step;
    for (Index k = gemm.a_segments[segment], end = k + depth; k < end;) {
      Vector<T> b_values[Columns];
      FASTCONV_UNROLL
      for (int j = 0; j < Columns; ++j) b_values[j] = load(b + j * b_step);
      FASTCONV_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const Vector<T> a_value = load(a[i] + k);
        FASTCONV_UNROLL
        for (int j = 0; j < Columns; ++j) {
          sums[i * Columns + j] = add_product(sums[i * Columns + j], a_value, b_values[j]);
        }
      }
      k = opaque(k + kLanes<T>);
      b = opaque(b + kLanes<T>);
    }
  }

  Vector<T, 1> results[Rows * Columns];
  FASTCONV_UNROLL
  for (int index = 0; index < Rows * Columns; ++index) {
    results[index] = Vector<T, 1>{sum_of_lanes<T>(sums[index])};
  }
  const Epilogue epilogue = gemm.epilogue;
  for (int i = 0; i < Rows && row + i < gemm.rows; ++i) {
    T* const c = static_cast<T*>(gemm.c) + gemm.c_rows[row + i] + column;
    const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
      FASTCONV_UNROLL
      for (int j = 0; j < Columns; ++j) body(results[i * Columns + j], c + j, j);
    };
    finish<T, 1>(epilogue, for_each_sum,
                 [&](const T* biases, int j) { return load<T, 1>(biases + column + j); });
  }
}

template <typename T>
void dot(const Gemm& gemm) {
  assert(gemm.depth % kLanes<T> == 0 && gemm.a_step == 1 && !gemm.bias_by_row);
  for (Index row = 0; row < gemm.rows; row += kDotRows) {
    // A few columns use up their rows faster than memory brings the next ones unasked.
    if (gemm.a_ahead != 0) fetch_rows<T>(gemm, row + 4 * kDotRows, row + 5 * kDotRows);
    Index column = 0;
    for (; row + 1 == gemm.rows && column + kColumnsOfLoneRow <= gemm.columns;
         column += kColumnsOfLoneRow) {
      dot_tile<T, 1, kColumnsOfLoneRow>(gemm, row, column);
    }
    while (column < gemm.columns) {
      // Four columns go as two and two, not three and one.
      const Index left = gemm.columns - column;
      const Index columns = left == 4 ? 2 : smaller(left, kDotColumns);
      with_constant<1, kDotColumns>(
          columns, [&]<int Columns>() { dot_tile<T, kDotRows, Columns>(gemm, row, column); });
      column += columns;
    }
  }
}

}  // namespace
}  // namespace fastconv
