// What Linux, macOS and the BSDs have in common.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <csignal>
#include <memory>
#include <new>
#include <thread>
#include <utility>

#include "runtime/system.hpp"

namespace fastconv {
namespace {

constexpr Index kHugePageBytes = Index{2} << 20;

}  // namespace

Pages::Pages(Index bytes) {
  // Huge pages spare the TLB, and let neighbouring addresses use all the sets of L2.
  const Index alignment = bytes >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes;
  mapped_bytes_ = static_cast<std::size_t>(bytes + alignment);
  mapping_ = mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  void* aligned = mapping_;
  std::size_t space = mapped_bytes_;
  data_ = static_cast<std::byte*>(std::align(alignment, bytes, aligned, space));
  prefer_huge_pages(data_, bytes);
}

Pages::~Pages() { munmap(mapping_, mapped_bytes_); }

void prefer_huge_pages([[maybe_unused]] std::byte* memory, [[maybe_unused]] Index bytes) {
#if defined(MADV_HUGEPAGE)
  void* start = memory;
  auto length = static_cast<std::size_t>(bytes);
  if (std::align(kHugePageBytes, kHugePageBytes, start, length) != nullptr) {
    madvise(start, length, MADV_HUGEPAGE);
  }
#endif
}

void start_background_thread(std::function<void()> body) {
  // A new thread inherits the signal mask, so blocking them here leaves no gap. A thread's own
  // faults stay open, for Python's faulthandler to report.
  struct SignalsBlocked {
    sigset_t before;
    SignalsBlocked() {
      sigset_t signals;
      sigfillset(&signals);
      for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
        sigdelset(&signals, fault);
      }
      pthread_sigmask(SIG_BLOCK, &signals, &before);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  std::thread(std::move(body)).detach();
}

int threads_in_process() {
  // On Linux this folder has one for each thread, and two more links.
  struct stat status{};
  return stat("/proc/self/task", &status) == 0 ? static_cast<int>(status.st_nlink) - 2 : 0;
}

void call_in_forked_child(void (*handler)()) noexcept { pthread_atfork(nullptr, nullptr, handler); }

void* function_used_by(const std::string& path, const char* name) {
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* const own = dlsym(library, name);
  dlclose(library);
  // The library's calls go to one that was loaded globally before it, if there is one.
  void* const global = own != nullptr ? dlsym(RTLD_DEFAULT, name) : nullptr;
  return global != nullptr ? global : own;
}

}  // namespace fastconv
