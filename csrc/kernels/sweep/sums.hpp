// Weighted sums of lines, for any set of taps.
#pragma once

#include "kernels/sweep/kernels.hpp"
#include "kernels/vector.hpp"

namespace fastconv {
namespace {

// Half the registers hold sums, and the weights of one run take most of the rest.
constexpr int kTileLines = 4;
constexpr int kTileWidth = kVectorRegisters / 2 / kTileLines;
constexpr int kLongestLineRun = kVectorRegisters == 32 ? 9 : 5;

// Covers a width with groups of `Vectors` vectors and then with single ones. The last of those
// overlaps its neighbour rather than the end.
template <typename T, int Vectors, typename Body>
FASTCONV_INLINE void for_each_group(Index width, const Body& body) {
  assert(width >= kLanes<T>);
  Index column = 0;
  for (; column + Vectors * kLanes<T> <= width; column += Vectors * kLanes<T>) {
    body.template operator()<Vectors>(column);
  }
  for (; column < width; column += kLanes<T>) {
    body.template operator()<1>(smaller(column, width - kLanes<T>));
  }
}

template <typename T, int Vectors>
FASTCONV_INLINE void fetch_ahead(const UpcomingLines& ahead, Index line, Index column) {
  if (ahead.start == nullptr) return;
  const char* first = ahead.start + line * ahead.line_bytes + column * ahead.element_bytes;
  FASTCONV_UNROLL
  for (int element = 0; element < Vectors * kLanes<T>; element += kCacheLineBytes / sizeof(T)) {
    __builtin_prefetch(first + element * ahead.element_bytes, 0, 2);
  }
}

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
FASTCONV_INLINE void sum_tile(const Lines& lines, const WeightedSum& sum, Index line,
                              Index column) {
  Vector<T> sums[Rows][Vectors];
  FASTCONV_UNROLL
  for (int index = 0; index < Rows * Vectors; ++index) {
    sums[index / Vectors][index % Vectors] = Vector<T>{};
  }
  const T* weights = static_cast<const T*>(sum.weights);
  for (const LineRun* run = sum.runs; run != sum.runs + sum.run_count; ++run) {
    assert(run->length >= 1 && run->length <= kLongestLineRun);
    const T* input = static_cast<const T*>(lines.input) + column + run->offset;
    const Index* offsets = lines.input_lines + line + run->line;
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
      if (sum.accumulate) sums[row][vector] += load(output + vector * kLanes<T>);
      store(output + vector * kLanes<T>, sums[row][vector]);
    }
  }
}

template <typename T>
void weighted_sum(const Lines& given_lines, const WeightedSum& given_sum) {
  // Copies, which no store to the output can be thought to change.
  const Lines lines = given_lines;
  const WeightedSum sum = given_sum;
  assert(!sum.accumulate || lines.width % kLanes<T> == 0);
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

// The input of a single tap for one vector of results.
template <typename T>
FASTCONV_INLINE const T* input_of(const Lines& lines, const LineRun& tap, Index line,
                                  Index column) {
  return static_cast<const T*>(lines.input) + lines.input_lines[line + tap.line] + tap.offset +
         column;
}

// Subtracting first makes the derivative of a flat region exactly zero.
template <typename T>
void weighted_differences(const Lines& given_lines, const WeightedSum& given_sum) {
  const Lines lines = given_lines;
  const WeightedSum sum = given_sum;
  assert(sum.run_count % 2 == 0 && !sum.accumulate);
  const auto tile = [&]<int Vectors>(Index line, Index column) __attribute__((always_inline)) {
    Vector<T> sums[Vectors];
    FASTCONV_UNROLL
    for (Vector<T>& value : sums) value = Vector<T>{};
    for (Index pair = 0; pair < sum.run_count / 2; ++pair) {
      const T* first = opaque(input_of<T>(lines, sum.runs[2 * pair], line, column));
      const T* second = opaque(input_of<T>(lines, sum.runs[2 * pair + 1], line, column));
      const Vector<T> weight = broadcast(static_cast<const T*>(sum.weights)[pair]);
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        const Index at = vector * kLanes<T>;
        sums[vector] = add_product(sums[vector], load(first + at) - load(second + at), weight);
      }
    }
    fetch_ahead<T, Vectors>(lines.ahead, line, column);
    T* output = static_cast<T*>(lines.output) + line * lines.output_stride + column;
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      store(output + vector * kLanes<T>, sums[vector]);
    }
  };
  // Neighbouring lines take turns, since they share most of their inputs while those are in L1.
  for (Index first = 0; first < lines.count; first += kTileLines) {
    const Index end = smaller(first + kTileLines, lines.count);
    for_each_group<T, 8>(lines.width,
                         [&]<int Vectors>(Index column) __attribute__((always_inline)) {
                           for (Index line = first; line < end; ++line) {
                             tile.template operator()<Vectors>(line, column);
                           }
                         });
  }
}

}  // namespace
}  // namespace fastconv
