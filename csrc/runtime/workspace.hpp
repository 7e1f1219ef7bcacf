// Scratch memory. Each thread has one stack of it, so a warm call allocates nothing.
#pragma once

#include <cstddef>
#include <optional>

#include "core/types.hpp"
#include "runtime/system.hpp"

namespace fastconv {

// The documented bound on a thread's working memory; plans stay below it.
constexpr Index kWorkspaceLimitBytes = Index{16} << 20;
// A larger SharedBuffer gets fresh pages each time.
constexpr Index kLargestSharedOnStack = Index{12} << 20;

struct ScratchStack;

// A frame on this thread's stack. What it hands out lives until the frame ends, and only the
// newest frame may hand out more.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // Starts on a cache line and is followed by one spare line, so a vector may hang over its end.
  std::byte* bytes(Index count);

  template <typename T>
  T* array(Index count) {
    return reinterpret_cast<T*>(bytes(count * static_cast<Index>(sizeof(T))));
  }

 private:
  ScratchStack& stack_;
  Index start_;
};

// Memory that all threads share during one call and that grows with the filter: its packed form,
// or partial sums of its gradient. Small ones reuse the caller's stack, to avoid page faults.
class SharedBuffer {
 public:
  explicit SharedBuffer(Index bytes);
  std::byte* data() const { return data_; }

 private:
  Scratch scratch_;
  std::optional<Pages> pages_;
  std::byte* data_;
};

// For tests: fills all scratch with NaN bytes when it is handed out.
void poison_workspace(bool enabled);

}  // namespace fastconv
