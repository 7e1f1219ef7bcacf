// What the guard learns from the values of a whole tensor, of any size, layout and type.
#pragma once

#include "core/problem.hpp"
#include "kernels/kernels.hpp"

namespace fastconv {

bool all_finite(const KernelTable& table, const Tensor& tensor);

// Whether the program may rely on something that only a plain sum gives. A filter of one sign gives
// results of a known sign, and one of whole numbers counts exactly. One with a masked tap, which is
// zero in every channel, must not let the inputs under it sway a result. A filter gradient has two
// operands in the filter's place, and both must be of one sign or whole.
//
// The tensors are real. Ordinary values are recognised from their first few elements.
bool needs_plain_sum(const KernelTable& table, Pass pass, const Correlation& forward);

// How large a sum's partial sums become beside the magnitudes of its weights. The rounding of the
// sum grows with them. It is near 0 if many weights of both signs share the work, 1 if all have one
// sign, and 3 if one weight dominates. It is judged from a corner of the filter. The first and
// the last tap of a row or column count `end_weight` times as much as the others.
double concentration_of(const KernelTable& table, const Tensor& filter, double end_weight);

// The phases of a transposed correlation read zeros beyond their input, which are no padding of
// the caller's. Returns whether the finished output may hold their products with a NaN or an
// infinity of the filter.
bool phases_may_have_leaked(const KernelTable& table, const Correlation& correlation);

}  // namespace fastconv
