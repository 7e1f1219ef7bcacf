// The one geometry. A part of a correlation is again a correlation, so the drivers cut a problem
// into small ones and no method knows where in the whole its part lies.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>

#include "core/padding.hpp"
#include "core/tensor.hpp"

namespace fastconv {

// Along one axis, output p and tap t meet input p * stride + t * dilation - padding.
// The padding may be negative, and the Border says what lies outside the tensor.
struct Sampling {
  Index stride = 1;
  Index dilation = 1;
  Index padding = 0;

  // Taps `tap_period` apart read the same inputs, shifted by `output_period` outputs.
  Index tap_period() const { return stride == 1 ? 1 : stride / std::gcd(stride, dilation); }
  Index output_period() const { return dilation == 1 ? 1 : dilation / std::gcd(stride, dilation); }
};

// What the input holds beyond its ends.
struct Border {
  PaddingMode mode = PaddingMode::kConstant;
  // The constant, in the accumulator's type. An imaginary part follows the real one.
  alignas(double) std::array<std::byte, 2 * sizeof(double)> value{};
  // If a short axis has been merged into the width, its length. A mode then repeats whole cells.
  Index cell = 1;

  bool is_constant() const { return mode == PaddingMode::kConstant; }
  bool is_zero() const { return is_constant() && value == decltype(value){}; }

  // A view that repeats the constant. It lives as long as this border does.
  Tensor constant(DataType type, const Extents& size) const {
    return {.memory = const_cast<std::byte*>(value.data()), .type = type, .size = size};
  }
};

// A range on each axis.
using Box = std::array<Range, kAxes>;

struct Correlation {
  Tensor input;
  Tensor filter;
  Tensor output;
  std::array<Sampling, kAxes> sampling{};  // Only the spatial entries have a meaning.
  Border border;                           // Always zero in a transposed correlation.
  // Input and output trade places in the sampling rule: inputs are scattered, not gathered.
  bool transposed = false;

  // Keeps a range of the output's images, groups, channels or positions.
  void narrow_output(Axis axis, const Range& range);
  // Keeps a range of the terms of each sum: input channels or taps.
  void narrow_reduction(Axis axis, const Range& range);

  // Makes each of two spatial axes the other.
  void swap_axes(Axis first, Axis second);
  // narrow_output() and narrow_reduction() for a box, whose ranges may run past the end.
  Correlation output_part(const Box& box) const;
  Correlation reduction_part(const Box& box) const;

  // The real correlation between one component of each tensor.
  Correlation components(Index of_input, Index of_filter, Index of_output) const;

  Index taps() const { return product(filter.size, kSpatialAxes); }
  // The channels of one group, on the side that has fewer.
  Index fewer_channels() const {
    return std::min(filter.size[kChannel], filter.size[kFilterOutput]);
  }
  // Whether neighbouring outputs read some of the same inputs along an axis.
  bool windows_overlap(Axis axis) const { return filter.size[axis] > sampling[axis].tap_period(); }
  // The taps of one output that meet the input along an axis, and not its padding.
  Range taps_inside(Axis axis, Index position) const {
    const auto [stride, dilation, padding] = sampling[axis];
    const Range inputs{position * stride - padding, filter.size[axis], dilation};
    // Most outputs need no division.
    if (inputs.first >= 0 && inputs.first + (inputs.count - 1) * dilation < input.size[axis]) {
      return {0, inputs.count};
    }
    return positions_inside(inputs, input.size[axis]);
  }
  Index pixels() const { return product(output.size, kPixelAxes); }
};

// The transposed correlation that takes the gradient of `forward`'s output to that of its input.
// Its border is zero, and its own adjoint is the plain correlation again.
Correlation adjoint(const Correlation& forward);

// A transposed correlation is a set of plain ones, its phases: outputs a stride apart meet the
// same taps. No zeros are inserted. A plain correlation is its own single phase.
Index phase_count(const Correlation& correlation);

// Phase 0 has the most taps. A phase's output may be empty.
Correlation phase(const Correlation& correlation, Index index);

// Whether some outputs belong to no phase, and so receive only the bias.
bool has_gaps_between_phases(const Correlation& correlation);

}  // namespace fastconv
