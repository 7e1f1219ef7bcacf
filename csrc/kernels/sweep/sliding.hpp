// Quick sums of neighbours within a line.
//
// A load for each tap would nearly always straddle two cache lines, and take three times as long
// as its multiplication. So the taps are taken in groups, and the one vector that is loaded for a
// group is multiplied by each of its weights, into as many partial sums. Those are out of line with
// each other by a step each, which one shuffle apiece puts right at the end.
#pragma once

#include "kernels/sweep/quick.hpp"

namespace fastconv {
namespace {

// Steps up to 4 cover stereo, complex numbers, RGB and RGBA. No shift may exceed one vector.
template <typename T>
constexpr int kLongestStep = kLanes<T> / 2 < 4 ? kLanes<T> / 2 : 4;

template <typename T, int Step>
class Slider {
 public:
  // Computes the vectors of results from `first` up to `end`.
  static void run(const Lines& lines, const QuickSum& sum, Index line, Index first, Index end) {
    const UpcomingLines ahead = lines.ahead;
    // GCC would compare the divisor again for every vector.
    const bool divides = opaque(Index{sum.divisor != 1}) != 0;
    const T divisor = sum.divisor;
    T* const output = static_cast<T*>(lines.output) + line * lines.output_stride;
    const Taps taps{sum.runs, sum.runs + sum.run_count, lines.input_lines + line, sum.weights};
    // The vector for a group is the input of its last tap.
    const T* const input = static_cast<const T*>(lines.input) + (kGroup - 1) * Step;
    V previous[kGroup][1];
    add_groups(previous, input + first - kLanes<T>, taps);
    const auto tile = [&]<int Vectors>(Index column) __attribute__((always_inline)) {
      V partial[kGroup][Vectors];
      add_groups(partial, input + column, taps);
      fetch_ahead<T, Vectors>(ahead, line, column);
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        V total = aligned_total(previous, partial, vector, Sequence<kGroup>{});
        if (divides) total /= divisor;
        store(output + column + vector * kLanes<T>, total);
        FASTCONV_UNROLL
        for (int tap = 0; tap < kGroup; ++tap) previous[tap][0] = partial[tap][vector];
      }
    };
    Index column = first;
    for (; column + kTileWidth * kLanes<T> <= end; column += kTileWidth * kLanes<T>) {
      tile.template operator()<kTileWidth>(column);
    }
    for (; column < end; column += kLanes<T>) tile.template operator()<1>(column);
  }

 private:
  using V = Vector<T>;
  static constexpr int kGroup =
      kMostPartialSums - ((kMostPartialSums - 1) * Step > kLanes<T> ? 1 : 0);

  struct Taps {
    const LineRun* first;
    const LineRun* end;
    const Index* lines;
    const T* weights;
  };

  template <int Count, int Vectors>
  static FASTCONV_INLINE void add_group(V (&partial)[kGroup][Vectors], const T* input,
                                        const T* weights) {
    V values[Vectors];
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      values[vector] = load(input + vector * kLanes<T>);
    }
    FASTCONV_UNROLL
    for (int tap = 0; tap < Count; ++tap) {
      const V weight = broadcast(weights[tap]);
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        partial[tap][vector] = add_product(partial[tap][vector], values[vector], weight);
      }
    }
  }

  template <int Vectors>
  static FASTCONV_INLINE void add_groups(V (&partial)[kGroup][Vectors], const T* column,
                                         const Taps& taps) {
    FASTCONV_UNROLL
    for (int index = 0; index < kGroup * Vectors; ++index) {
      partial[index / Vectors][index % Vectors] = V{};
    }
    const T* weights = taps.weights;
    for (const LineRun* run = taps.first; run != taps.end; ++run) {
      const T* input = column + taps.lines[run->first.line] + run->first.offset;
      Index left = run->length;
      for (; left >= kGroup; left -= kGroup, weights += kGroup, input += kGroup * Step) {
        add_group<kGroup>(partial, input, weights);
      }
      if (left == 0) continue;
      with_constant<1, kGroup - 1>(left, [&]<int Count>() __attribute__((always_inline)) {
        add_group<Count>(partial, input, weights);
      });
      weights += left;
    }
  }

  template <int Shift, int... Lane>
  static FASTCONV_INLINE V delayed(V previous, V present, std::integer_sequence<int, Lane...>) {
    return shuffle<(kLanes<T> - Shift + Lane)...>(previous, present);
  }

  template <int Vectors, int... Tap>
  static FASTCONV_INLINE V aligned_total(const V (&previous)[kGroup][1],
                                         const V (&partial)[kGroup][Vectors], int vector,
                                         std::integer_sequence<int, Tap...>) {
    return (... + delayed<(kGroup - 1 - Tap) * Step>(previous[Tap][0], partial[Tap][vector],
                                                     Sequence<kLanes<T>>{}));
  }
};

template <typename T>
void sliding_sum(const Lines& lines, const QuickSum& sum) {
  assert(sum.step >= 1 && sum.step <= kLongestStep<T> && lines.width >= kLanes<T>);
  const Index whole = lines.width / kLanes<T> * kLanes<T>;
  with_constant<1, kLongestStep<T>>(sum.step, [&]<int Step>() {
    for (Index line = 0; line < lines.count; ++line) {
      Slider<T, Step>::run(lines, sum, line, 0, whole);
      // The last vector overlaps its neighbour rather than the end.
      if (whole < lines.width) {
        Slider<T, Step>::run(lines, sum, line, lines.width - kLanes<T>, lines.width);
      }
    }
  });
}

}  // namespace
}  // namespace fastconv
