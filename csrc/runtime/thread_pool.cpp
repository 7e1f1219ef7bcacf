#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/types.hpp"
#include "runtime/affinity.hpp"
#include "runtime/system.hpp"

namespace fastconv {
namespace {

// Waking a sleeping thread takes about 50 microseconds in a virtual machine. Spinning a few
// times as long bridges the gap between the layers of a network.
constexpr std::chrono::microseconds kSpinTime{200};
constexpr std::chrono::milliseconds kWaitingInterval{20};

template <typename Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int attempt = 0; attempt < 64; ++attempt) {
      if (condition()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    // With more threads than cores, the one we wait for may need this core.
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// The caller moves `state_` from idle to offered, and back if the worker is too late. The worker
// moves it from offered to working to idle. Those atomic steps also publish the job and its
// results.
class alignas(kCacheLineBytes) Worker {
 public:
  explicit Worker(int number) : number_(number) {
    // Never joined: a worker may be computing for a daemon thread when the process exits.
    start_background_thread([this, cpus = cpus_behind_openmp_pin()] {
      run_on_cpus(cpus);
      serve();
    });
  }

  void offer(const PoolJob& job) {
    job_ = &job;
    caller_cpu_.store(current_cpu());
    announce(State::kOffered);
  }

  // Returns false if the worker is still at it after a while.
  bool finish() {
    State expected = State::kOffered;
    if (state_.compare_exchange_strong(expected, State::kIdle)) return true;
    const auto idle = [this] { return state_.load() == State::kIdle; };
    if (spin_until(idle)) return true;
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kWaitingInterval, idle);
  }

 private:
  enum class State { kIdle, kOffered, kWorking };

  void announce(State state) {
    state_.store(state);
    // Passing through the mutex means the other side either sees the state or is already asleep.
    std::unique_lock(mutex_).unlock();
    changed_.notify_all();
  }

  [[noreturn]] void serve() {
    name_this_thread("fastconv");
    const auto offered = [this] { return state_.load() == State::kOffered; };
    while (true) {
      if (!spin_until(offered)) {
        // After any wake-up the worker spins again. Even if it came too late for this job, another
        // is likely soon.
        std::unique_lock lock(mutex_);
        if (!offered()) changed_.wait(lock);
      }
      // Linux often wakes a thread on its waker's CPU, and may leave both there for seconds. The
      // move comes before the claim, so that the caller never waits for it.
      if (caller_cpu_.load() == current_cpu()) leave_current_cpu(number_ + 1);
      State expected = State::kOffered;
      if (!state_.compare_exchange_strong(expected, State::kWorking)) continue;
      job_->work(number_);
      announce(State::kIdle);
    }
  }

  int number_;
  const PoolJob* job_ = nullptr;
  std::atomic<int> caller_cpu_ = -1;
  std::atomic<State> state_ = State::kIdle;
  std::mutex mutex_;
  std::condition_variable changed_;
};

struct Pool {
  std::atomic<bool> taken = false;
  std::vector<std::unique_ptr<Worker>> workers;
  std::atomic<int> size = 0;

  // Returns how many of the wanted workers there are.
  int grow_to(int wanted) noexcept {
    try {
      workers.reserve(wanted);
      while (std::ssize(workers) < wanted) {
        workers.push_back(std::make_unique<Worker>(static_cast<int>(workers.size()) + 1));
        ++size;
      }
      return wanted;
    } catch (const std::exception&) {
      return static_cast<int>(workers.size());
    }
  }
};

// Never destroyed. A forked child has none of the workers and cannot trust their locks, so it
// abandons the pool.
std::atomic<Pool*> current_pool = nullptr;
[[maybe_unused]] const bool kForkHandler =
    (call_in_forked_child([] { current_pool.store(nullptr); }), true);

Pool& the_pool() {
  Pool* pool = current_pool.load();
  if (pool != nullptr) return *pool;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
}

// Signal handlers run during a call. If one forks, the child must not wait for lost workers.
Pool& still_current(Pool& pool) {
  if (current_pool.load() == &pool) return pool;
  throw std::runtime_error("a signal handler forked during this call: repeat it in the child");
}

std::atomic<int> chosen_limit = 0;
std::atomic<int> default_limit = 1;

}  // namespace

void run_on_pool(const PoolJob& job) {
  Pool& pool = the_pool();
  if (pool.taken.exchange(true)) {
    // Another call has the workers, and with them the cores; queueing would gain nothing.
    job.work(0);
    return;
  }
  const int workers = pool.grow_to(job.threads - 1);
  for (int index = 0; index < workers; ++index) pool.workers[index]->offer(job);
  job.work(0);
  for (int index = 0; index < workers; ++index) {
    while (!still_current(pool).workers[index]->finish()) job.while_waiting();
  }
  pool.taken.store(false);
}

int pool_size() {
  const Pool* pool = current_pool.load();
  return pool == nullptr ? 0 : pool->size.load();
}

int thread_limit() {
  const int chosen = chosen_limit.load();
  return chosen > 0 ? chosen : default_limit.load();
}

bool has_chosen_thread_limit() { return chosen_limit.load() > 0; }

void choose_thread_limit(int threads) { chosen_limit.store(std::clamp(threads, 0, kMaxThreads)); }

void set_default_thread_limit(int threads) {
  default_limit.store(std::clamp(threads, 1, kMaxThreads));
}

}  // namespace fastconv
