// Complex sums as real ones, so that every method computes them with its real kernels:
//   (a + bi)(c + di) = (ac - bd) + (ad + bc)i
// A real operand has no second component, which leaves one real sum for each of the result's.
#pragma once

#include "core/tensor.hpp"

namespace fastconv {

// One real sum, by the components of the two operands that it multiplies.
struct RealTerm {
  Index first;
  Index second;

  bool is_subtracted() const { return first == 1 && second == 1; }
};

// Calls visit(term, is_first) for each term of one component of the result. The first is added.
template <typename Visit>
void for_each_real_term(const Tensor& first, const Tensor& second, Index result_component,
                        const Visit& visit) {
  bool is_first = true;
  for (Index index = 0; index < first.components(); ++index) {
    const RealTerm term{index, index ^ result_component};
    if (term.second >= second.components()) continue;
    visit(term, is_first);
    is_first = false;
  }
}

}  // namespace fastconv
