// Truncation turns the last bit of a sum into a whole unit, so an integer result depends on the
// order of its sum. That matters only next to a whole number, and only there is it summed again.
#pragma once

#include "kernels/sweep/ordered.hpp"
#include "kernels/zip.hpp"

namespace fastconv {
namespace {

// How far each sum can err before it is truncated to another number. Zero is no such boundary, so
// sums are taken to be at least a half.
template <typename T>
FASTCONV_INLINE Vector<T> leeway(Vector<T> sum) {
  // Adding this rounds to a whole number. A larger sum has a tolerance above 1, so is in doubt.
  const Vector<T> rounder = broadcast<T>(sizeof(T) == 4 ? 0x1p23 : 0x1p52);
  const Vector<T> half = broadcast<T>(0.5);
  Vector<T> size = absolute<T>(sum);
  size = size > half ? size : half;
  return absolute<T>((size + rounder) - rounder - size);
}

// The results that one vector of quick sums stands for.
FASTCONV_INLINE Vector<float> summed_again(const Lines& lines, const OrderedSum& sum, Index line,
                                           Index column) {
  Doubles sums[2];
  if (sum.subtracts) {
    add_in_order<float, true>(sums, lines, sum, line, column);
  } else {
    add_in_order<float, false>(sums, lines, sum, line, column);
  }
  // Rounding to float32 could reach the next whole number, so truncation comes first.
  return cast<float, std::int32_t, kLanes<float>>(joined<std::int32_t, kDoubles>(
      cast<std::int32_t, double, kDoubles>(sums[0]), cast<std::int32_t, double, kDoubles>(sums[1]),
      Sequence<kDoubles>{}));
}

template <typename T>
class Settler {
 public:
  Settler(const Lines& lines, const Settling& settling)
      : lines_(lines),
        sum_(settling.sum),
        keeps_flat_(settling.keeps_flat),
        tolerance_(broadcast(static_cast<T>(settling.tolerance))) {}

  template <int Vectors>
  FASTCONV_INLINE void settle(Index line, Index first) {
    T* const output = static_cast<T*>(lines_.output) + line * lines_.output_stride;
    // Doubt is rare, so one test serves several vectors.
    V least = leeway<T>(load(output + first));
    FASTCONV_UNROLL
    for (int vector = 1; vector < Vectors; ++vector) {
      const V next = leeway<T>(load(output + first + vector * kLanes<T>));
      least = next < least ? next : least;
    }
    if (!any_lane(least < tolerance_)) [[likely]] {
      return;
    }
    const bool is_flat = all_flat<Vectors>(line, first);
    for (Index column = first; column < first + Vectors * kLanes<T>; column += kLanes<T>) {
      if (is_flat) {
        store(output + column, of_flat_windows(line, column));
      } else if (const Mask doubts = leeway<T>(load(output + column)) < tolerance_;
                 any_lane(doubts)) {
        store(output + column, of_any_windows(line, column, doubts));
      }
    }
  }

 private:
  using V = Vector<T>;
  using Mask = decltype(V{} < V{});

  FASTCONV_INLINE V input(Index tap, Index line, Index column) const {
    return load(input_of<T>(lines_, sum_.taps[tap].place, line, column));
  }

  // Sums in float64 are ordered already.
  FASTCONV_INLINE V ordered(Index line, Index column) const {
    if constexpr (sizeof(T) == 4) {
      return summed_again(lines_, sum_, line, column);
    } else {
      return load(static_cast<const T*>(lines_.output) + line * lines_.output_stride + column);
    }
  }

  // Masks and saturated regions are in doubt throughout, so they are recognised several vectors at
  // a time.
  template <int Vectors>
  FASTCONV_INLINE bool all_flat(Index line, Index column) const {
    Mask levels[Vectors];
    Mask changes[Vectors] = {};
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      levels[vector] = same_bits<Mask>(input(0, line, column + vector * kLanes<T>));
    }
    for (Index tap = sum_.count - 1; tap > 0; --tap) {
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        changes[vector] |=
            same_bits<Mask>(input(tap, line, column + vector * kLanes<T>)) ^ levels[vector];
      }
      // The first comparison nearly always gives a noisy image away.
      if (tap == sum_.count - 1 && any_lane(changes[0] != 0)) return false;
    }
    FASTCONV_UNROLL
    for (int vector = 1; vector < Vectors; ++vector) changes[0] |= changes[vector];
    return !any_lane(changes[0] != 0);
  }

  // The result of a flat window depends only on its level, which seldom changes.
  FASTCONV_INLINE V of_flat_windows(Index line, Index column) {
    const V level = input(0, line, column);
    if (keeps_flat_) return level;
    if (any_lane(level != last_level_)) {
      last_level_ = level;
      last_result_ = ordered(line, column);
    }
    return last_result_;
  }

  FASTCONV_INLINE V of_any_windows(Index line, Index column, Mask doubts) const {
    if (!keeps_flat_) return ordered(line, column);
    const V level = input(0, line, column);
    // Two more inputs show most windows of a noisy image not to be flat.
    Mask flat = (input(sum_.count / 2, line, column) == level) &
                (input(sum_.count - 1, line, column) == level);
    if (!any_lane(flat & doubts)) return ordered(line, column);
    for (Index tap = 1; tap < sum_.count; ++tap) flat &= input(tap, line, column) == level;
    return flat ? level : ordered(line, column);
  }

  // Copies, which no store to the output can be thought to change.
  const Lines lines_;
  const OrderedSum sum_;
  const bool keeps_flat_;
  const V tolerance_;
  V last_level_{};
  V last_result_{};
};

template <typename T>
void settle(const Lines& lines, const Settling& settling) {
  assert(lines.width % kLanes<T> == 0 && settling.sum.count > 0);
  Settler<T> settler(lines, settling);
  for (Index line = 0; line < lines.count; ++line) {
    for_each_group<T, 4>(lines.width, [&]<int Vectors>(Index first) __attribute__((always_inline)) {
      settler.template settle<Vectors>(line, first);
    });
  }
}

}  // namespace
}  // namespace fastconv
