// Copies a region of the input that may reach past its ends. No padded copy of the whole is made.
#pragma once

#include "core/correlation.hpp"
#include "kernels/kernels.hpp"

namespace fastconv {

// Whether the places that a constant border would fill are written.
enum class Constant { kFill, kSkip };

// How a part of the input that needs no padding reaches its place.
using Transfer = void (*)(const KernelTable&, const Tensor& destination, const Tensor& source);

// Fills the destination, which has the accumulator's type, with the input at the given positions
// of the spatial axes. Their steps are positive. Without a transfer, it is copied as it is.
void copy_with_border(const KernelTable& table, const Tensor& destination, const Correlation& part,
                      const Box& positions, Constant constant = Constant::kFill,
                      Transfer transfer = nullptr);

}  // namespace fastconv
