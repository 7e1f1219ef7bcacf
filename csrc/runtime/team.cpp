#include "runtime/team.hpp"

#include <algorithm>
#include <cfenv>
#include <functional>
#include <new>

#include "runtime/openmp.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {
namespace {

// A check may wait 5 ms for Python's lock; a person notices a delay of about 200 ms.
constexpr std::chrono::milliseconds kCheckInterval{50};

// Each thread starts on a run of neighbouring tasks, which share cache lines and prefetch
// streams, and then helps with the others' runs.
struct alignas(kCacheLineBytes) TaskRun {
  std::atomic<Index> next;
  Index end;
};

bool can_map_scratch() noexcept {
  try {
    const Scratch scratch;
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

void Team::poll() {
  if (check_ == nullptr || std::this_thread::get_id() != caller_ || stopping_.load()) return;
  const Clock::time_point now = Clock::now();
  if (now < next_check_) return;
  // The first visit only starts the clock, so short calls never check.
  if (next_check_ != Clock::time_point{} && check_()) stopping_.store(true);
  next_check_ = now + kCheckInterval;
}

void Team::checkpoint() {
  poll();
  if (stopping_.load(std::memory_order_relaxed)) throw Interrupted();
}

void Team::run(Index count, const void* closure, void (*call)(const void*, Index)) {
  const int threads = static_cast<int>(std::min<Index>(threads_, count));
  if (threads <= 1) {
    for (Index index = 0; index < count; ++index) {
      if (index > 0) checkpoint();
      call(closure, index);
    }
    return;
  }

  Scratch scratch;
  auto* runs = scratch.array<TaskRun>(threads);
  for (Index thread = 0, first = 0; thread < threads; ++thread) {
    const Index end = first + (count - first) / (threads - thread);
    new (runs + thread) TaskRun{first, end};
    first = end;
  }
  // Rounding and the treatment of subnormals must not depend on which thread takes a task.
  std::fenv_t environment;
  std::fegetenv(&environment);
  std::exception_ptr error;

  const auto work = [&](int thread) noexcept {
    // Under a cap on memory, a worker without scratch leaves its tasks to the others.
    if (!can_map_scratch()) return;
    if (thread != 0) std::fesetenv(&environment);
    try {
      for (int offset = 0; offset < threads; ++offset) {
        TaskRun& run = runs[(thread + offset) % threads];
        for (Index index = run.next++; index < run.end; index = run.next++) {
          checkpoint();
          call(closure, index);
        }
      }
    } catch (...) {
      if (!stopping_.exchange(true)) error = std::current_exception();
    }
  };
  const PoolJob job{threads, std::cref(work), [this] { poll(); }};
  borrowed_ != nullptr ? borrowed_->run(job) : run_on_pool(job);
  if (error) std::rethrow_exception(error);
  if (stopping_.load()) throw Interrupted();
}

}  // namespace fastconv
