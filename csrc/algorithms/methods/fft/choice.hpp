// The search for the size of transform that a problem takes.
#pragma once

#include "algorithms/context.hpp"

namespace fastconv {

// Sets the transform, the chunk, the tile and the lattice that do one image with the least work.
void choose_transform(const Scenario& scenario, const Correlation& plain, Schedule& schedule);

}  // namespace fastconv
