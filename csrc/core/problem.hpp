// What a call asks for, before any array is seen.
#pragma once

#include "core/correlation.hpp"

namespace fastconv {

enum class Pass { kForward, kBackpropInput, kBackpropFilter };

struct Problem {
  Pass pass = Pass::kForward;
  // The forward convolution, whichever of its tensors the pass computes. The tensors have no
  // memory; their strides and types are those that the planner should expect.
  Correlation forward;
  Activation activation = Activation::kNone;
  bool filter_is_packed = false;
  bool may_trade_operands = true;

  DataType type() const { return result(forward).type; }
  const Tensor& result(const Correlation& tensors) const {
    if (pass == Pass::kForward) return tensors.output;
    return pass == Pass::kBackpropInput ? tensors.input : tensors.filter;
  }
  DataType accumulator() const { return accumulator_type(type()); }

  // Without a stride, x and dy can trade places in a filter gradient. If the outputs are too few to
  // fill the vector lanes, the kernels then have the side with many channels there.
  bool trades_operands() const;

  // The correlation that the pass works on, given the forward convolution with its memory or
  // without. A filter gradient writes to its filter.
  Correlation correlation(const Correlation& tensors) const;
  Correlation correlation() const { return correlation(forward); }
};

// Throws std::invalid_argument unless all index arithmetic on the problem is safe from overflow.
void check_limits(const Problem& problem);

}  // namespace fastconv
