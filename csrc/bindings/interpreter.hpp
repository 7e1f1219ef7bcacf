// Running without Python's lock, while staying open to Ctrl-C.
#pragma once

#include <functional>

#include "runtime/team.hpp"

namespace fastconv {

// Called once, at import, on any thread.
void find_main_thread();

// Runs `work` with the lock released. On the main thread it is handed a check for signals: if a
// signal's handler raises, the work ends early and that exception is thrown.
void run_unlocked(const std::function<void(Team::InterruptCheck)>& work);

}  // namespace fastconv
