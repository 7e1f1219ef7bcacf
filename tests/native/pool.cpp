// The thread pool. Tasks write plain memory, so that ThreadSanitizer sees any missing ordering.
#include <algorithm>
#include <cfenv>
#include <future>
#include <limits>
#include <vector>

#include "checks.hpp"
#include "runtime/team.hpp"
#include "runtime/thread_pool.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace fastconv::testing {
namespace {

using namespace std::chrono_literals;

void check_each_task_runs_once() {
  for (int round = 0; round < 300; ++round) {
    std::vector<int> visits(round % 40);
    choose_thread_limit(1 + round % 7);
    Team(thread_limit()).for_each(std::ssize(visits), [&](Index task) { ++visits[task]; });
    expect(std::ranges::count(visits, 1) == std::ssize(visits), "each task runs once");
    // Long enough for the workers to fall asleep.
    if (round % 30 == 0) std::this_thread::sleep_for(2ms);
  }
}

void check_many_callers() {
  std::array<std::future<void>, 4> callers;
  for (auto& caller : callers) caller = std::async(std::launch::async, check_each_task_runs_once);
  for (auto& caller : callers) caller.get();
}

template <typename Exception, typename Task>
bool throws(Team::InterruptCheck check, const Task& task) {
  try {
    Team(4, check).for_each(Index{1} << 16, task);
  } catch (const Exception&) {
    return true;
  }
  return false;
}

void check_early_ends() {
  expect(throws<std::bad_alloc>(nullptr, [](Index) { throw std::bad_alloc(); }),
         "a task's exception reaches the caller");
  expect(throws<Interrupted>([] { return true; }, [](Index) { std::this_thread::sleep_for(1ms); }),
         "an interrupt ends the call");
}

void flush_subnormals() {
#if defined(__x86_64__)
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#else
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | 1 << 24));
#endif
}

// Each task waits for the others, so each has a thread of its own.
int threads_that_keep_subnormals(int threads) {
  std::atomic<int> arrived = 0;
  std::atomic<int> keeping = 0;
  Team(threads).for_each(threads, [&](Index) {
    for (++arrived; arrived < threads;) std::this_thread::sleep_for(1ms);
    const volatile float least = std::numeric_limits<float>::min();
    const volatile float half = least / 2;
    if (half != 0) ++keeping;
  });
  return keeping;
}

void check_floating_point_mode() {
  std::fenv_t ordinary;
  std::fegetenv(&ordinary);
  flush_subnormals();
  expect(threads_that_keep_subnormals(3) == 0, "workers flush subnormals when the caller does");
  std::fesetenv(&ordinary);
  expect(threads_that_keep_subnormals(3) == 3, "workers keep subnormals when the caller does");
}

}  // namespace

void check_pool() {
  check_many_callers();
  check_early_ends();
  check_each_task_runs_once();
  check_floating_point_mode();
}

}  // namespace fastconv::testing
