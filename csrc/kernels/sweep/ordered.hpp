// Sums in float64 that round every product and add in a given order, as SciPy's do. The order is
// fixed only within one sum, so the lanes and the vectors of a tile hold different results.
#pragma once

#include "kernels/sweep/elements.hpp"
#include "kernels/sweep/lines.hpp"

namespace fastconv {
namespace {

using Doubles = Vector<double>;
constexpr int kDoubles = kLanes<double>;

// As for_each_group. A single vector waits for each addition, so a rest of more than two takes
// another whole group, which overlaps its neighbour.
template <int Vectors, typename Body>
FASTCONV_INLINE void for_each_tile(Index width, const Body& body) {
  constexpr Index kWhole = Vectors * kDoubles;
  Index column = 0;
  for (; width >= kWhole && width - column > 2 * kDoubles; column += kWhole) {
    body.template operator()<Vectors>(smaller(column, width - kWhole));
  }
  for (; column < width; column += kDoubles) {
    body.template operator()<1>(smaller(column, width - kDoubles));
  }
}

template <int Vectors>
FASTCONV_INLINE void write_sums(const Doubles (&sums)[Vectors], const Lines& lines, Written written,
                                Index line, Index column) {
  fetch_ahead<double, Vectors>(lines.ahead, line, column);
  const Index first = line * lines.output_stride + column;
  const auto write = [&]<typename Stored>(Stored* output,
                                          const auto& convert) __attribute__((always_inline)) {
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      store<Stored, kDoubles>(output + vector * kDoubles, convert(sums[vector]));
    }
  };
  const auto narrowed = [](Doubles sum) { return cast<float, double, kDoubles>(sum); };
  if (written == Written::kFloat32)
    return write(static_cast<float*>(lines.output) + first, narrowed);
  double* const output = static_cast<double*>(lines.output) + first;
  if (written == Written::kFloat64) return write(output, [](Doubles sum) { return sum; });
  write(output, [&](Doubles sum) { return to_sum<double, float, kDoubles>(narrowed(sum)); });
}

template <bool Subtracts>
FASTCONV_INLINE Doubles paired(Doubles first, Doubles second) {
  return Subtracts ? first - second : first + second;
}

// The ordered sums of some vectors of results, from inputs of type T.
template <typename T, bool Subtracts, int Vectors>
FASTCONV_INLINE void add_in_order(Doubles (&sums)[Vectors], const Lines& lines,
                                  const OrderedSum& sum, Index line, Index column) {
  assert(sum.singles >= 1 && (sum.count - sum.singles) % 2 == 0);
  const auto start_of = [&](const Tap* tap) __attribute__((always_inline)) {
    return opaque(input_of<T>(lines, tap->place, line, column));
  };
  const auto input = [](const T* start, int vector) __attribute__((always_inline)) {
    return to_sum<double, T, kDoubles>(load<T, kDoubles>(start + vector * kDoubles));
  };
  const Tap* tap = sum.taps;
  const T* centre = start_of(tap);
  FASTCONV_UNROLL
  for (int vector = 0; vector < Vectors; ++vector)
    sums[vector] = input(centre, vector) * tap->weight;
  for (++tap; tap != sum.taps + sum.singles; ++tap) {
    const T* single = start_of(tap);
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector)
      sums[vector] += input(single, vector) * tap->weight;
  }
  for (; tap != sum.taps + sum.count; tap += 2) {
    const T* first = start_of(tap);
    const T* second = start_of(tap + 1);
    const Doubles weight = broadcast(tap->weight);
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      sums[vector] += paired<Subtracts>(input(first, vector), input(second, vector)) * weight;
    }
  }
}

// Adds `Pairs` pairs, from number `pair` on, to the sums of two lines. The first inputs of those
// lie in Pairs + 1 consecutive lines, and so do the second ones. The pass reaches `radius` lines
// each way.
template <bool Subtracts, int Pairs, int Vectors>
FASTCONV_INLINE void add_pairs(Doubles (&sums)[2][Vectors], const double* input, const Index* lines,
                               const Tap* taps, Index pair, Index radius) {
  Doubles weights[Pairs];
  const double* starts[2][Pairs + 1];
  FASTCONV_UNROLL
  for (int index = 0; index < Pairs; ++index) {
    weights[index] = broadcast(taps[1 + 2 * (pair + index)].weight);
  }
  FASTCONV_UNROLL
  for (int index = 0; index <= Pairs; ++index) {
    starts[0][index] = opaque(input + lines[pair + index]);
    starts[1][index] = opaque(input + lines[2 * radius + 1 - pair - index]);
  }
  FASTCONV_UNROLL
  for (int vector = 0; vector < Vectors; ++vector) {
    Doubles values[2][Pairs + 1];
    FASTCONV_UNROLL
    for (int number = 0; number < 2 * (Pairs + 1); ++number) {
      const int index = number / 2;
      const Doubles value = load(starts[number % 2][index] + vector * kDoubles);
      values[number % 2][index] = index > 0 && index < Pairs ? in_register(value) : value;
    }
    FASTCONV_UNROLL
    for (int number = 0; number < 2 * Pairs; ++number) {
      const int index = number / 2;
      const int row = number % 2;
      const Doubles both = paired<Subtracts>(values[0][index + row], values[1][index + 1 - row]);
      sums[row][vector] = in_register(sums[row][vector] + both * weights[index]);
    }
  }
}

