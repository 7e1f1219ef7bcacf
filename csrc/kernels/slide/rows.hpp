// A filter sliding along the row that is in the lanes. Nearly every load straddles two cache lines,
// so with one load a product the multipliers would idle. But taps whose inputs lie whole vectors
// apart read the same vectors for different outputs, and a long tile loads each of those once. Taps
// half a vector apart share loads too, since one shuffle makes the vector between two others.
#pragma once

#include "kernels/gemm/tiles.hpp"
#include "kernels/slide/columns.hpp"

namespace fastconv {
namespace {

// Prefetches the memory of a later tile, which gains 5% on a signal that is not in L2. It takes two
// cache lines at a time, since a burst of prefetches stalls the loads.
template <typename T>
struct RowFetcher {
  static constexpr Index kAhead = 2048 / sizeof(T);
  static constexpr Index kLine = kCacheLineBytes / sizeof(T);

  const T* input;
  T* output;
  Index width;
  Index done = 0;

  FASTCONV_INLINE void advance() {
    if (done >= width) return;
    FASTCONV_UNROLL
    for (int line = 0; line < 2; ++line, done += kLine) {
      __builtin_prefetch(input + kAhead + done);
      __builtin_prefetch(output + kAhead + done, 1);
    }
  }
};

template <typename T, int... Lane>
FASTCONV_INLINE Vector<T> between(Vector<T> first, Vector<T> second,
                                  std::integer_sequence<int, Lane...>) {
  return shuffle<(kLanes<T> / 2 + Lane)...>(first, second);
}

// Adds the products of one run, whose taps read inputs `Halves` half vectors apart.
template <int Taps, int Halves, typename T, int Vectors>
FASTCONV_INLINE void add_run(Vector<T> (&sums)[Vectors], const T* input,
                             const Vector<T> (&weights)[Taps]) {
  // A place is where a vector starts, in half vectors.
  constexpr int kLastPlace = 2 * (Vectors - 1) + Halves * (Taps - 1);
  const auto read = [&](int place) { return load(input + place * (kLanes<T> / 2)); };
  const auto serve = [&](int place, Vector<T> value) __attribute__((always_inline)) {
    FASTCONV_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      const int start = place - Halves * tap;
      if (start < 0 || start % 2 != 0 || start / 2 >= Vectors) continue;
      sums[start / 2] = add_product(sums[start / 2], value, weights[tap]);
    }
  };
  Vector<T> previous = read(0);
  serve(0, previous);
  FASTCONV_UNROLL
  for (int place = 2; place <= kLastPlace; place += 2) {
    const Vector<T> next = read(place);
    serve(place - 1, between<T>(previous, next, Sequence<kLanes<T>>{}));
    serve(place, next);
    previous = next;
  }
  if (kLastPlace % 2 != 0) serve(kLastPlace, read(kLastPlace));
}

// Computes neighbouring vectors, the first of them at the span. If Halves is 0 it takes the taps
// one by one, in the same order, so the bits do not depend on the tile.
template <typename T, int Vectors, int Halves = 0>
void row_tile(const Slide& slide, const T* input, T* output, const LaneSpan<T>& span) {
  input += span.column;
  output += span.column;
  Vector<T> sums[Vectors];
  FASTCONV_UNROLL
  for (Vector<T>& sum : sums) sum = Vector<T>{};
  // The last run reads the inputs that no earlier tile or row has read.
  RowFetcher<T> fetcher{input + slide.runs[slide.run_count - 1].input, output, Vectors * kLanes<T>};
  for_each_run<T, Halves == 0 ? 1 : kLongestRowRun>(
      slide, [&]<int Taps>(const TapRun& run) __attribute__((always_inline)) {
        if constexpr (Vectors > kShortRowTile) fetcher.advance();
        const T* const first_weight = static_cast<const T*>(slide.weights) + run.weight;
        Vector<T> weights[Taps];
        FASTCONV_UNROLL
        for (int tap = 0; tap < Taps; ++tap) {
          weights[tap] = broadcast(first_weight[tap * slide.weight_step]);
        }
        add_run<Taps, Halves>(sums, opaque(input + run.input), weights);
      });

  // Lanes that an earlier vector has covered must not be added again. Adding -0 changes nothing.
  if (Vectors == 1 && slide.epilogue.accumulate) sums[0] = span.select(sums[0], -Vector<T>{});
  const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
    FASTCONV_UNROLL
    for (int index = 0; index < Vectors; ++index) body(sums[index], output + index * kLanes<T>);
  };
  finish<T>(slide.epilogue, for_each_sum, [](const T* biases) { return broadcast(*biases); });
}

// The long tile for the distance between the inputs of a run.
template <typename T, int Vectors, int Choice = 0>
FASTCONV_INLINE auto long_row_tile(Index input_step) {
  if constexpr (kIsFloating<T> && Choice < kRowSpacings) {
    constexpr int kHalves = kRowRunHalves[Choice];
    if (2 * input_step == kHalves * kLanes<T>) return &row_tile<T, Vectors, kHalves>;
    return long_row_tile<T, Vectors, Choice + 1>(input_step);
  } else {
    return &row_tile<T, Vectors>;
  }
}

template <typename T>
void slide_row(const Slide& slide) {
  assert_well_formed(slide);
  assert(slide.positions == 1);
  constexpr int kVectors = kShortRowTile * kTileVectors;
  const auto long_tile = long_row_tile<T, kVectors>(slide.input_step);
  for (Index line = 0; line < slide.lines; ++line) {
    const T* input = static_cast<const T*>(slide.input) + slide.input_lines[line];
    T* output = static_cast<T*>(slide.output) + slide.output_lines[line];
    Index done = 0;
    const auto take = [&](auto tile, Index width, Index end) {
      for (; done + width <= end; done += width) tile(slide, input, output, {done, slide.width});
    };
    take(long_tile, kVectors * kLanes<T>, slide.width);
    take(row_tile<T, kShortRowTile>, kShortRowTile * kLanes<T>, slide.width);
    take(row_tile<T, 1>, kLanes<T>, slide.width + kLanes<T> - 1);
  }
}

}  // namespace
}  // namespace fastconv
