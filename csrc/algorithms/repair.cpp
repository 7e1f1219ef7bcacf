#include "algorithms/repair.hpp"

#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>
#include <span>

#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// Calls `visit` with the float32 or float64 elements of a layout.
template <typename Visit>
auto with_elements(std::byte* memory, const Layout& layout, const Visit& visit) {
  const auto count = static_cast<std::size_t>(layout.elements);
  return layout.tensor.type == DataType::kFloat32
             ? visit(std::span(reinterpret_cast<float*>(memory), count))
             : visit(std::span(reinterpret_cast<double*>(memory), count));
}

}  // namespace

bool all_finite(const KernelTable& table, const Tensor& tensor) {
  if (is_integer(tensor.type) || tensor.empty()) return true;
  if (tensor.is_complex) {
    return all_finite(table, tensor.component(0)) && all_finite(table, tensor.component(1));
  }
  // Parts of this many elements stay in L1.
  constexpr Index kPartElements = 4096;
  const AxisOrder& order = memory_order(tensor);
  const BlockGrid parts(tensor.size, block_of(tensor.size, kPartElements, order));
  for (Index index = 0; index < parts.count(); ++index) {
    const Tensor part = part_of(tensor, parts.box(index, order));
    const Layout layout = lay_out(accumulator_type(tensor.type), part.size, order);
    Scratch scratch;
    const Tensor values = layout.in(scratch);
    copy(table, values, part);
    const bool finite = with_elements(values.memory, layout, [](auto elements) {
      // With no early exit, the compiler makes a vector loop of this.
      int others = 0;
      for (const auto value : elements) others |= value * 0 == 0 ? 0 : 1;
      return others == 0;
    });
    if (!finite) return false;
  }
  return true;
}

void keep_finite(const Context& context, const Tensor& repaired, const Tensor& output) {
  const Layout layout = context.method().output_layout(context, output.size);
  Scratch scratch;
  const Tensor earlier = layout.in(scratch);
  std::memset(earlier.memory, 0, layout.bytes());
  copy(context.table, earlier, output);
  with_elements(earlier.memory, layout, [&]<typename T>(std::span<T> values) {
    auto* result = reinterpret_cast<T*>(repaired.memory);
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (std::isfinite(values[index])) result[index] = values[index];
    }
  });
}

bool mark_for_repair(const Context& context, const Tensor& sums, const Layout& layout) {
  if (all_finite(context.table, sums)) return false;
  with_elements(sums.memory, layout, []<typename T>(std::span<T> values) {
    std::ranges::replace_if(
        values, [](T value) { return std::isinf(value); }, std::numeric_limits<T>::quiet_NaN());
  });
  return true;
}

// A tap that meets those zeros anywhere meets them at a phase's first or last pixel, in every
// image. The product is NaN, so two pixels tell.
bool phases_may_have_leaked(const KernelTable& table, const Correlation& correlation) {
  for (Index index = 0; index < phase_count(correlation); ++index) {
    const Correlation part = phase(correlation, index);
    if (part.output.empty() || !reads_padding(part)) continue;
    Tensor ends = part.output;
    Index distance = 0;
    for (const Axis axis : kPixelAxes) {
      distance += (ends.size[axis] - 1) * ends.stride[axis];
      ends.size[axis] = 1;
    }
    ends.size[kBatch] = 2;
    ends.stride[kBatch] = distance;
    if (!all_finite(table, ends)) return true;
  }
  return false;
}

}  // namespace fastconv
