// Winograd's method for the filter gradient. The input and the output's gradient are transformed,
// a GEMM per point sums over the tiles of a block, and the result is transformed back to taps a few
// input channels at a time. So the running sums are only as large as the filter.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

class WinogradGradient : public GradientMethod {
 public:
  Extents granule(const Context& context) const override { return channel_tile_granule(context); }
  // The input transform works on whole vectors of channels.
  Index input_granule(Index output_granule) const override { return output_granule; }
  Layout sums_layout(const Context& context, const Extents& size) const override {
    return whole_vector_filter(context, size);
  }
  bool add_gradient(const Context& context, const Correlation& part, bool first) const override;
  Work gradient_work(const Context& context, const Correlation& part) const override;
};

const GradientMethod& winograd_gradient();

}  // namespace fastconv
