// Quick sums whose runs of taps lie across the lines.
#pragma once

#include "kernels/sweep/lines.hpp"

namespace fastconv {
namespace {

// Half the registers hold sums, and the weights of one run take most of the rest.
constexpr int kTileLines = 4;
constexpr int kTileWidth = kVectorRegisters / 2 / kTileLines;
constexpr int kLongestLineRun = kVectorRegisters == 32 ? 9 : 5;

template <int Length, typename T, int Rows, int Vectors>
FASTCONV_INLINE void add_run(Vector<T> (&sums)[Rows][Vectors], const T* input, const Index* lines,
                             const T* weights) {
  Vector<T> factors[Length];
  FASTCONV_UNROLL
  for (int tap = 0; tap < Length; ++tap) factors[tap] = broadcast(weights[tap]);
  FASTCONV_UNROLL
  for (int line = 0; line < Rows + Length - 1; ++line) {
    const T* source = opaque(input + lines[line]);
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      const Vector<T> value = load(source + vector * kLanes<T>);
      FASTCONV_UNROLL
      for (int row = 0; row < Rows; ++row) {
        if (line < row || line - row >= Length) continue;
        sums[row][vector] = add_product(sums[row][vector], value, factors[line - row]);
      }
    }
  }
}

template <typename T, int Rows, int Vectors>
FASTCONV_INLINE void sum_tile(const Lines& lines, const QuickSum& sum, Index line, Index column) {
  Vector<T> sums[Rows][Vectors];
  FASTCONV_UNROLL
  for (int index = 0; index < Rows * Vectors; ++index) {
    sums[index / Vectors][index % Vectors] = Vector<T>{};
  }
  const T* weights = sum.weights;
  for (const LineRun* run = sum.runs; run != sum.runs + sum.run_count; ++run) {
    assert(run->length >= 1 && run->length <= kLongestLineRun);
    const T* input = static_cast<const T*>(lines.input) + column + run->first.offset;
    const Index* offsets = lines.input_lines + line + run->first.line;
    if constexpr (Rows == 1) {
      for (Index tap = 0; tap < run->length; ++tap) {
        add_run<1>(sums, input, offsets + tap, weights + tap);
      }
    } else {
      with_constant<1, kLongestLineRun>(run->length,
                                        [&]<int Length>() __attribute__((always_inline)) {
                                          add_run<Length>(sums, input, offsets, weights);
                                        });
    }
    weights += run->length;
  }
  FASTCONV_UNROLL
  for (int row = 0; row < Rows; ++row) {
    fetch_ahead<T, Vectors>(lines.ahead, line + row, column);
    T* output = opaque(static_cast<T*>(lines.output) + (line + row) * lines.output_stride + column);
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      store(output + vector * kLanes<T>, sums[row][vector]);
    }
  }
}

template <typename T>
void quick_sum(const Lines& given_lines, const QuickSum& given_sum) {
  // Copies, which no store to the output can be thought to change.
  const Lines lines = given_lines;
  const QuickSum sum = given_sum;
  Index line = 0;
  for (; line + kTileLines <= lines.count; line += kTileLines) {
    for_each_group<T, kTileWidth>(lines.width,
                                  [&]<int Vectors>(Index column) __attribute__((always_inline)) {
                                    sum_tile<T, kTileLines, Vectors>(lines, sum, line, column);
                                  });
  }
  for (; line < lines.count; ++line) {
    for_each_group<T, 8>(lines.width,
                         [&]<int Vectors>(Index column) __attribute__((always_inline)) {
                           sum_tile<T, 1, Vectors>(lines, sum, line, column);
                         });
  }
}

}  // namespace
}  // namespace fastconv
