// The calls that differ between operating systems.
#pragma once

#include <cstddef>
#include <functional>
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

// Asks for huge pages under a large array that is about to be written, as NumPy does for its own.
// Fresh memory then takes one page fault for 2 MiB, in place of 512.
void prefer_huge_pages(std::byte* memory, Index bytes);

// Starts a thread that is never joined and takes none of the process's signals.
void start_background_thread(std::function<void()> body);

void name_this_thread(const char* name);

}  // namespace fastconv
