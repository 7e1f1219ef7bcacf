// Means over a box of whole numbers, at a cost that does not grow with it. Unlike a running sum,
// these need not start at the beginning of a line, so a sweep may cut it anywhere.
#pragma once

#include "kernels/sweep/lines.hpp"

namespace fastconv {
namespace {

// A division, unlike a product with the reciprocal, is exact wherever the mean is whole.
template <typename T>
FASTCONV_INLINE auto mean_of(const BoxMean& box) {
  return [size = broadcast(static_cast<T>(box.size))](Vector<T> sum) { return sum / size; };
}

// Sums `size` consecutive lines for each of `count` results. Cut into blocks of `size` lines, every
// window is a suffix of one block and a prefix of the next. The suffixes wait in the output.
template <int Vectors, typename T, typename Input, typename Finish>
FASTCONV_INLINE void sum_windows(Index size, Index count, const Input& input, T* output,
                                 Index output_stride, const Finish& finish) {
  for (Index first = 0; first < count; first += size) {
    const Index end = smaller(first + size, count);
    Vector<T> sums[Vectors];
    const auto add_line = [&](Index line) __attribute__((always_inline)) {
      const T* source = input(line);
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        sums[vector] += load(source + vector * kLanes<T>);
      }
    };
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) sum = Vector<T>{};
    for (Index line = first + size - 1; line >= first; --line) {
      add_line(line);
      if (line >= end) continue;
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        store(output + line * output_stride + vector * kLanes<T>, sums[vector]);
      }
    }
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) sum = Vector<T>{};
    for (Index line = first; line < end; ++line) {
      if (line > first) add_line(line + size - 1);
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        T* result = output + line * output_stride + vector * kLanes<T>;
        store(result, finish(load(result) + sums[vector]));
      }
    }
  }
}

template <typename T>
void box_across_lines(const Lines& given_lines, const BoxMean& box) {
  const Lines lines = given_lines;
  const auto mean = mean_of<T>(box);
  assert(box.size >= 1);
  for_each_group<T, 4>(lines.width, [&]<int Vectors>(Index column) {
    const T* input = static_cast<const T*>(lines.input) + column;
    for (Index line = 0; line < lines.count; ++line) {
      fetch_ahead<T, Vectors>(lines.ahead, line, column);
    }
    sum_windows<Vectors>(
        box.size, lines.count, [&](Index line) { return input + lines.input_lines[line]; },
        static_cast<T*>(lines.output) + column, lines.output_stride, mean);
  });
}

// The sum of a few rows, element by element.
template <typename T>
struct RowSum {
  static constexpr int kMostRows = 12;
  const T* rows[kMostRows];
  int count = 0;

  FASTCONV_INLINE void add(const T* first, Index number, Index step) {
    assert(count + number <= kMostRows);
    for (Index index = 0; index < number; ++index) rows[count++] = first + index * step;
  }

  template <typename Finish>
  FASTCONV_INLINE void write(T* output, Index width, const Finish& finish) const {
    for_each_group<T, 8>(width, [&]<int Vectors>(Index column) __attribute__((always_inline)) {
      Vector<T> sums[Vectors];
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        sums[vector] = load(rows[0] + column + vector * kLanes<T>);
      }
      for (int row = 1; row < count; ++row) {
        const T* source = opaque(rows[row] + column);
        FASTCONV_UNROLL
        for (int vector = 0; vector < Vectors; ++vector) {
          sums[vector] += load(source + vector * kLanes<T>);
        }
      }
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        store(output + column + vector * kLanes<T>,
              finish(sums[vector], column + vector * kLanes<T>));
      }
    });
  }
};

// Prefix sums do not vectorise along the lanes. So neighbours are first summed in fours and those
// in sixteens, which lie whole vectors apart and can be summed as if they were lines. The rest of
// a size that is no multiple of sixteen is added as fours and single inputs.
template <typename T>
void box_within_lines(const Lines& given_lines, const BoxMean& box) {
  const Lines lines = given_lines;
  constexpr Index kRadix = 4;
  // Up to this many terms, adding them is cheaper than another level of sums.
  constexpr Index kFewTerms = 8;
  constexpr Index kFewSixteens = RowSum<T>::kMostRows - 2 * (kRadix - 1);
  const auto mean = mean_of<T>(box);
  const auto unchanged = [](Vector<T> sum, auto...) { return sum; };
  assert(box.size >= 1 && box.step >= 1);
  for (Index line = 0; line < lines.count; ++line) {
    const T* level = static_cast<const T*>(lines.input) + lines.input_lines[line];
    T* spare = static_cast<T*>(box.scratch);
    Index terms = box.size;
    Index step = box.step;
    RowSum<T> total;
    for (int depth = 0; depth < 2 && terms > kFewTerms; ++depth) {
      total.add(level + (terms - terms % kRadix) * step, terms % kRadix, step);
      RowSum<T> fours;
      fours.add(level, kRadix, step);
      terms /= kRadix;
      step *= kRadix;
      fours.write(spare, lines.width + (terms - 1) * step, unchanged);
      level = spare;
      spare += box.scratch_stride;
    }
    if (step == box.step * kRadix * kRadix && terms > kFewSixteens) {
      for (Index column = 0; column < step; column += kLanes<T>) {
        sum_windows<1>(
            terms, (lines.width + step - 1) / step,
            [&](Index index) { return level + index * step + column; }, spare + column, step,
            unchanged);
      }
      total.add(spare, 1, 0);
    } else {
      total.add(level, terms, step);
    }
    total.write(static_cast<T*>(lines.output) + line * lines.output_stride, lines.width,
                [&](Vector<T> sum, Index column) {
                  fetch_ahead<T, 1>(lines.ahead, line, column);
                  return mean(sum);
                });
  }
}

}  // namespace
}  // namespace fastconv
