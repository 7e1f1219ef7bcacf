// The least key of a window: of a few listed ones, or of a run of any length.
#pragma once

#include "kernels/selection/keys.hpp"

namespace fastconv {
namespace {

template <typename Key, int Vectors>
FASTCONV_INLINE void least_vectors(const Key* samples, const Index* offsets, Index count,
                                   Key* results) {
  Vector<Key> least[Vectors];
  FASTCONV_UNROLL
  for (int index = 0; index < Vectors; ++index) {
    least[index] = load(samples + offsets[0] + index * kLanes<Key>);
  }
  for (Index term = 1; term < count; ++term) {
    const Key* next = samples + offsets[term];
    FASTCONV_UNROLL
    for (int index = 0; index < Vectors; ++index) {
      least[index] = lesser(least[index], load(next + index * kLanes<Key>));
    }
  }
  FASTCONV_UNROLL
  for (int index = 0; index < Vectors; ++index) store(results + index * kLanes<Key>, least[index]);
}

template <typename Key>
void least_of_windows(const Windows& given) {
  assert(given.count > 0);
  // Enough to hide the loop over the offsets, and the latency of comparing 64-bit keys.
  constexpr int kVectors = 8;
  // A copy, so that the compiler knows that no store changes it.
  const Windows windows = given;
  for_each_row(windows, [&](Index start) {
    const Key* samples = static_cast<const Key*>(windows.samples) + start;
    Key* results = static_cast<Key*>(windows.results) + start;
    Index column = 0;
    for (; column + (kVectors - 1) * kLanes<Key> < windows.width;
         column += kVectors * kLanes<Key>) {
      least_vectors<Key, kVectors>(samples + column, windows.offsets, windows.count,
                                   results + column);
    }
    for (; column < windows.width; column += kLanes<Key>) {
      least_vectors<Key, 1>(samples + column, windows.offsets, windows.count, results + column);
    }
  });
}

// The method of van Herk, and of Gil and Werman. Cut a line into segments as long as the window.
// Each window is then the end of one segment and the start of the next, so it takes three
// comparisons whatever its length.
template <typename Key>
void running_least(const RunningLeast& given) {
  const RunningLeast running = given;
  const Index step = running.step;
  const Index span = (running.length - 1) * step;
  assert(step % kLanes<Key> == 0 && running.width <= step);
  for (Index line = 0; line < running.lines; ++line) {
    Key* keys = static_cast<Key*>(running.keys) + line * running.line_stride;
    for (Index segment = 0; segment + span < running.extent; segment += span + step) {
      const Index end = smaller(segment + running.width, running.extent - span);
      for (Index first = segment; first < end; first += kLanes<Key>) {
        Vector<Key> least = load(keys + first + span);
        for (Index place = first + span - step; place >= first; place -= step) {
          least = lesser(least, load(keys + place));
          store(keys + place, least);
        }
        const Index last = smaller(first + span, running.extent - span - 1);
        if (first + step <= last) least = load(keys + first + step + span);
        for (Index place = first + step; place <= last; place += step) {
          least = lesser(least, load(keys + place + span));
          store(keys + place, lesser(least, load(keys + place)));
        }
      }
    }
  }
}

}  // namespace
}  // namespace fastconv
