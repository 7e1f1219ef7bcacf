// One pool for the process. It starts threads when first needed, lets them sleep when idle, and
// begins anew in a forked child.
#pragma once

#include <functional>

namespace fastconv {

constexpr int kMaxThreads = 1024;

struct PoolJob {
  int threads;
  // Called at most once for each number below `threads`, and always with 0, on the caller. Any
  // one call must be able to finish the job, since workers may be late, busy or unable to start.
  std::function<void(int)> work;
  // Called now and then while the caller waits for the workers.
  std::function<void()> while_waiting;
};

// Throws std::runtime_error in a child that was forked from within the job.
void run_on_pool(const PoolJob& job);

// The threads that the pool has started in this process.
int pool_size();

// The number of threads that a call may use: the one chosen, or the default when that is 0.
int thread_limit();
bool has_chosen_thread_limit();
void choose_thread_limit(int threads);
void set_default_thread_limit(int threads);

}  // namespace fastconv
