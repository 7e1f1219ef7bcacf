// Another library's OpenMP team, borrowed for one call. After each of its own operations that
// library's workers spin on the cores, and would take them from the workers of our pool.
// Nothing is linked: the runtime's functions are looked up in the running process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/thread_pool.hpp"

namespace fastconv {

class OpenMpTeam {
 public:
  // The team of `size` threads in the runtime that a loaded library uses. None if it uses no
  // runtime with the interface of GCC's or of LLVM's. Intel's has only the latter on Windows.
  static std::optional<OpenMpTeam> of_library(const std::string& path, int size);

  // Like run_on_pool(). Since the runtime ends the threads that a smaller team leaves over, all are
  // woken even if the job is for fewer.
  void run(const PoolJob& job) const;

 private:
  struct Location;
  using Body = void (*)(void* argument);

  void parallel(Body body, void* argument) const;

  void (*gcc_parallel_)(Body body, void* argument, unsigned threads, unsigned flags);
  struct {
    std::int32_t (*identify)(Location*);
    void (*ask_for_threads)(Location*, std::int32_t caller, std::int32_t threads);
    void (*fork)(Location*, std::int32_t arguments,
                 void (*start)(std::int32_t*, std::int32_t*, Body, void*), ...);
  } llvm_;
  int (*thread_number_)();
  int size_;
};

}  // namespace fastconv
