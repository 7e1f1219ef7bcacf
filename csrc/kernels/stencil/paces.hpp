// Which inputs and outputs of a 3x3 window meet, along one axis of a patch.
#pragma once

#include "kernels/stencil/kernels.hpp"
#include "kernels/vector.hpp"

namespace fastconv {
namespace {

constexpr int tap_between(Pace pace, int input, int output) {
  if (pace == Pace::kDoubling) return output + 2 - 2 * input;
  return input - (pace == Pace::kHalving ? 2 * output : output);
}
constexpr bool is_tap(int tap) { return tap >= 0 && tap < kSquareTaps; }

// How far the inputs move on with so many outputs, and how many those outputs read.
constexpr Index inputs_passed(Pace pace, Index outputs) {
  return pace == Pace::kDoubling ? outputs / 2 : (pace == Pace::kHalving ? 2 * outputs : outputs);
}
constexpr int inputs_read(Pace pace, int outputs) {
  return static_cast<int>(inputs_passed(pace, outputs)) + (pace == Pace::kEven ? 2 : 1);
}

// The part of an axis that a patch covers.
FASTCONV_INLINE SquareAxis part_of(SquareAxis axis, Index first, Index count) {
  axis.has_first_input |= first > 0;
  axis.has_first_output |= first > 0;
  axis.has_last_input |= first + count < axis.outputs;
  axis.has_last_output |= first + count < axis.outputs;
  axis.outputs = count;
  return axis;
}

FASTCONV_INLINE bool input_exists(const SquareAxis& axis, int index, int count) {
  return (index > 0 || axis.has_first_input) && (index < count - 1 || axis.has_last_input);
}
FASTCONV_INLINE bool output_exists(Pace pace, const SquareAxis& axis, int index, int count) {
  return pace != Pace::kDoubling ||
         ((index > 0 || axis.has_first_output) && (index < count - 1 || axis.has_last_output));
}
FASTCONV_INLINE bool is_inner(const SquareAxis& axis) {
  return axis.has_first_input && axis.has_last_input && axis.has_first_output &&
         axis.has_last_output;
}

}  // namespace
}  // namespace fastconv
