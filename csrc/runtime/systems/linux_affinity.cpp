#include <dlfcn.h>
#include <link.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "runtime/affinity.hpp"

namespace fastconv {

namespace {

using Place = std::vector<int>;

cpu_set_t as_set(const std::vector<int>& cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  return set;
}

// Asking a runtime for its places may start it up, so none is asked unless one of these is set.
bool openmp_may_pin() {
  return std::ranges::any_of(
      std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
      // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other way to read a variable.
      [](const char* name) { return std::getenv(name) != nullptr; });
}

// Wheels bring their own copies, under names like libgomp-a34b3233.so.1.
std::vector<std::string> loaded_openmp_runtimes() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        const std::string_view path = library->dlpi_name;
        const std::string_view name = path.substr(path.rfind('/') + 1);
        if (name.starts_with("libgomp") || name.starts_with("libomp") ||
            name.starts_with("libiomp")) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(path);
        }
        return 0;
      },
      &paths);
  return paths;
}

std::vector<Place> places_of(const std::string& runtime) {
  void* library = dlopen(runtime.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  const auto count = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  std::vector<Place> places;
  if (count != nullptr && size != nullptr && list != nullptr) {
    for (int place = 0; place < count(); ++place) {
      list(place, places.emplace_back(size(place)).data());
    }
  }
  dlclose(library);
  return places;
}

}  // namespace

std::vector<int> allowed_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

int current_cpu() { return sched_getcpu(); }

void leave_current_cpu(int wanted_cpus) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < wanted_cpus) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(current_cpu(), &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

std::vector<int> cpus_behind_openmp_pin() {
  cpu_set_t allowed;
  if (!openmp_may_pin() || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  std::vector<int> cpus;
  for (const std::string& runtime : loaded_openmp_runtimes()) {
    const std::vector<Place> places = places_of(runtime);
    if (places.empty()) continue;
    // Any other affinity is the program's own choice.
    const cpu_set_t first = as_set(places.front());
    if (!CPU_EQUAL(&first, &allowed)) continue;
    for (const Place& place : places) cpus.insert(cpus.end(), place.begin(), place.end());
  }
  return cpus;
}

void run_on_cpus(const std::vector<int>& cpus) {
  const cpu_set_t set = as_set(cpus);
  if (!cpus.empty()) sched_setaffinity(0, sizeof set, &set);
}

}  // namespace fastconv
