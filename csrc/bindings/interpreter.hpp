// Running without Python's lock, while staying open to Ctrl-C.
#pragma once

#include <functional>

#include "runtime/team.hpp"

namespace fastconv {

// Runs `work` with the lock released, handing it the check for signals. If a signal's handler
// raises, the work ends early and that exception is thrown.
void run_unlocked(const std::function<void(Team::InterruptCheck)>& work);

}  // namespace fastconv
