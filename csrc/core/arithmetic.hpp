// Integer division in the forms that blocking needs. Divisors are positive.
#pragma once

#include <algorithm>

#include "core/types.hpp"

namespace fastconv {

constexpr Index floor_divide(Index value, Index divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

constexpr Index ceil_divide(Index value, Index divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

constexpr Index round_up(Index value, Index multiple) {
  return ceil_divide(value, multiple) * multiple;
}

// The indices first, first + step, ... of one axis.
struct Range {
  Index first = 0;
  Index count = 0;
  Index step = 1;
};

// Block number `index` of an axis that is cut into blocks of `block`; the last may be short.
constexpr Range block_range(Index size, Index block, Index index) {
  return {index * block, std::min(block, size - index * block)};
}

// Drops the indices from `size` on.
constexpr Range clip(const Range& range, Index size) {
  const Index room = size - range.first;
  const Index fitting = range.step == 1 ? room : ceil_divide(room, range.step);
  return {range.first, std::clamp<Index>(fitting, 0, range.count), range.step};
}

// The positions within `range` whose indices lie in [0, size).
constexpr Range positions_inside(const Range& range, Index size) {
  const Index first = std::clamp<Index>(ceil_divide(-range.first, range.step), 0, range.count);
  const Index end = std::clamp(ceil_divide(size - range.first, range.step), first, range.count);
  return {first, end - first};
}

// Removes and returns the lowest digit of a number in mixed radix: how a flat task number
// becomes one index per axis.
constexpr Index take_digit(Index& number, Index radix) {
  if (radix == 1) return 0;
  const Index digit = number % radix;
  number /= radix;
  return digit;
}

}  // namespace fastconv
