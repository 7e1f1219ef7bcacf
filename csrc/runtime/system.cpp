#include "runtime/system.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <thread>
#include <utility>

#include "core/arithmetic.hpp"

#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace fastconv {
namespace {

constexpr Index kHugePageBytes = Index{2} << 20;

#if !defined(__APPLE__)
std::string read_cache_attribute(int cache, const char* attribute) {
  const std::string path =
      "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(cache) + "/" + attribute;
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return "";
  char text[32];
  const std::size_t length = std::fread(text, 1, sizeof text, file);
  std::fclose(file);
  return {text, length};
}
#endif

}  // namespace

std::optional<Index> data_cache_bytes(int level) {
  Index bytes = 0;
#if defined(__APPLE__)
  constexpr const char* kNames[] = {"hw.l1dcachesize", "hw.l2cachesize", "hw.l3cachesize"};
  std::size_t length = sizeof bytes;
  sysctlbyname(kNames[level - 1], &bytes, &length, nullptr, 0);
#else
  for (int cache = 0; cache < 8 && bytes == 0; ++cache) {
    if (read_cache_attribute(cache, "level") == std::to_string(level) + "\n" &&
        !read_cache_attribute(cache, "type").starts_with("Instruction")) {
      bytes = std::strtoll(read_cache_attribute(cache, "size").c_str(), nullptr, 10) << 10;
    }
  }
#endif
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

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

void name_this_thread(const char* name) {
#if defined(__APPLE__)
  pthread_setname_np(name);
#else
  pthread_setname_np(pthread_self(), name);
#endif
}

}  // namespace fastconv
