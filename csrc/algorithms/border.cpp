#include "algorithms/border.hpp"

#include <algorithm>

#include "algorithms/copy.hpp"

namespace fastconv {
namespace {

// Like first_stretch(), for an axis that is made of cells. A mode moves whole cells, and never
// reverses the elements within one.
Range first_stretch_of_cells(PaddingMode mode, const Range& positions, Index size, Index cell) {
  const Index first_cell = floor_divide(positions.first, cell);
  const Index within = positions.first - first_cell * cell;
  if (positions.step % cell == 0) {
    const Range cells =
        first_stretch(mode, {first_cell, positions.count, positions.step / cell}, size / cell);
    return {cells.first * cell + within, cells.count, cells.step * cell};
  }
  return {source_of(mode, first_cell, size / cell) * cell + within,
          std::min(positions.count, ceil_divide(cell - within, positions.step)), positions.step};
}

Index position_at(const Range& positions, Index index) {
  return positions.first + index * positions.step;
}

struct BorderCopy {
  const KernelTable& table;
  const Border& border;
  const Box& positions;
  Constant constant;
  Transfer transfer;

  // The recursion has already dealt with the axes before `axis`. Along this one it copies the
  // inside first. The border usually repeats part of the inside, and can then be copied from that
  // copy.
  void fill(const Tensor& destination, const Tensor& source, int axis_number) const {
    if (axis_number == kAxes) {
      return transfer != nullptr ? transfer(table, destination, source)
                                 : copy(table, destination, source);
    }
    const auto axis = static_cast<Axis>(axis_number);
    const Range& wanted = positions[axis];
    const Range inside = positions_inside(wanted, source.size[axis]);
    if (inside.count > 0) {
      fill(destination.slice(axis, inside),
           source.slice(axis, {position_at(wanted, inside.first), inside.count, wanted.step}),
           axis + 1);
    }
    const Index end = inside.first + inside.count;
    for (const Range& side : {Range{0, inside.first}, Range{end, wanted.count - end}}) {
      if (side.count == 0) continue;
      if (!border.is_constant()) {
        repeat(destination, source, axis, side, inside);
      } else if (constant == Constant::kFill) {
        const Tensor slab = destination.slice(axis, side);
        copy(table, slab, border.constant(slab.type, slab.size));
      }
    }
  }

  void repeat(const Tensor& destination, const Tensor& source, Axis axis, Range side,
              const Range& inside) const {
    const Range& wanted = positions[axis];
    const Index cell = axis == kWidth ? border.cell : 1;
    while (side.count > 0) {
      const Range stretch = first_stretch_of_cells(
          border.mode, {position_at(wanted, side.first), side.count, wanted.step},
          source.size[axis], cell);
      const Tensor slab = destination.slice(axis, {side.first, stretch.count});
      const Index distance = stretch.first - wanted.first;
      const Range held{distance / wanted.step, stretch.count, stretch.step / wanted.step};
      const auto is_inside = [&](Index index) {
        return index >= inside.first && index < inside.first + inside.count;
      };
      if (distance % wanted.step == 0 && is_inside(held.first) &&
          is_inside(position_at(held, held.count - 1))) {
        copy(table, slab, destination.slice(axis, held));
      } else {
        fill(slab, source.slice(axis, stretch), axis + 1);
      }
      side = {side.first + stretch.count, side.count - stretch.count};
    }
  }
};

}  // namespace

void copy_with_border(const KernelTable& table, const Tensor& destination, const Correlation& part,
                      const Box& positions, Constant constant, Transfer transfer) {
  BorderCopy{table, part.border, positions, constant, transfer}.fill(destination, part.input,
                                                                     kDepth);
}

}  // namespace fastconv
