#include "algorithms/methods/stencil/paces.hpp"

namespace fastconv {
namespace {

std::optional<Pace> pace_along(const Correlation& part, Axis axis) {
  const auto [stride, dilation, padding] = part.sampling[axis];
  if (part.filter.size[axis] != kSquareTaps || stride > 2 || (stride == 2 && dilation != 1))
    return {};
  if (stride == 1) return Pace::kEven;
  return part.transposed ? Pace::kDoubling : Pace::kHalving;
}

}  // namespace

std::optional<Pace> square_pace(const Correlation& part) {
  const bool is_flat = part.filter.size[kDepth] == 1 && part.input.size[kDepth] == 1 &&
                       part.output.size[kDepth] == 1 && part.sampling[kDepth].padding == 0;
  const std::optional<Pace> pace = pace_along(part, kWidth);
  return is_flat && pace == pace_along(part, kHeight) ? pace : std::nullopt;
}

std::optional<PlacedAxis> place(const Correlation& part, Axis axis) {
  const auto [stride, dilation, padding] = part.sampling[axis];
  const Index count = part.output.size[axis];
  const Index size = part.input.size[axis];
  Range outputs{0, count};
  Index first = -padding;
  Index last = (count - 1) * stride + (kSquareTaps - 1) * dilation - padding;
  if (part.transposed) {
    // Whole pairs of outputs, the first of which meets the first and the last tap.
    outputs.first = -(padding & 1);
    outputs.count = round_up(count - outputs.first, 2);
    first = (outputs.first + padding) / 2 - 1;
    last = first + outputs.count / 2;
  }
  if (first + dilation < 0 || last - dilation >= size) return {};
  const Index input_stride = part.input.stride[axis];
  return PlacedAxis{{.outputs = outputs.count,
                     .input_step = dilation * input_stride,
                     .output_step = part.output.stride[axis],
                     .weight_step = part.filter.stride[axis],
                     .has_first_input = first >= 0 && first < size,
                     .has_last_input = last >= 0 && last < size,
                     .has_first_output = outputs.first == 0,
                     .has_last_output = outputs.first + outputs.count == count},
                    first * input_stride,
                    outputs.first * part.output.stride[axis]};
}

Square square_of(const Correlation& part, const PlacedAxis& rows, const PlacedAxis& columns) {
  const Sampling& sampling = part.sampling[kWidth];
  const Pace plain = sampling.stride == sampling.dilation ? Pace::kEven : Pace::kHalving;
  return {.pace = part.transposed ? Pace::kDoubling : plain,
          .rows = rows.axis,
          .columns = columns.axis,
          .channels = part.output.size[kGroup],
          .input = part.input.address(rows.input + columns.input),
          .output = part.output.address(rows.output + columns.output),
          .weights = part.filter.address()};
}

}  // namespace fastconv
