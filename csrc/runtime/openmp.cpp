#include "runtime/openmp.hpp"

#include <atomic>
#include <cfenv>

#include "runtime/system.hpp"

namespace fastconv {
namespace {

// After a fork, GCC's runtime waits for ever for workers that existed only in the parent. We cannot
// ask whether the parent had any. So a child uses our own pool until the runtime is seen to start
// workers there, and until then the two do not compete.
enum class State { kIdle, kWorking, kForked, kLost };
std::atomic<State> state = State::kIdle;

void note_fork() {
  const State before = state.load();
  state.store(before == State::kWorking || before == State::kLost ? State::kLost : State::kForked);
}
[[maybe_unused]] const bool kTeamForkHandler = (call_in_forked_child(note_fork), true);

bool may_borrow(int team_size) {
  const State now = state.load();
  if (now == State::kLost) return false;
  if (now == State::kForked && threads_in_process() - pool_size() < team_size) return false;
  if (now != State::kWorking) state.store(State::kWorking);
  return true;
}

template <typename Function>
bool look_up(const std::string& path, const char* name, Function& function) {
  function = reinterpret_cast<Function>(function_used_by(path, name));
  return function != nullptr;
}

}  // namespace

// Where a parallel region stands in the source: `ident_t` in LLVM's runtime.
struct OpenMpTeam::Location {
  std::int32_t reserved = 0;
  std::int32_t flags = 2;  // The caller is C or C++.
  std::int32_t more_reserved[2] = {};
  const char* text = ";fastconv;run;0;0;;";
};

std::optional<OpenMpTeam> OpenMpTeam::of_library(const std::string& path, int size) {
  OpenMpTeam team{};
  team.size_ = size;
  const bool found = look_up(path, "omp_get_thread_num", team.thread_number_) &&
                     (look_up(path, "GOMP_parallel", team.gcc_parallel_) ||
                      (look_up(path, "__kmpc_global_thread_num", team.llvm_.identify) &&
                       look_up(path, "__kmpc_push_num_threads", team.llvm_.ask_for_threads) &&
                       look_up(path, "__kmpc_fork_call", team.llvm_.fork)));
  return found ? std::optional(team) : std::nullopt;
}

void OpenMpTeam::parallel(Body body, void* argument) const {
  if (gcc_parallel_ != nullptr) return gcc_parallel_(body, argument, size_, 0);
  static Location location;
  llvm_.ask_for_threads(&location, llvm_.identify(&location), size_);
  const auto start = [](std::int32_t*, std::int32_t*, Body call, void* closure) { call(closure); };
  llvm_.fork(&location, 2, start, body, argument);
}

void OpenMpTeam::run(const PoolJob& job) const {
  if (!may_borrow(size_)) return run_on_pool(job);
  auto body = [&] {
    const int thread = thread_number_();
    if (thread >= job.threads) return;
    // The job gives its workers the caller's floating-point mode, but these are not ours to change.
    std::fenv_t environment;
    std::fegetenv(&environment);
    job.work(thread);
    if (thread != 0) std::fesetenv(&environment);
  };
  parallel([](void* closure) { (*static_cast<decltype(body)*>(closure))(); }, &body);
}

}  // namespace fastconv
