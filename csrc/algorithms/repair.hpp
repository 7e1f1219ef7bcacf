// Winograd spreads a NaN or infinity over a whole tile. A direct sum then replaces just the
// outputs that are not finite, so the others keep their bits.
#pragma once

#include "algorithms/method.hpp"

namespace fastconv {

bool all_finite(const Context& context, const Tensor& output);

// Copies into `repaired`, which is in scratch memory, all of `output` that is finite.
void keep_finite(const Context& context, const Tensor& repaired, const Tensor& output);

}  // namespace fastconv
