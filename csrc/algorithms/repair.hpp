// A fast way to a sum may let a NaN or an infinity reach results whose sums it does not enter.
// Winograd spreads it over a tile, and other ways multiply it by zeros that stand for no term. A
// slower way then replaces just the results that are not finite, so the others keep their bits.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

// The tensor may be of any size, layout and type.
bool all_finite(const KernelTable& table, const Tensor& tensor);

// Copies into `repaired`, which is in scratch memory, all of `output` that is finite.
void keep_finite(const Context& context, const Tensor& repaired, const Tensor& output);

// Turns the infinities of sums in scratch memory into NaN, which no activation hides. Returns
// whether any sum is NaN then.
bool mark_for_repair(const Context& context, const Tensor& sums, const Layout& layout);

// The phases of a transposed correlation read zeros beyond their input, which are no padding of
// the caller's. Returns whether the finished output may hold their products with a NaN or an
// infinity of the filter.
bool phases_may_have_leaked(const KernelTable& table, const Correlation& correlation);

}  // namespace fastconv
