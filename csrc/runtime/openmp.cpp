#include "runtime/openmp.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cfenv>

namespace fastconv {
namespace {

// GCC's runtime waits for ever for the workers that a forked child does not have.
std::atomic<bool> is_forked_child = false;
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child.store(true); });

template <typename Function>
bool look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace

std::optional<OpenMpTeam> OpenMpTeam::of_library(const std::string& path, int size) {
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return std::nullopt;
  OpenMpTeam team{};
  team.size_ = size;
  // The library's own calls go to a runtime that was loaded globally before it, if there is one.
  const auto found_in = [&](void* scope) {
    return look_up(scope, "GOMP_parallel", team.parallel_) &&
           look_up(scope, "omp_get_thread_num", team.thread_number_);
  };
  const bool uses_openmp = found_in(library);
  if (uses_openmp && !found_in(RTLD_DEFAULT)) found_in(library);
  dlclose(library);
  return uses_openmp ? std::optional(team) : std::nullopt;
}

void OpenMpTeam::run(const PoolJob& job) const {
  if (is_forked_child.load()) return run_on_pool(job);
  auto body = [&] {
    const int thread = thread_number_();
    if (thread >= job.threads) return;
    // The job gives its workers the caller's floating-point mode, but these are not ours to change.
    std::fenv_t environment;
    std::fegetenv(&environment);
    job.work(thread);
    if (thread != 0) std::fesetenv(&environment);
  };
  parallel_([](void* closure) { (*static_cast<decltype(body)*>(closure))(); }, &body,
            static_cast<unsigned>(size_), 0);
}

}  // namespace fastconv
