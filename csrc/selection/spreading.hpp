// Many rounds of binary morphology, in a time that grows only with the pixels that change.
//
// If a structure holds its own centre, a pixel that has changed never changes back. So each round
// need only look around the *front*, the pixels that the round before it changed.
#pragma once

#include <cstdint>

#include "runtime/team.hpp"
#include "selection/footprint.hpp"

namespace fastconv::selection {

// The images are dense, and each byte is 0 or 1.
struct Spreading {
  Triple size;
  const std::uint8_t* front;
  // The pixels that can still change. One that finds a changed pixel in its window is cleared.
  std::uint8_t* open;
  Footprint footprint;
  Triple before;  // Where a pixel lies in its own window.
  Index rounds;   // 0 goes on until nothing changes.
};

void spread(const Spreading& spreading, Team::InterruptCheck check);

}  // namespace fastconv::selection
