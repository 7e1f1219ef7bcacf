#include "algorithms/constant_output.hpp"

#include <cstring>

#include "algorithms/copy.hpp"

namespace fastconv {

ConstantOutput::ConstantOutput(const KernelTable& table, const Tensor& output,
                               const std::byte* bias, Activation activation)
    : table_(table), output_(output), values_(zeros(accumulator_type(output.type), output.size)) {
  if (bias == nullptr) return;
  const Index channels = output.size[kGroup] * output.size[kChannel];
  const Index bytes = channels * element_bytes(values_.type);
  values_.memory = activated_bias_.emplace(bytes).data();
  values_.stride[kChannel] = 1;
  values_.stride[kGroup] = output.size[kChannel];
  std::memcpy(values_.memory, bias, bytes);
  table.by_type[static_cast<int>(values_.type)].activate(values_.memory, channels, activation);
}

void ConstantOutput::fill(const Box& box) const {
  copy(table_, part_of(output_, box), part_of(values_, box));
}

void ConstantOutput::fill(Team& team) const {
  // Large enough to run at the speed of memory, small enough to be interrupted.
  constexpr Index kTaskElements = Index{1} << 18;
  const AxisOrder& order = memory_order(output_);
  const BlockGrid grid(output_.size, block_of(output_.size, kTaskElements, order));
  team.for_each(grid.count(), [&](Index task) { fill(grid.box(task, order)); });
}

}  // namespace fastconv
