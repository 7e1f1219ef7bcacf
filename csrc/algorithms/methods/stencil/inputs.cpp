#include "algorithms/methods/stencil/inputs.hpp"

#include <algorithm>

namespace fastconv {

Range inputs_read(const Correlation& part, Axis axis) {
  const auto [stride, dilation, padding] = part.sampling[axis];
  const Index reach = (part.filter.size[axis] - 1) * dilation;
  const Index last_output = part.output.size[axis] - 1;
  if (!part.transposed) return {-padding, last_output * stride + reach + 1};
  return {ceil_divide(padding - reach, stride), (last_output + reach) / stride + 1};
}

void crop_input(Correlation& part) {
  for (const Axis axis : kSpatialAxes) {
    const Range read = inputs_read(part, axis);
    const Range kept = positions_inside(read, part.input.size[axis]);
    const Index first = read.first + kept.first;
    Sampling& sampling = part.sampling[axis];
    part.input.narrow(axis, {first, kept.count});
    sampling.padding += part.transposed ? -first * sampling.stride : first;
  }
}

Tensor most_inputs(const Correlation& part) {
  Tensor input = part.input;
  for (const Axis axis : kSpatialAxes) {
    const Index count = inputs_read(part, axis).count;
    input.size[axis] = part.border.is_zero() ? std::min(input.size[axis], count) : count;
  }
  return input;
}

}  // namespace fastconv
