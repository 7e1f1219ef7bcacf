#include "core/simplification.hpp"

#include <array>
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
  forward.swap_axes(kHeight, kWidth);
  forward.swap_axes(kDepth, kHeight);
}

}  // namespace

Correlation without_idle_taps(Correlation forward, Pass pass) {
  if (!forward.border.is_zero()) return forward;
  // A filter gradient that drops taps must zero them, and store the others in short runs. By
  // estimate, that pays once each tap sums this many pixels.
  constexpr Index kPixelsPerStore = 128;
  if (pass == Pass::kBackpropFilter && forward.pixels() < kPixelsPerStore) return forward;
  for (const Axis axis : kSpatialAxes) {
    auto& [stride, dilation, padding] = forward.sampling[axis];
    // Between the first output and the last, the input that a tap reads moves by `spread`. If that
    // whole range lies in the padding, the tap can be dropped.
    const Index spread = (forward.output.size[axis] - 1) * stride;
    const Range taps = positions_inside({spread - padding, forward.filter.size[axis], dilation},
                                        forward.input.size[axis] + spread);
    if (taps.count > 0) forward.narrow_reduction(axis, taps);
    if (pass == Pass::kBackpropInput && spread == 0 && dilation == 1) {
      stride = forward.filter.size[axis];
    }
  }
  return forward;
}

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
