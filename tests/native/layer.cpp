#include "layer.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace fastconv::testing {
namespace {

std::vector<int> signs(Index count, std::minstd_rand& random) {
  std::vector<int> values(count);
  for (int& value : values) value = static_cast<int>(random() % 3) - 1;
  return values;
}

Index offset(const Tensor& tensor, const Extents& index) {
  Index result = 0;
  for (const Axis axis : kPlanar) result += index[axis] * tensor.stride[axis];
  return result;
}

// Adds every product that one element of the forward output takes part in.
void add_products(Example& example, const Correlation& forward, const Extents& output) {
  const Pass pass = example.convolution.pass;
  int& y = example.output[offset(forward.output, output)];
  if (pass == Pass::kForward) {
    y = example.bias[output[kGroup] * forward.output.size[kChannel] + output[kChannel]];
  }
  const Index kernel = forward.filter.size[kWidth];
  for (Index number = 0; number < forward.taps(); ++number) {
    const Extents tap = {output[kChannel],           output[kGroup],           0,
                         number / (kernel * kernel), number / kernel % kernel, number % kernel};
    Extents input = {output[kBatch], output[kGroup], 0, 0, 0, 0};
    bool inside = true;
    for (const Axis axis : kSpatialAxes) {
      const auto [stride, dilation, padding] = forward.sampling[axis];
      input[axis] = output[axis] * stride + tap[axis] * dilation - padding;
      inside = inside && input[axis] >= 0 && input[axis] < forward.input.size[axis];
    }
    if (!inside) continue;
    int* inputs = &example.input[offset(forward.input, input)];
    int* weights = &example.filter[offset(forward.filter, tap)];
    for (Index channel = 0; channel < forward.input.size[kChannel]; ++channel) {
      int& x = inputs[channel * forward.input.stride[kChannel]];
      int& w = weights[channel * forward.filter.stride[kChannel]];
      if (pass == Pass::kForward) y += x * w;
      if (pass == Pass::kBackpropInput) x += y * w;
      if (pass == Pass::kBackpropFilter) w += x * y;
    }
  }
  if (example.convolution.activation == Activation::kRelu) y = std::max(y, 0);
}

}  // namespace

Convolution Layer::convolution(Pass pass, bool channels_last) const {
  const Index padding = (kernel - 1) * dilation / 2;
  const auto per_axis = [&](Index of_depth, Index of_height, Index of_width) {
    return depth > 0 ? std::vector{of_depth, of_height, of_width}
                     : std::vector{of_height, of_width};
  };
  std::vector<Index> filter_axes(depth > 0 ? 5 : 4);
  std::iota(filter_axes.begin(), filter_axes.end(), 0);
  if (channels_last) {
    std::rotate(filter_axes.begin(), filter_axes.end() - 2, filter_axes.end());
    std::swap(filter_axes[0], filter_axes[1]);
  }
  return {
      .pass = pass,
      .batch = batch,
      .groups = groups,
      .input_channels = inputs,
      .output_channels = outputs,
      .input_size = per_axis(depth, height, width),
      .output_size = per_axis(ceil_divide(depth, stride), ceil_divide(height, stride),
                              ceil_divide(width, stride)),
      .kernel_size = per_axis(kernel, kernel, kernel),
      .stride = per_axis(stride, stride, stride),
      .dilation = per_axis(dilation, dilation, dilation),
      .padding_before = per_axis(padding, padding, padding),
      .channels_last = channels_last,
      .filter_axes = filter_axes,
      .activation = pass == Pass::kForward && stride > 1 ? Activation::kRelu : Activation::kNone};
}

Example::Example(const Convolution& described) : convolution(described) {
  const Correlation forward = convolution.problem().forward;
  std::minstd_rand random;
  input = signs(forward.input.elements(), random);
  filter = signs(forward.filter.elements(), random);
  output = signs(forward.output.elements(), random);
  bias = signs(convolution.groups * convolution.output_channels, random);
  if (convolution.pass == Pass::kBackpropInput) input.assign(input.size(), 0);
  if (convolution.pass == Pass::kBackpropFilter) filter.assign(filter.size(), 0);
  for (Index element = 0; element < forward.output.elements(); ++element) {
    Index number = element;
    Extents index;
    for (const Axis axis : kPlanar) index[axis] = take_digit(number, forward.output.size[axis]);
    add_products(*this, forward, index);
  }
}

}  // namespace fastconv::testing
