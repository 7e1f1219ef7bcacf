// The largest magnitudes among some elements, by which the guard judges a tile. A NaN is passed
// over.
#pragma once

#include "kernels/zip.hpp"

namespace fastconv {
namespace {

template <typename T>
FASTCONV_INLINE Vector<T> with_peak(Vector<T> peak, Vector<T> value) {
  return larger<T>(absolute<T>(value), peak);
}

// Stores the lanes that lie before the end of a row.
template <typename T>
FASTCONV_INLINE void store_up_to(T* address, Vector<T> value, Index room) {
  if (room >= kLanes<T>) return store(address, value);
  T lanes[kLanes<T>];
  store(lanes, value);
  copy_short<T, kLanes<T> / 2>(address, lanes, room);
}

// With the terms in the lanes, each result is first a vector. Folding two such vectors into one
// halves the lanes that a result takes, until each has one.
template <typename T, int... Lane>
FASTCONV_INLINE Vector<T> folded(Vector<T> first, Vector<T> second,
                                 std::integer_sequence<int, Lane...>) {
  return larger<T>(shuffle<(2 * Lane)...>(first, second),
                   shuffle<(2 * Lane + 1)...>(first, second));
}

template <typename T, int Count>
FASTCONV_INLINE Vector<T> folded(const Vector<T>* vectors) {
  if constexpr (Count == 1) {
    return vectors[0];
  } else {
    return folded<T>(folded<T, Count / 2>(vectors), folded<T, Count / 2>(vectors + Count / 2),
                     Sequence<kLanes<T>>{});
  }
}

// The peaks of a vector of neighbouring results. Those past the end of the row repeat its last.
template <typename T>
FASTCONV_INLINE Vector<T> peaks_of_runs(const Peaks& peaks, const T* input, Index room) {
  // Each takes a register for its address.
  constexpr int kTogether = kLanes<T> < 8 ? kLanes<T> : 8;
  Vector<T> groups[kLanes<T> / kTogether] = {};
  for (int first = 0; first < kLanes<T> && first < room; first += kTogether) {
    const T* runs[kTogether];
    Vector<T> largest[kTogether] = {};
    FASTCONV_UNROLL
    for (int run = 0; run < kTogether; ++run) {
      runs[run] = input + smaller(first + run, room - 1) * peaks.input_step;
    }
    const auto take = [&](const auto& load_from) __attribute__((always_inline)) {
      FASTCONV_UNROLL
      for (int run = 0; run < kTogether; ++run) {
        largest[run] = with_peak<T>(largest[run], load_from(runs[run]));
      }
    };
    Index term = 0;
    for (; term + kLanes<T> <= peaks.terms; term += kLanes<T>) {
      take([&](const T* run) {
        __builtin_prefetch(run + term + 2 * kLanes<T> * peaks.input_step);
        return load(run + term);
      });
    }
    if (term < peaks.terms) {
      take([&](const T* run) { return load_between(run + term, 0, peaks.terms - term); });
    }
    groups[first / kTogether] = folded<T, kTogether>(largest);
  }
  return folded<T, kLanes<T> / kTogether>(groups);
}

// With the results in the lanes, each term is read several vectors at a time, since the terms may
// lie in planes far apart. The last vector may be partly filled.
template <typename T, int Vectors>
FASTCONV_INLINE void peaks_of_rows(const Peaks& peaks, const T* input, T* output, Index room) {
  Vector<T> largest[Vectors] = {};
  const Index last = room - (Vectors - 1) * kLanes<T>;
  for (Index term = 0; term < peaks.terms; ++term) {
    const T* const row = input + peaks.term_offsets[term];
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      const T* const address = row + vector * kLanes<T>;
      __builtin_prefetch(address + 2 * peaks.input_row_stride, 0, 2);
      const bool is_whole = vector + 1 < Vectors || last >= kLanes<T>;
      largest[vector] =
          with_peak<T>(largest[vector], is_whole ? load(address) : load_between(address, 0, last));
    }
  }
  FASTCONV_UNROLL
  for (int vector = 0; vector < Vectors; ++vector) {
    store_up_to(output + vector * kLanes<T>, largest[vector], room - vector * kLanes<T>);
  }
}

template <typename T>
void find_peaks(const Peaks& given) {
  const Peaks peaks = given;
  assert(peaks.terms > 0 && (peaks.term_offsets == nullptr || peaks.input_step == 1));
  constexpr int kMostVectors = 8;
  const Index step = (peaks.term_offsets == nullptr ? 1 : kMostVectors) * kLanes<T>;
  for (Index row = 0; row < peaks.rows; ++row) {
    for (Index first = 0; first < peaks.width; first += step) {
      const T* const input = static_cast<const T*>(peaks.input) + row * peaks.input_row_stride +
                             first * peaks.input_step;
      T* const output = static_cast<T*>(peaks.output) + row * peaks.output_row_stride + first;
      const Index room = smaller(peaks.width - first, step);
      if (peaks.term_offsets == nullptr) {
        store_up_to(output, peaks_of_runs(peaks, input, room), room);
        continue;
      }
      with_constant<1, kMostVectors>((room + kLanes<T> - 1) / kLanes<T>,
                                     [&]<int Vectors>() __attribute__((always_inline)) {
                                       peaks_of_rows<T, Vectors>(peaks, input, output, room);
                                     });
    }
  }
}

}  // namespace
}  // namespace fastconv
