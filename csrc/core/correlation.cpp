#include "core/correlation.hpp"

#include <algorithm>
#include <utility>

namespace fastconv {
namespace {

Index phases_along(const Correlation& correlation, Axis axis) {
  return std::min(correlation.filter.size[axis], correlation.sampling[axis].tap_period());
}

// Keeps the outputs that `first_tap` reaches and all taps that reach them, last tap first.
void select_phase(Correlation& correlation, Axis axis, Index first_tap) {
  const Sampling sampling = correlation.sampling[axis];
  const Index period = sampling.tap_period();
  const Index taps = ceil_divide(correlation.filter.size[axis] - first_tap, period);
  const Index last_tap = first_tap + (taps - 1) * period;
  const Index reach = last_tap * sampling.dilation - sampling.padding;
  const Index padding = floor_divide(reach, sampling.stride);
  const Index first_output = reach - padding * sampling.stride;
  const Index outputs = ceil_divide(correlation.output.size[axis] - first_output, sampling.stride);

  correlation.filter.narrow(axis, {last_tap, taps, -period});
  correlation.output.narrow(axis, {first_output, outputs, sampling.stride});
  correlation.sampling[axis] = {1, sampling.output_period(), padding};
}

}  // namespace

void Correlation::narrow_output(Axis axis, const Range& range) {
  output.narrow(axis, range);
  if (axis == kBatch) {
    input.narrow(axis, range);
  } else if (axis == kGroup) {
    input.narrow(axis, range);
    filter.narrow(axis, range);
  } else if (axis == kChannel) {
    filter.narrow(kFilterOutput, range);
  } else if (transposed) {
    sampling[axis].padding += range.first;
  } else {
    sampling[axis].padding -= range.first * sampling[axis].stride;
    sampling[axis].stride *= range.step;
  }
}

void Correlation::narrow_reduction(Axis axis, const Range& range) {
  filter.narrow(axis, range);
  if (axis == kChannel) {
    input.narrow(axis, range);
  } else {
    sampling[axis].padding -= range.first * sampling[axis].dilation;
  }
}

void Correlation::swap_axes(Axis first, Axis second) {
  for (Tensor* tensor : {&input, &filter, &output}) tensor->swap_axes(first, second);
  std::swap(sampling[first], sampling[second]);
}

Correlation Correlation::output_part(const Box& box) const {
  Correlation part = *this;
  for (const Axis axis : kPlanar) part.narrow_output(axis, clip(box[axis], output.size[axis]));
  return part;
}

Correlation Correlation::reduction_part(const Box& box) const {
  Correlation part = *this;
  for (const Axis axis : kReductionAxes) {
    part.narrow_reduction(axis, clip(box[axis], filter.size[axis]));
  }
  return part;
}

Correlation Correlation::components(Index of_input, Index of_filter, Index of_output) const {
  Correlation part = *this;
  part.input = input.component(of_input);
  part.filter = filter.component(of_filter);
  part.output = output.component(of_output);
  const Index bytes = element_bytes(accumulator_type(input.type));
  part.border.value = {};
  std::copy_n(border.value.begin() + of_input * bytes, bytes, part.border.value.begin());
  return part;
}

Correlation adjoint(const Correlation& forward) {
  Correlation result = forward;
  result.border = {};
  std::swap(result.input, result.output);
  result.filter.swap_axes(kFilterOutput, kChannel);
  result.transposed = !forward.transposed;
  return result;
}

Index phase_count(const Correlation& correlation) {
  if (!correlation.transposed) return 1;
  Index count = 1;
  for (const Axis axis : kSpatialAxes) count *= phases_along(correlation, axis);
  return count;
}

Correlation phase(const Correlation& correlation, Index index) {
  Correlation result = correlation;
  if (!correlation.transposed) return result;
  for (const Axis axis : {kWidth, kHeight, kDepth}) {
    select_phase(result, axis, take_digit(index, phases_along(correlation, axis)));
  }
  result.transposed = false;
  return result;
}

bool has_gaps_between_phases(const Correlation& correlation) {
  return correlation.transposed &&
         std::any_of(kSpatialAxes.begin(), kSpatialAxes.end(), [&](Axis axis) {
           return phases_along(correlation, axis) < correlation.sampling[axis].stride;
         });
}

}  // namespace fastconv
