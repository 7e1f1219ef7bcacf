// The choices that fix the order of a method's sums: chunks, tiles and lattices. They follow from
// one image's shape and the caches, never from the batch or the threads.
#pragma once

#include <optional>
#include <string>

#include "planner/machine.hpp"

namespace fastconv {

constexpr bool is_sliding(MethodKind method) {
  return method >= MethodKind::kGroupSlide && method <= MethodKind::kPixelSlide;
}

// Why the method cannot compute the subject, if it cannot.
std::optional<std::string> objection(const Subject& subject, MethodKind method);

// A schedule whose blocks are still to be chosen.
Schedule order_sums(const Subject& subject, MethodKind method);

// The size of equal blocks, in whole granules, that are no larger than `limit` if possible.
Index even_block(Index size, Index limit, Index granule = 1);

}  // namespace fastconv
