#include "algorithms/drivers/constant_output.hpp"

#include <cstddef>
#include <cstring>

#include "algorithms/copy.hpp"

namespace fastconv {

ConstantOutput::ConstantOutput(const KernelTable& table, const Tensor& output,
                               const std::byte* bias, Activation activation)
    : table_(table), output_(output), values_(zeros(accumulator_type(output.type), output.size)) {
  if (bias == nullptr) return;
  const Index channels = output.size[kGroup] * output.size[kChannel];
  const Index bytes = output.components() * channels * element_bytes(values_.type);
  values_.memory = activated_bias_.emplace(bytes).data();
  values_.stride[kChannel] = 1;
  values_.stride[kGroup] = output.size[kChannel];
  std::memcpy(values_.memory, bias, bytes);
  table.by_type[static_cast<int>(values_.type)].activate(values_.memory, channels, activation);
}

void ConstantOutput::fill(const Box& box) const {
  Tensor values = values_;
  for (Index component = 0; component < output_.components(); ++component) {
    copy(table_, part_of(output_.component(component), box), part_of(values, box));
    values.origin += values.stride[kGroup] * values.size[kGroup];
  }
}

void ConstantOutput::fill(Team& team) const {
  // Large enough to run at the speed of memory, small enough to be interrupted.
  constexpr Index kTaskElements = Index{1} << 18;
  const AxisOrder& order = memory_order(output_);
  const BlockGrid grid(output_.size, block_of(output_.size, kTaskElements, order));
  team.for_each(grid.count(), [&](Index task) { fill(grid.box(task, order)); });
}

}  // namespace fastconv
