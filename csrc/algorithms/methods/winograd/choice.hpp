// Chooses Winograd's tiles along the last two axes.
#pragma once

#include "algorithms/context.hpp"

namespace fastconv {

// The taps along the width, in the phase that has fewest.
Index fewest_taps(const Correlation& whole);

// Sets the tile, the transform and the lattice. The arguments are those of Method::order_sums().
void choose_tiles(const Scenario& scenario, const Correlation& plain, Schedule& schedule);

}  // namespace fastconv
