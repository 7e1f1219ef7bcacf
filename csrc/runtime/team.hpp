// The threads that work on one call, and the way to stop them early.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "core/types.hpp"

namespace fastconv {

// Thrown out of a call whose interrupt check asked it to stop.
struct Interrupted : std::exception {};

class OpenMpTeam;

class Team {
 public:
  // Returns true to stop the call. Only the thread that made the team runs it.
  using InterruptCheck = bool (*)();

  // The workers are the pool's, unless they are borrowed.
  explicit Team(int threads, InterruptCheck check = nullptr, const OpenMpTeam* borrowed = nullptr)
      : threads_(threads), check_(check), borrowed_(borrowed) {}

  // Runs task(0) ... task(count - 1) in any order, and rethrows the first exception among them.
  template <typename Task>
  void for_each(Index count, const Task& task) {
    run(count, &task,
        [](const void* closure, Index index) { (*static_cast<const Task*>(closure))(index); });
  }

  // For a call of several passes, each with a plan of its own.
  void use_threads(int threads) { threads_ = threads; }

  // Throws Interrupted once the call should stop. Long tasks call it between their steps.
  void checkpoint();

 private:
  using Clock = std::chrono::steady_clock;

  void run(Index count, const void* closure, void (*call)(const void*, Index));
  void poll();

  int threads_;
  InterruptCheck check_;
  const OpenMpTeam* borrowed_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_check_{};
  std::atomic<bool> stopping_ = false;
};

}  // namespace fastconv
