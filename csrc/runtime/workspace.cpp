#include "runtime/workspace.hpp"

#include <atomic>
#include <cstring>
#include <new>

#include "core/arithmetic.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

namespace fastconv {
namespace {

constexpr Index kStackBytes = kWorkspaceLimitBytes + kLargestSharedOnStack;

std::atomic<bool> poisoned = false;

std::byte* maybe_poison(std::byte* memory, Index bytes) {
  if (poisoned.load(std::memory_order_relaxed)) std::memset(memory, 0xFF, bytes);
  return memory;
}

}  // namespace

struct ScratchStack {
  Pages pages{kStackBytes};
  Index used = 0;

  ScratchStack() { ASAN_POISON_MEMORY_REGION(pages.data(), kStackBytes); }
  ~ScratchStack() { ASAN_UNPOISON_MEMORY_REGION(pages.data(), kStackBytes); }

  static ScratchStack& of_this_thread() {
    thread_local ScratchStack stack;
    return stack;
  }
};

Scratch::Scratch() : stack_(ScratchStack::of_this_thread()), start_(stack_.used) {}

Scratch::~Scratch() {
  ASAN_POISON_MEMORY_REGION(stack_.pages.data() + start_, stack_.used - start_);
  stack_.used = start_;
}

std::byte* Scratch::bytes(Index count) {
  const Index usable = round_up(count, kCacheLineBytes) + kCacheLineBytes;
  // One more line stays poisoned, for AddressSanitizer to catch an overrun.
  const Index taken = usable + kCacheLineBytes;
  if (taken > kStackBytes - stack_.used) throw std::bad_alloc();
  std::byte* memory = stack_.pages.data() + stack_.used;
  stack_.used += taken;
  ASAN_UNPOISON_MEMORY_REGION(memory, usable);
  return maybe_poison(memory, usable);
}

SharedBuffer::SharedBuffer(Index bytes)
    : data_(bytes <= kLargestSharedOnStack ? scratch_.bytes(bytes)
                                           : maybe_poison(pages_.emplace(bytes).data(), bytes)) {}

void poison_workspace(bool enabled) { poisoned.store(enabled, std::memory_order_relaxed); }

}  // namespace fastconv
