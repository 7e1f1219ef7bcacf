// A block whose buffers hold sums, in the type that its plan has chosen.
#pragma once

#include "sweep/block.hpp"
#include "sweep/plan.hpp"

namespace fastconv::sweep {

class SumBlock : public Block {
 public:
  SumBlock(const Call& call, const Plan& plan, Index task)
      : Block(call.input, call.output, plan, bytes_of(plan.precision.type), task),
        call_(call),
        plan_(plan) {}

  // Constant padding is left out.
  void load(const Region& region, std::byte* buffer) const {
    load_with(loader(call_.input.type), region, buffer);
  }

  // Writes a filter's constant padding, if it has that.
  void pad(const Filter& filter, const Region& region, std::byte* buffer) const {
    if (filter.border.mode != PaddingMode::kConstant) return;
    const bool is_narrow = plan_.precision.type == Element::kFloat32;
    const float narrow = is_narrow ? static_cast<float>(filter.border.value) : 0;
    const void* value = is_narrow ? static_cast<const void*>(&narrow) : &filter.border.value;
    for (const Span& span : filter.spans) {
      pad_with(loader(plan_.precision.type), value, plan_.role_of(span), region, buffer);
    }
  }

  // Returns whether combining met an infinity or the root of a negative number.
  bool store(const Region& region, const std::byte* buffer) const {
    return plan_.lines().store[static_cast<int>(call_.output.type)](storing(region, buffer),
                                                                    call_.combine);
  }

 private:
  // The methods' copy kernels are quick on more layouts, so they serve where nothing is converted.
  CopyKernel loader(Element type) const {
    if (type != plan_.precision.type) return plan_.lines().load[static_cast<int>(type)];
    const DataType same = type == Element::kFloat32 ? DataType::kFloat32 : DataType::kFloat64;
    return plan_.table->load[static_cast<int>(same)];
  }

  const Call& call_;
  const Plan& plan_;
};

}  // namespace fastconv::sweep
