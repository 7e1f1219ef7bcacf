#include <pthread.h>
#include <sys/sysctl.h>

#include <algorithm>

#include "runtime/affinity.hpp"
#include "runtime/system.hpp"

namespace fastconv {
namespace {

// 0 for an unknown name. Some values have 32 bits, and fill the low half.
Index read_number(const char* name) {
  Index value = 0;
  std::size_t length = sizeof value;
  return sysctlbyname(name, &value, &length, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

std::optional<Index> data_cache_bytes(int level) {
#if defined(__aarch64__)
  // The plain names describe the efficiency cores. A cluster of cores shares each L2.
  const Index sharers = std::max<Index>(read_number("hw.perflevel0.cpusperl2"), 1);
  const Index sizes[] = {read_number("hw.perflevel0.l1dcachesize"),
                         read_number("hw.perflevel0.l2cachesize") / sharers,
                         read_number("hw.perflevel0.l3cachesize")};
#else
  const Index sizes[] = {read_number("hw.l1dcachesize"), read_number("hw.l2cachesize"),
                         read_number("hw.l3cachesize")};
#endif
  const Index bytes = sizes[level - 1];
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

std::vector<int> allowed_cpus() { return {}; }

void name_this_thread(const char* name) { pthread_setname_np(name); }

}  // namespace fastconv
