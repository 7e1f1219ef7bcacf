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
  Tensor output = output_;
  Tensor values = values_;
  for (const Axis axis : kPlanar) {
    const Range range = clip(box[axis], output.size[axis]);
    output.narrow(axis, range);
    values.narrow(axis, range);
  }
  copy(table_, output, values);
}

void ConstantOutput::fill(Team& team) const {
  // Large enough to run at the speed of memory, small enough to be interrupted.
  Index room = Index{1} << 18;
  const AxisOrder& order = output_.stride[kWidth] == 1 ? kPlanar : kInterleaved;
  Extents block{};
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    block[*axis] = std::min(output_.size[*axis], room);
    room /= block[*axis];
  }
  const BlockGrid grid(output_.size, block);
  team.for_each(grid.count(), [&](Index task) { fill(grid.box(task, order)); });
}

}  // namespace fastconv
