#include "algorithms/repair.hpp"

#include <cmath>
#include <cstring>
#include <span>

namespace fastconv {
namespace {

template <typename T>
std::span<T> elements_of(std::byte* memory, const Layout& layout) {
  return {reinterpret_cast<T*>(memory), static_cast<std::size_t>(layout.elements)};
}

// Calls visit with the output's values in the method's own layout, where padding is zero.
template <typename Visit>
auto with_values(const Context& context, const Tensor& output, const Visit& visit) {
  const Layout layout = method_for(context.schedule.method).output_layout(context, output.size);
  Scratch scratch;
  const Tensor values = layout.in(scratch);
  std::memset(values.memory, 0, layout.bytes());
  copy(context.table, values, output);
  return context.type == DataType::kFloat32 ? visit(elements_of<float>(values.memory, layout))
                                            : visit(elements_of<double>(values.memory, layout));
}

}  // namespace

bool all_finite(const Context& context, const Tensor& output) {
  return with_values(context, output, [](auto values) {
    return std::all_of(values.begin(), values.end(),
                       [](auto value) { return std::isfinite(value); });
  });
}

void keep_finite(const Context& context, const Tensor& repaired, const Tensor& output) {
  with_values(context, output, [&]<typename T>(std::span<T> values) {
    auto* result = reinterpret_cast<T*>(repaired.memory);
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (std::isfinite(values[index])) result[index] = values[index];
    }
  });
}

}  // namespace fastconv
