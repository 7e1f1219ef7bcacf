#include "operation/convolution.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace fastconv {
namespace {

Axis grouped_axis(Role role) { return role == Role::kFilter ? kFilterOutput : kChannel; }

void check_ranks(const Convolution& convolution) {
  const std::size_t rank = convolution.kernel_size.size();
  bool agree = rank >= 1 && rank <= 3;
  for (const auto* values : {&convolution.input_size, &convolution.output_size, &convolution.stride,
                             &convolution.dilation, &convolution.padding_before}) {
    agree = agree && values->size() == rank;
  }
  if (!agree) {
    throw std::invalid_argument("the geometry needs one to three axes, the same throughout");
  }
  std::vector<Index> axes(rank + 2);
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(axes, convolution.filter_axes)) {
    throw std::invalid_argument("filter_axes must name each axis of the filter once");
  }
}

}  // namespace

Extents Convolution::extents(Role role) const {
  Extents size = {batch, groups, role == Role::kOutput ? output_channels : input_channels, 1, 1, 1};
  if (role == Role::kFilter) size[kFilterOutput] = output_channels;
  const auto& spatial =
      role == Role::kFilter ? kernel_size : (role == Role::kInput ? input_size : output_size);
  std::copy_backward(spatial.begin(), spatial.end(), size.end());
  return size;
}

std::array<Index, kAxes> Convolution::array_axes(Role role) const {
  const Index rank = std::ssize(kernel_size);
  const Index channel = channels_last ? rank + 1 : 1;
  std::array<Index, kAxes> axes = {0, channel, channel, -1, -1, -1};
  if (role == Role::kFilter) axes = {filter_axes[0], filter_axes[0], filter_axes[1], -1, -1, -1};
  for (Index axis = 0; axis < rank; ++axis) {
    axes[kAxes - rank + axis] =
        role == Role::kFilter ? filter_axes[axis + 2] : axis + (channels_last ? 1 : 2);
  }
  return axes;
}

std::vector<Index> Convolution::shape(Role role) const {
  const Extents size = extents(role);
  const auto axes = array_axes(role);
  std::vector<Index> shape(kernel_size.size() + 2, 1);
  for (const Axis axis : kPlanar) {
    if (axes[axis] >= 0) shape[axes[axis]] *= size[axis];
  }
  return shape;
}

Tensor Convolution::tensor(Role role, const ArrayView& array) const {
  Tensor tensor{.memory = array.memory, .type = array.type, .size = extents(role)};
  tensor.is_complex = is_complex[static_cast<int>(role)];
  const auto axes = array_axes(role);
  const Axis grouped = grouped_axis(role);
  const std::size_t rank = kernel_size.size() + 2;
  // With an axis of their own, the groups of an input may overlap.
  const bool has_group_axis =
      role == Role::kInput && pass == Pass::kForward && array.shape.size() == rank + 1;
  bool fits = has_group_axis ? array.shape[rank] == groups : array.shape.size() == rank;
  for (const Axis axis : kPlanar) {
    if (!fits || axis == kGroup || axes[axis] < 0) continue;
    const Index size = array.shape[axes[axis]];
    fits = size == tensor.size[axis] * (axis == grouped && !has_group_axis ? groups : 1);
    // NumPy lets an axis of one element have any stride at all.
    tensor.stride[axis] = size > 1 ? array.strides[axes[axis]] : 0;
  }
  if (!fits) throw std::invalid_argument("an array's shape is not the one that was planned for");
  tensor.stride[kGroup] = has_group_axis && groups > 1
                              ? array.strides[rank]
                              : tensor.stride[grouped] * tensor.size[grouped];
  return tensor;
}

Problem Convolution::problem() const {
  check_ranks(*this);
  Problem problem{pass, {}, activation, filter_is_packed};
  Correlation& forward = problem.forward;
  for (std::size_t axis = 0; axis < stride.size(); ++axis) {
    forward.sampling[kAxes - stride.size() + axis] = {stride[axis], dilation[axis],
                                                      padding_before[axis]};
  }
  const std::array<std::pair<Role, Tensor*>, 3> tensors = {{{Role::kInput, &forward.input},
                                                            {Role::kFilter, &forward.filter},
                                                            {Role::kOutput, &forward.output}}};
  for (const auto& [role, target] : tensors) target->size = extents(role);
  forward.border.mode = padding_mode;
  if (padding_value.size() > forward.border.value.size()) {
    throw std::invalid_argument("padding_value must be one number");
  }
  std::memcpy(forward.border.value.data(), padding_value.data(), padding_value.size());
  check_limits(problem);

  for (const auto& [role, target] : tensors) {
    const std::vector<Index> sizes = shape(role);
    std::vector<Index> strides(sizes.size());
    std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(),
                        Index{is_complex[static_cast<int>(role)] ? 2 : 1}, std::multiplies());
    *target = tensor(role, {nullptr, type, sizes, strides});
  }
  const bool complex_result = problem.result(forward).is_complex;
  const auto complex_operands = std::ranges::count(is_complex, true) - (complex_result ? 1 : 0);
  if (complex_result != (complex_operands > 0) ||
      (complex_result &&
       (activation != Activation::kNone || is_integer(type) || accumulator_type(type) != type))) {
    throw std::invalid_argument(
        "a result is complex just if an operand is, and then has float parts and no activation");
  }
  return problem;
}

}  // namespace fastconv
