// Winograd's method on the last two axes, for image results.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "algorithms/method.hpp"

namespace fastconv {

class Winograd : public Method {
 public:
  constexpr explicit Winograd(std::string_view name)
      : Method({.name = name,
                .algorithm = "winograd",
                .description = "Winograd tiles",
                .is_plain_sum = false,
                .packs_as_it_goes = true}) {}

  const GradientMethod* gradient() const override;
  std::optional<std::string> objection(const Scenario& scenario) const override;
  bool can_stay_local(const Scenario& scenario) const override;
  Rounding rounding(const Schedule& schedule) const override;
  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override;
  Index filter_block(const Scenario& scenario, const Schedule& schedule) const override;
  std::string describe(const Schedule& schedule) const override;
  Extents granule(const Context& context) const override { return channel_tile_granule(context); }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return whole_vector_filter(context, size);
  }
  Index packed_bytes(const Context& context, const Correlation& part) const override;
  void pack(const Context& context, const Correlation& part, std::byte* packed) const override;
  Work packing_work(const Context& context, const Correlation& part) const override;

  bool accepts(const Context& context, const Tensor& output) const override;
  Layout output_layout(const Context& context, const Extents& size) const override {
    return whole_vector_image(context, size);
  }
  bool compute(const Context& context, const Step& step) const override;
  Work work(const Context& context, const Correlation& part) const override;
};

}  // namespace fastconv
