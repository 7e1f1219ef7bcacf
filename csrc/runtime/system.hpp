// The calls that differ between operating systems.
#pragma once

#include <cstddef>
#include <optional>

#include "core/types.hpp"

namespace fastconv {

std::optional<Index> data_cache_bytes(int level);

// Address space that costs memory only once it is touched. Throws std::bad_alloc.
class Pages {
 public:
  explicit Pages(Index bytes);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  std::byte* data() const { return data_; }

 private:
  void* mapping_;
  std::size_t mapped_bytes_;
  std::byte* data_;
};

// The CPU that runs this thread, or -1 where the system does not tell.
int current_cpu();

// Moves this thread to another of its CPUs, if it may use at least `wanted_cpus`. It is not pinned.
void leave_current_cpu(int wanted_cpus);

void name_this_thread(const char* name);

}  // namespace fastconv
