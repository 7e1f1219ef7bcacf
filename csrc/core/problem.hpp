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

  DataType type() const { return forward.output.type; }
  DataType accumulator() const { return accumulator_type(type()); }
};

// The correlation that a pass works on. A filter gradient writes to its filter.
Correlation correlation_of(Pass pass, const Correlation& forward);

// Throws std::invalid_argument unless all index arithmetic on the problem is safe from overflow.
void check_limits(const Problem& problem);

}  // namespace fastconv
