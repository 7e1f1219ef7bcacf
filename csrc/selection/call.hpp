// What a selection is asked to do: give each pixel the sample of some rank in its window.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sweep/filter.hpp"

namespace fastconv::selection {

// The window along one axis.
struct Side {
  sweep::Span span;
  PaddingMode mode;
};

// The rank that stands for a window's greatest sample.
constexpr Index kGreatest = -1;
// A window with any other rank than the least and the greatest has at most so many places.
constexpr Index kLargestRankedWindow = (Index{1} << 31) - 1;

// The images have one shape and one type, are not empty and do not overlap.
struct Call {
  sweep::Image input;
  sweep::Image output;
  // Each has its own axis. Only the extremes of a whole box may have more than three.
  std::vector<Side> sides;
  // In C order over the sides, with at least one sample. Null for a whole box.
  const std::uint8_t* mask;
  Index rank;
  const std::byte* constant;  // One element, for the padding.
  bool is_binary;             // As in Encoding.
  std::string_view method;    // Tests name one. If it is empty, the cheapest is taken.
};

}  // namespace fastconv::selection
