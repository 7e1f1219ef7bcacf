// For systems such as FreeBSD. POSIX has no calls for these, and the callers can do without them.
#include "runtime/affinity.hpp"
#include "runtime/system.hpp"

namespace fastconv {

std::optional<Index> data_cache_bytes(int) { return std::nullopt; }
std::vector<int> allowed_cpus() { return {}; }
void name_this_thread(const char*) {}

}  // namespace fastconv
