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

const Method& method_for(MethodKind kind) {
  constexpr std::array kMethods = {channel_gemm, pixel_gemm, channel_slide,
                                   pixel_slide,  winograd,   col2im};
  return kMethods[static_cast<int>(kind)]();
}

const GradientMethod& gradient_method_for(MethodKind kind) {
  if (kind == MethodKind::kChannelSlide) return channel_slide_gradient();
  if (kind == MethodKind::kPixelSlide) return pixel_slide_gradient();
  return kind == MethodKind::kWinograd ? winograd_gradient() : gemm_gradient();
}

}  // namespace fastconv
