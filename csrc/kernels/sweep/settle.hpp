// Truncation turns the last bit of a sum into a whole unit, so an integer result depends on the
// order of its sum. That matters only next to a whole number, and only there is it summed again.
#pragma once

#include "kernels/sweep/elements.hpp"
#include "kernels/sweep/sums.hpp"
#include "kernels/zip.hpp"

namespace fastconv {
namespace {

template <typename Mask>
FASTCONV_INLINE bool any_lane(Mask mask) {
#if defined(__AVX512F__) && FASTCONV_VECTOR_BYTES == 64
  return _mm512_movepi32_mask(same_bits<__m512i>(mask)) != 0;
#elif defined(__AVX2__) && FASTCONV_VECTOR_BYTES == 32
  return _mm256_movemask_epi8(same_bits<__m256i>(mask)) != 0;
#else
  const auto words = same_bits<Vector<std::int64_t>>(mask);
  std::int64_t any = 0;
  FASTCONV_UNROLL
  for (int word = 0; word < kLanes<std::int64_t>; ++word) any |= words[word];
  return any != 0;
#endif
}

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

template <typename T>
FASTCONV_INLINE Vector<T> ordered_sum(const Lines& lines, const OrderedSum& sum, Index line,
                                      Index column) {
  constexpr int kWide = kLanes<double>;
  constexpr int kParts = kLanes<T> / kWide;
  const auto input = [&](Index tap, int part) __attribute__((always_inline)) {
    return to_sum<double, T, kWide>(
        load<T, kWide>(input_of<T>(lines, sum.runs[tap], line, column) + part * kWide));
  };
  Vector<double> totals[kParts] = {};
  for (Index tap = 0; tap < sum.singles; ++tap) {
    FASTCONV_UNROLL
    for (int part = 0; part < kParts; ++part) totals[part] += input(tap, part) * sum.weights[tap];
  }
  // A product with 1 or -1 is exact, so fusing it changes no bit.
  const Vector<double> sign = broadcast(sum.subtract_pairs ? -1.0 : 1.0);
  for (Index tap = sum.singles; tap < sum.run_count; tap += 2) {
    FASTCONV_UNROLL
    for (int part = 0; part < kParts; ++part) {
      totals[part] += multiply_add(input(tap + 1, part), sign, input(tap, part)) * sum.weights[tap];
    }
  }
  if (sum.divisor != 1) {
    FASTCONV_UNROLL
    for (Vector<double>& total : totals) total /= sum.divisor;
  }
  if constexpr (kParts == 1) {
    return totals[0];
  } else {
    // Rounding to float32 could reach the next whole number, so truncation comes first.
    const Vector<std::int32_t, kWide> whole[] = {cast<std::int32_t, double, kWide>(totals[0]),
                                                 cast<std::int32_t, double, kWide>(totals[1])};
    return cast<T, std::int32_t, kLanes<T>>(
        joined<std::int32_t, kWide>(whole[0], whole[1], Sequence<kWide>{}));
  }
}

// The sums of one vector, with a negative margin where they are in doubt. Flat lanes need no sum.
template <typename T>
FASTCONV_INLINE Vector<T> settled(const Lines& lines, const OrderedSum& sum, Index line,
                                  Index column, Vector<T> fast, Vector<T> margins) {
  const Vector<T> zero{};
  if (!sum.keeps_flat) return ordered_sum<T>(lines, sum, line, column);
  const auto input = [&](Index tap) {
    return load(input_of<T>(lines, sum.runs[tap], line, column));
  };
  const Vector<T> level = input(0);
  // Two more inputs show most windows of a noisy image not to be flat.
  Vector<T> spread =
      absolute<T>(input(sum.run_count / 2) - level) + absolute<T>(input(sum.run_count - 1) - level);
  if (!any_lane((margins < zero ? spread : broadcast<T>(1)) == zero)) {
    return ordered_sum<T>(lines, sum, line, column);
  }
  for (Index tap = 1; tap < sum.run_count; ++tap) spread += absolute<T>(input(tap) - level);
  if (any_lane((margins < zero ? spread : zero) != zero)) {
    fast = ordered_sum<T>(lines, sum, line, column);
  }
  return spread == zero ? level : fast;
}

// Masks and saturated regions are in doubt throughout, so they are recognised several vectors at a
// time. Returns whether every window is flat, and if so stores the results.
template <typename T, int Vectors>
FASTCONV_INLINE bool store_if_flat(const Lines& lines, const OrderedSum& sum, Index line,
                                   Index column, T* output) {
  using Bits = decltype(Vector<T>{} < Vector<T>{});
  Vector<T> levels[Vectors];
  Bits changes[Vectors] = {};
  FASTCONV_UNROLL
  for (int vector = 0; vector < Vectors; ++vector) {
    levels[vector] = load(input_of<T>(lines, sum.runs[0], line, column) + vector * kLanes<T>);
  }
  for (Index tap = sum.run_count - 1; tap > 0; --tap) {
    const T* input = input_of<T>(lines, sum.runs[tap], line, column);
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      changes[vector] |=
          same_bits<Bits>(load(input + vector * kLanes<T>)) ^ same_bits<Bits>(levels[vector]);
    }
    // The first comparison nearly always gives a noisy image away.
    if (tap == sum.run_count - 1 && any_lane(changes[0] != 0)) return false;
  }
  FASTCONV_UNROLL
  for (int vector = 1; vector < Vectors; ++vector) changes[0] |= changes[vector];
  if (any_lane(changes[0] != 0)) return false;
  FASTCONV_UNROLL
  for (int vector = 0; vector < Vectors; ++vector) {
    store(output + vector * kLanes<T>, levels[vector]);
  }
  return true;
}

template <typename T>
void settle(const Lines& given_lines, const OrderedSum& given_sum) {
  const Lines lines = given_lines;
  const OrderedSum sum = given_sum;
  assert(lines.width % kLanes<T> == 0 && (sum.run_count - sum.singles) % 2 == 0);
  assert(!sum.keeps_flat || sum.run_count > 0);
  const Vector<T> tolerance = broadcast(static_cast<T>(sum.tolerance));
  for (Index line = 0; line < lines.count; ++line) {
    T* const output = static_cast<T*>(lines.output) + line * lines.output_stride;
    // Doubt is rare, so one test serves several vectors.
    for_each_group<T, 4>(lines.width, [&]<int Vectors>(Index first) __attribute__((always_inline)) {
      Vector<T> least = leeway<T>(load(output + first));
      FASTCONV_UNROLL
      for (int vector = 1; vector < Vectors; ++vector) {
        const Vector<T> next = leeway<T>(load(output + first + vector * kLanes<T>));
        least = next < least ? next : least;
      }
      if (!any_lane(least < tolerance)) [[likely]] {
        return;
      }
      if (sum.keeps_flat && store_if_flat<T, Vectors>(lines, sum, line, first, output + first)) {
        return;
      }
      for (Index column = first; column < first + Vectors * kLanes<T>; column += kLanes<T>) {
        const Vector<T> fast = load(output + column);
        const Vector<T> margins = leeway<T>(fast) - tolerance;
        if (any_lane(margins < Vector<T>{})) {
          store(output + column, settled<T>(lines, sum, line, column, fast, margins));
        }
      }
    });
  }
}

}  // namespace
}  // namespace fastconv
