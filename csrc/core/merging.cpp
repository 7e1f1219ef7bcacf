#include "core/merging.hpp"

#include <utility>

namespace fastconv {
namespace {

// Rows of this many elements fill four of the widest vectors, so their ragged ends cost little.
constexpr Index kLongRow = 64;

bool is_untouched(const Correlation& forward, Axis axis) {
  const Sampling& sampling = forward.sampling[axis];
  return forward.filter.size[axis] == 1 && sampling.stride == 1 && sampling.padding == 0 &&
         forward.input.size[axis] == forward.output.size[axis];
}

void swap_axes(Correlation& forward, Axis first, Axis second) {
  for (Tensor* tensor : {&forward.input, &forward.filter, &forward.output}) {
    tensor->swap_axes(first, second);
  }
  std::swap(forward.sampling[first], forward.sampling[second]);
}

bool gains_from_merging(const Correlation& forward) {
  const Index cell = forward.output.size[kWidth];
  const auto [stride, dilation, padding] = forward.sampling[kHeight];
  // The merged axis must keep to the limits of check_limits().
  const double reach = static_cast<double>(forward.filter.size[kHeight]) * dilation + padding;
  return forward.taps() > 1 && is_untouched(forward, kWidth) && stride == 1 &&
         product(forward.output.size, std::array{kDepth, kHeight}) > 1 &&
         (is_untouched(forward, kHeight) || (cell < kLongRow && reach < 0x1p48));
}

bool rows_follow_each_other(const Tensor& tensor) {
  return tensor.size[kHeight] == 1 || tensor.size[kWidth] == 1 ||
         tensor.stride[kHeight] == tensor.size[kWidth] * tensor.stride[kWidth];
}

// Merges the width into the height, which becomes the width, as the depth becomes the height.
void merge_width(Correlation& forward) {
  const Index cell = forward.output.size[kWidth];
  for (Tensor* images : {&forward.input, &forward.output}) {
    if (cell > 1) images->stride[kHeight] = images->stride[kWidth];
    images->size[kHeight] *= std::exchange(images->size[kWidth], 1);
  }
  forward.sampling[kHeight].dilation *= forward.filter.size[kHeight] > 1 ? cell : 1;
  forward.sampling[kHeight].padding *= cell;
  forward.border.cell = cell;
  swap_axes(forward, kHeight, kWidth);
  swap_axes(forward, kDepth, kHeight);
}

}  // namespace

std::optional<Correlation> with_merged_axes(const Correlation& forward) {
  const Extents& size = forward.filter.size;
  if (size[kGroup] * size[kChannel] * size[kFilterOutput] != 1 || forward.input.empty()) {
    return std::nullopt;
  }
  std::optional<Correlation> merged;
  for (Correlation next = forward; gains_from_merging(next); merged = next) {
    if (!rows_follow_each_other(next.input) || !rows_follow_each_other(next.output)) {
      return std::nullopt;
    }
    merge_width(next);
  }
  return merged;
}

}  // namespace fastconv
