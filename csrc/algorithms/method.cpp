#include "algorithms/method.hpp"

#include "algorithms/methods/methods.hpp"

namespace fastconv {

Index Method::packed_bytes(const Context& context, const Correlation& part) const {
  return filter_layout(context, part.filter.size).bytes();
}

void Method::pack(const Context& context, const Correlation& part, std::byte* packed) const {
  copy(context.table, filter_layout(context, part.filter.size).at(packed), part.filter);
}

Work Method::packing_work(const Context& context, const Correlation& part) const {
  Work work;
  work.add_copy(filter_layout(context, part.filter.size).tensor, part.filter, context.lanes());
  return work;
}

const MethodEntry& entry_for(MethodKind kind) {
  static constexpr std::array<const MethodEntry*, kMethods> kEntries = {
      &kChannelGemmEntry,  &kPixelGemmEntry,  &kChannelDotEntry, &kGroupSlideEntry,
      &kChannelSlideEntry, &kPixelSlideEntry, &kWinogradEntry,   &kCol2imEntry};
  return *kEntries[static_cast<int>(kind)];
}

}  // namespace fastconv
