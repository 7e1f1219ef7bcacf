// How an axis continues past its ends, in the words of np.pad.
#pragma once

#include <algorithm>

#include "core/arithmetic.hpp"

namespace fastconv {

// For the axis a b c:
enum class PaddingMode {
  kConstant,   // v v | a b c | v v
  kEdge,       // a a | a b c | c c
  kReflect,    // c b | a b c | b a
  kSymmetric,  // b a | a b c | c b
  kWrap,       // b c | a b c | a b
};

// The period of a reflected or wrapped axis. A reflection's period is the axis forwards and then
// backwards.
constexpr Index period_of(PaddingMode mode, Index size) {
  if (mode == PaddingMode::kWrap) return size;
  return 2 * (mode == PaddingMode::kReflect ? size - 1 : size);
}

// Each position of a padded axis stands for an element. This returns the elements of the first
// position and of those after it, for as long as they are evenly spaced: a stretch. Its step may be
// negative or 0.
//
// The mode is not kConstant, the axis is not empty, and the positions may lie at any distance from
// it. There is at least one position, and their step is positive.
constexpr Range first_stretch(PaddingMode mode, const Range& positions, Index size) {
  const Index first = positions.first;
  const auto stretch = [&](Index element, Index direction, Index room) {
    const Index count = std::min(positions.count, ceil_divide(room, positions.step));
    return Range{element, count, direction * positions.step};
  };
  if (size == 1) return {0, positions.count, 0};
  if (first >= 0 && first < size) return stretch(first, 1, size - first);
  if (mode == PaddingMode::kEdge) {
    return first < 0 ? stretch(0, 0, -first) : Range{size - 1, positions.count, 0};
  }
  const Index period = period_of(mode, size);
  const Index place = first - floor_divide(first, period) * period;
  if (place < size) return stretch(place, 1, size - place);
  const Index repeats_end = mode == PaddingMode::kSymmetric ? 1 : 0;
  return stretch(period - place - repeats_end, -1, period - place);
}

// The element that one position stands for.
constexpr Index source_of(PaddingMode mode, Index position, Index size) {
  return first_stretch(mode, {position, 1}, size).first;
}

}  // namespace fastconv
