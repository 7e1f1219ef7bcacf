#include "algorithms/drivers/fold.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace fastconv {
namespace {

template <typename T>
void add_loops(T* sums, const T* values, const Tensor& destination, const Tensor& source,
               const Axis* axis, const Axis* last) {
  const Index count = destination.size[*axis];
  const Index sums_step = destination.stride[*axis];
  const Index values_step = source.stride[*axis];
  if (axis != last) {
    for (Index index = 0; index < count; ++index) {
      add_loops(sums + index * sums_step, values + index * values_step, destination, source,
                axis + 1, last);
    }
  } else if (sums_step == 1 && values_step == 1) {  // The compiler makes a vector loop of this.
    for (Index index = 0; index < count; ++index) sums[index] += values[index];
  } else {
    for (Index index = 0; index < count; ++index) {
      sums[index * sums_step] += values[index * values_step];
    }
  }
}

void add_tensor(const Tensor& destination, const Tensor& source) {
  // The innermost loop runs along the axis with the smallest stride, among those long enough to be
  // worth a call of the kernel.
  AxisOrder order = kPlanar;
  std::ranges::sort(order, {}, [&](Axis axis) {
    return std::pair(std::min<Index>(destination.size[axis], 4),
                     -std::abs(destination.stride[axis]));
  });
  for (Index component = 0; component < destination.components(); ++component) {
    const auto add = [&]<typename T>(T) {
      add_loops(reinterpret_cast<T*>(destination.address(component)),
                reinterpret_cast<const T*>(source.address(component)), destination, source,
                &order.front(), &order.back());
    };
    // Integers are added without a sign, so that they wrap.
    if (destination.type == DataType::kFloat32) add(float{});
    if (destination.type == DataType::kFloat64) add(double{});
    if (destination.type == DataType::kInt32) add(std::uint32_t{});
    if (destination.type == DataType::kInt64) add(std::uint64_t{});
  }
}

// Sums the values along an axis into their first place, by halves, which keeps the chains short.
Tensor sum_along(Tensor values, Axis axis) {
  for (Index& count = values.size[axis]; count > 1; count -= count / 2) {
    add_tensor(values.slice(axis, {0, count / 2}),
               values.slice(axis, {count - count / 2, count / 2}));
  }
  return values;
}

// Calls visit(places, elements) for each stretch of padded positions that repeats elements of the
// target. `places` indexes `padded`, and `elements` indexes the target.
template <typename Visit>
void for_each_landing(const Fold& fold, Axis axis, const Range& padded, const Visit& visit) {
  const Range& target = fold.target[axis];
  for (Index done = 0; done < padded.count;) {
    const Range stretch = first_stretch(
        fold.mode, {padded.first + done * padded.step, padded.count - done, padded.step},
        fold.size[axis]);
    const Index first = stretch.first - target.first;
    Range kept{0, first >= 0 && first < target.count ? stretch.count : 0};
    if (stretch.step != 0) {
      const Index from_start = stretch.step > 0 ? first : target.count - 1 - first;
      kept = positions_inside({from_start, stretch.count, std::abs(stretch.step)}, target.count);
    }
    if (kept.count > 0) {
      visit(Range{done + kept.first, kept.count},
            Range{first + kept.first * stretch.step, kept.count, stretch.step});
    }
    done += stretch.count;
  }
}

}  // namespace

Range Fold::landing(Axis axis, const Range& padded) const {
  Range hull;
  for_each_landing(*this, axis, padded, [&](const Range& places, const Range&) {
    if (hull.count == 0) hull.first = places.first;
    hull.count = places.first + places.count - hull.first;
  });
  return hull;
}

void Fold::add(const Tensor& sums, const Tensor& values, int axis_number) const {
  if (axis_number == kAxes) return add_tensor(sums, values);
  const auto axis = static_cast<Axis>(axis_number);
  for_each_landing(*this, axis, positions[axis], [&](const Range& places, const Range& elements) {
    if (elements.step != 0) {
      add(sums.slice(axis, elements), values.slice(axis, places), axis + 1);
    } else {
      add(sums.slice(axis, {elements.first, 1}), sum_along(values.slice(axis, places), axis),
          axis + 1);
    }
  });
}

}  // namespace fastconv