// For a pass across the lines. Two lines share a quarter of their loads, which on a Zen 3 takes a
// quarter off the time of 17 taps, and two fifths off that of 65.
template <bool Subtracts, int Vectors>
FASTCONV_INLINE void pair_two_lines(const Lines& lines, const OrderedSum& sum, Written written,
                                    Index line, Index column) {
  const Index radius = sum.count / 2;
  const double* input = static_cast<const double*>(lines.input) + column;
  const Index* offsets = lines.input_lines + line;
  Doubles sums[2][Vectors];
  FASTCONV_UNROLL
  for (int index = 0; index < 2 * Vectors; ++index) {
    const double* centre = input + offsets[radius + index / Vectors];
    sums[index / Vectors][index % Vectors] =
        load(centre + index % Vectors * kDoubles) * sum.taps->weight;
  }
  Index pair = 0;
  for (; pair + 2 <= radius; pair += 2)
    add_pairs<Subtracts, 2>(sums, input, offsets, sum.taps, pair, radius);
  if (pair < radius) add_pairs<Subtracts, 1>(sums, input, offsets, sum.taps, pair, radius);
  write_sums(sums[0], lines, written, line, column);
  write_sums(sums[1], lines, written, line + 1, column);
}

// The arguments are copies, which no store to the output can be thought to change.
template <bool Subtracts>
void paired_lines(const Lines lines, OrderedSum sum, Written written) {
  assert(sum.singles == 1);
  sum.singles = 1;  // Now the compiler knows it.
  const bool crosses_lines = sum.taps->place.line != 0;
  const Index shared = crosses_lines ? lines.count / 2 * 2 : 0;
  // Lines that share their inputs take turns, while those are in L1.
  for_each_tile<4>(shared > 0 ? lines.width : 0,
                   [&]<int Vectors>(Index column) __attribute__((always_inline)) {
                     for (Index line = 0; line < shared; line += 2) {
                       pair_two_lines<Subtracts, Vectors>(lines, sum, written, line, column);
                     }
                   });
  for (Index line = shared; line < lines.count; ++line) {
    for_each_tile<8>(lines.width, [&]<int Vectors>(Index column) __attribute__((always_inline)) {
      Doubles sums[Vectors];
      add_in_order<double, Subtracts>(sums, lines, sum, line, column);
      write_sums(sums, lines, written, line, column);
    });
  }
}

inline void paired_sum(const Lines& lines, const OrderedSum& sum, Written written) {
  (sum.subtracts ? paired_lines<true> : paired_lines<false>)(lines, sum, written);
}

// Adds a group's taps to the sums of the lines from `First` up to `End`.
template <bool Fused, int First, int End, int Rows, int Vectors>
FASTCONV_INLINE void add_shared(Doubles (&sums)[Rows][Vectors], const double* input,
                                const Index* lines, const SharedTap* tap, Index count) {
  for (const SharedTap* end = tap + count; tap != end; ++tap) {
    const double* source = opaque(input + lines[tap->place.line] + tap->place.offset);
    Doubles weights[2];
    FASTCONV_UNROLL
    for (int row = First; row < End; ++row) weights[row] = broadcast(tap->weights[row]);
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      Doubles value = load(source + vector * kDoubles);
      if constexpr (End - First > 1) value = in_register(value);
      FASTCONV_UNROLL
      for (int row = First; row < End; ++row) {
        Doubles& sum = sums[row][vector];
        sum =
            Fused ? add_product(sum, value, weights[row]) : in_register(sum + value * weights[row]);
      }
    }
  }
}

template <bool Fused, int Rows, int Vectors>
FASTCONV_INLINE void shared_tile(const Lines& lines, const SharedSum& sum, Written written,
                                 Index line, Index column) {
  Doubles sums[Rows][Vectors];
  FASTCONV_UNROLL
  for (int index = 0; index < Rows * Vectors; ++index) {
    sums[index / Vectors][index % Vectors] = broadcast(sum.start);
  }
  const double* input = static_cast<const double*>(lines.input) + column;
  const Index* offsets = lines.input_lines + line;
  const SharedTap* taps = sum.taps;
  for (const TapGroup* group = sum.groups; group != sum.groups + sum.group_count; ++group) {
    if (group->readers == Readers::kSecond) {
      add_shared<Fused, 1, Rows>(sums, input, offsets, taps, Rows == 2 ? group->count : 0);
    } else if (Rows == 1 || group->readers == Readers::kFirst) {
      add_shared<Fused, 0, 1>(sums, input, offsets, taps, group->count);
    } else {
      add_shared<Fused, 0, Rows>(sums, input, offsets, taps, group->count);
    }
    taps += group->count;
  }
  FASTCONV_UNROLL
  for (int row = 0; row < Rows; ++row) write_sums(sums[row], lines, written, line + row, column);
}

template <bool Fused>
void shared_lines(const Lines lines, const SharedSum sum, Written written) {
  // Four registers are left for the two weights, the input and the product.
  constexpr int kVectors = kVectorRegisters == 32 ? 8 : 6;
  const Index even = lines.count / 2 * 2;
  for_each_tile<kVectors>(lines.width,
                          [&]<int Vectors>(Index column) __attribute__((always_inline)) {
                            for (Index line = 0; line < even; line += 2) {
                              shared_tile<Fused, 2, Vectors>(lines, sum, written, line, column);
                            }
                          });
  if (even == lines.count) return;
  for_each_tile<8>(lines.width, [&]<int Vectors>(Index column) __attribute__((always_inline)) {
    shared_tile<Fused, 1, Vectors>(lines, sum, written, even, column);
  });
}

inline void shared_sum(const Lines& lines, const SharedSum& sum, Written written) {
  (sum.exact_products ? shared_lines<true> : shared_lines<false>)(lines, sum, written);
}

}  // namespace
}  // namespace fastconv
