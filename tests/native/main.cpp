// Checks the core without Python, where Python cannot go: ThreadSanitizer, other architectures.
// Compiled once per kernel table, which FASTCONV_TABLE names.
#include <cstdio>
#include <span>
#include <string_view>

#include "checks.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {
extern const KernelTable FASTCONV_TABLE;
}

int main(int count, char** arguments) try {
  using namespace fastconv;
  using namespace fastconv::testing;
  poison_workspace(true);
  expect(count > 1, "name the checks to run: kernels, threads or both");
  for (const std::string_view name : std::span(arguments + 1, arguments + count)) {
    if (name == "kernels") {
      check_conversions(FASTCONV_TABLE);
      check_sums(FASTCONV_TABLE);
    } else {
      expect(name == "threads", "the checks are named kernels and threads");
      check_pool();
      check_threaded_sums(FASTCONV_TABLE);
    }
    std::printf("%s: %s passed\n", arguments[0], name.data());
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s failed: %s\n", arguments[0], error.what());
  return 1;
}
