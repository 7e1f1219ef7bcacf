#include "sweep/block.hpp"

#include <cstdlib>
#include <utility>

namespace fastconv::sweep {
namespace {

// Calls visit(index, elements) for each part of `positions` whose elements are evenly spaced.
// Constant padding is left out.
template <typename Visit>
void for_each_stretch(const ImageAxis& axis, const Range& positions, const Visit& visit) {
  if (axis.mode == PaddingMode::kConstant) {
    const Range inside = positions_inside(positions, axis.size);
    if (inside.count > 0) visit(inside.first, Range{positions.first + inside.first, inside.count});
    return;
  }
  for (Index index = 0; index < positions.count;) {
    const Range elements =
        first_stretch(axis.mode, {positions.first + index, positions.count - index}, axis.size);
    visit(index, elements);
    index += elements.count;
  }
}

// The copy kernels want a long first axis. They transpose between that and the second, so that
// should be the one along which the image lies closer.
Copy tidied(Index (Copy::*image)[3], Copy copy) {
  const auto swap_axes = [&](int first, int second) {
    std::swap(copy.size[first], copy.size[second]);
    std::swap(copy.source_stride[first], copy.source_stride[second]);
    std::swap(copy.destination_stride[first], copy.destination_stride[second]);
  };
  const bool closer = std::abs((copy.*image)[2]) < std::abs((copy.*image)[1]);
  if (copy.size[1] == 1 || (closer && copy.size[2] > 1)) swap_axes(1, 2);
  if (copy.source_stride[2] == copy.size[1] * copy.source_stride[1] &&
      copy.destination_stride[2] == copy.size[1] * copy.destination_stride[1]) {
    copy.size[1] *= std::exchange(copy.size[2], 1);
  }
  if (copy.size[0] == 1) swap_axes(0, 1);
  return copy;
}

}  // namespace

Block::Block(const Image& input, const Image& output, const Grid& grid, Index buffer_bytes,
             Index task)
    : grid_(grid),
      input_(input.memory),
      output_(output.memory),
      input_bytes_(bytes_of(input.type)),
      output_bytes_(bytes_of(output.type)),
      buffer_bytes_(buffer_bytes) {
  for (const Role role : {kColumns, kRows, kSlices}) {
    const ImageAxis& axis = grid.axes[role];
    region_[role] =
        block_range(axis.size, axis.block, take_digit(task, ceil_divide(axis.size, axis.block)));
  }
  for (const ImageAxis& axis : grid.batch) {
    const Index index = take_digit(task, axis.size);
    input_ += index * axis.input_stride * input_bytes_;
    output_ += index * axis.output_stride * output_bytes_;
  }
}

const std::byte* Block::input_at(const Region& region) const {
  Index offset = 0;
  for (const Role role : kRoles) offset += region[role].first * grid_.axes[role].input_stride;
  return input_ + offset * input_bytes_;
}

std::byte* Block::output_at(const Region& region) const {
  Index offset = 0;
  for (const Role role : kRoles) offset += region[role].first * grid_.axes[role].output_stride;
  return output_ + offset * output_bytes_;
}

void Block::load_with(const Copier& copier, const Region& region, std::byte* buffer) const {
  const ImageAxis& slices = grid_.axes[kSlices];
  const ImageAxis& rows = grid_.axes[kRows];
  const ImageAxis& columns = grid_.axes[kColumns];
  const Index channels = grid_.channels;
  for_each_stretch(slices, region[kSlices], [&](Index slice, const Range& in_slices) {
    for_each_stretch(rows, region[kRows], [&](Index row, const Range& in_rows) {
      for_each_stretch(columns, region[kColumns], [&](Index column, const Range& in_columns) {
        const Index origin = in_slices.first * slices.input_stride +
                             in_rows.first * rows.input_stride +
                             in_columns.first * columns.input_stride;
        // Copies `count` elements of each row, from one place in the stretch.
        const auto copy = [&](Index from, Index to, Index count, Index from_step, Index to_step) {
          copier(tidied(&Copy::source_stride, {input_ + (origin + from) * input_bytes_,
                                               at(buffer, slice, row, column) + to * buffer_bytes_,
                                               {count, in_rows.count, in_slices.count},
                                               {from_step, in_rows.step * rows.input_stride,
                                                in_slices.step * slices.input_stride},
                                               {to_step, grid_.row_stride, grid_.slice_stride}}));
        };
        const Index step = in_columns.step * columns.input_stride;
        if (channels == 1 || in_columns.step == 1) {
          copy(0, 0, in_columns.count * channels, channels == 1 ? step : 1, 1);
        } else if (channels < in_columns.count) {
          for (Index channel = 0; channel < channels; ++channel) {
            copy(channel, channel, in_columns.count, step, channels);
          }
        } else {
          for (Index index = 0; index < in_columns.count; ++index) {
            copy(index * step, index * channels, channels, 1, 1);
          }
        }
      });
    });
  });
}

void Block::pad_with(const Copier& copier, const void* value, Role role, const Region& region,
                     std::byte* buffer) const {
  const Range inside = positions_inside(region[role], grid_.axes[role].size);
  const Index end = inside.first + inside.count;
  for (const Range& outside : {Range{0, inside.first}, Range{end, region[role].count - end}}) {
    if (outside.count == 0) continue;
    Region part = {Range{0, region[kSlices].count}, Range{0, region[kRows].count},
                   Range{0, region[kColumns].count}};
    part[role] = outside;
    copier({value,
            at(buffer, part[kSlices].first, part[kRows].first, part[kColumns].first),
            {part[kColumns].count * grid_.channels, part[kRows].count, part[kSlices].count},
            {},
            {1, grid_.row_stride, grid_.slice_stride}});
  }
}

Copy Block::storing(const Region& region, const std::byte* buffer) const {
  const Index step = grid_.channels > 1 ? 1 : grid_.axes[kColumns].output_stride;
  return tidied(
      &Copy::destination_stride,
      {buffer,
       output_at(region),
       {region[kColumns].count * grid_.channels, region[kRows].count, region[kSlices].count},
       {1, grid_.row_stride, grid_.slice_stride},
       {step, grid_.axes[kRows].output_stride, grid_.axes[kSlices].output_stride}});
}

}  // namespace fastconv::sweep
