// Copies a region of the input that may reach past its ends. No padded copy of the whole is made.
#pragma once

#include "core/correlation.hpp"
#include "kernels/kernels.hpp"

namespace fastconv {

// Whether the places that a constant border would fill are written.
enum class Constant { kFill, kSkip };

// Fills the destination, which has the accumulator's type, with the input at the given positions
// of the spatial axes. Their steps are positive.
void copy_with_border(const KernelTable& table, const Tensor& destination, const Correlation& part,
                      const Box& positions, Constant constant = Constant::kFill);

}  // namespace fastconv
