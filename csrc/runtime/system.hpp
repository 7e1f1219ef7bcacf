// The calls that differ between operating systems. CMake picks their definitions from systems/.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "core/types.hpp"

namespace fastconv {

// Of the first CPU that this thread may run on, or of a performance core on Apple silicon.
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

// Asks for huge pages under a large array that is about to be written, as NumPy does for its own.
// Fresh memory then takes one page fault for 2 MiB, in place of 512.
void prefer_huge_pages(std::byte* memory, Index bytes);

// Starts a thread that is never joined and takes none of the process's signals.
void start_background_thread(std::function<void()> body);

void name_this_thread(const char* name);

// All threads of this process, or 0 if the system does not say.
int threads_in_process();

// From now on, the child of each fork runs `handler` first.
void call_in_forked_child(void (*handler)()) noexcept;

// The function of that name which a loaded library, or one that it needs, would call. Null if it
// has none or is not loaded. The path is in UTF-8 on Windows.
void* function_used_by(const std::string& path, const char* name);

}  // namespace fastconv
