// Another library's OpenMP team, borrowed for one call. After each of its own operations that
// library's workers spin on the cores, and would take them from the workers of our pool.
// Nothing is linked: the runtime's functions are looked up in the running process.
#pragma once

#include <optional>
#include <string>

#include "runtime/thread_pool.hpp"

namespace fastconv {

class OpenMpTeam {
 public:
  // The team of `size` threads in the runtime that a loaded library uses. None if it uses no
  // runtime with GCC's interface, which those of LLVM and Intel offer too on Linux.
  static std::optional<OpenMpTeam> of_library(const std::string& path, int size);

  // Like run_on_pool(). Since the runtime ends the threads that a smaller team leaves over, all are
  // woken even if the job is for fewer.
  void run(const PoolJob& job) const;

 private:
  void (*parallel_)(void (*body)(void*), void* argument, unsigned threads, unsigned flags);
  int (*thread_number_)();
  int size_;
};

}  // namespace fastconv
