#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "runtime/affinity.hpp"
#include "runtime/system.hpp"

namespace fastconv {
namespace {

std::string read_cache_attribute(int cpu, int cache, const char* attribute) {
  const std::string path = "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/cache/index" +
                           std::to_string(cache) + "/" + attribute;
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return "";
  char text[32];
  const std::size_t length = std::fread(text, 1, sizeof text, file);
  std::fclose(file);
  return {text, length};
}

}  // namespace

std::optional<Index> data_cache_bytes(int level) {
  // The first and not the current one, so that each run plans alike where the cores differ.
  const std::vector<int> cpus = allowed_cpus();
  const int cpu = cpus.empty() ? current_cpu() : cpus.front();
  Index bytes = 0;
  for (int cache = 0; cache < 8 && bytes == 0; ++cache) {
    if (read_cache_attribute(cpu, cache, "level") == std::to_string(level) + "\n" &&
        !read_cache_attribute(cpu, cache, "type").starts_with("Instruction")) {
      bytes = std::strtoll(read_cache_attribute(cpu, cache, "size").c_str(), nullptr, 10) << 10;
    }
  }
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace fastconv
