#include "algorithms/methods/registry.hpp"

#include <algorithm>
#include <array>

namespace fastconv {

// A method's file defines a function that returns it, and its line here both declares and lists
// that function.
// clang-format off
#define FASTCONV_METHODS(entry) \
  entry(channel_gemm)           \
  entry(pixel_gemm)             \
  entry(channel_dot)            \
  entry(stencil)                \
  entry(plane_stencil)          \
  entry(pixel_slide)            \
  entry(row_slide)              \
  entry(tap_dot)                \
  entry(winograd)               \
  entry(nested_winograd)        \
  entry(col2im)                 \
  entry(fft)
// clang-format on

#define FASTCONV_DECLARE(name) const Method& name##_method();
#define FASTCONV_LIST(name) &name##_method(),

FASTCONV_METHODS(FASTCONV_DECLARE)

namespace {

// Filled when the library is loaded, so that no fork can catch it half made.
const std::array kMethods = {FASTCONV_METHODS(FASTCONV_LIST)};

}  // namespace

std::span<const Method* const> all_methods() { return kMethods; }

std::vector<std::string_view> algorithm_names() {
  std::vector<std::string_view> names;
  for (const Method* method : kMethods) {
    if (std::ranges::count(names, method->traits.algorithm) == 0) {
      names.push_back(method->traits.algorithm);
    }
  }
  return names;
}

std::vector<const Method*> methods_of(std::string_view algorithm) {
  std::vector<const Method*> methods;
  for (const Method* method : kMethods) {
    const MethodTraits& traits = method->traits;
    if (traits.algorithm == algorithm || std::ranges::count(traits.strategies, algorithm) > 0) {
      methods.push_back(method);
    }
  }
  return methods;
}

}  // namespace fastconv
