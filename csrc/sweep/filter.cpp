#include "sweep/filter.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <vector>

namespace fastconv::sweep {
namespace {

// SciPy takes weights that differ by no more than this to be equal.
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// The buffers of an exact box grow with it, and those of a running one do not. Up to this size they
// always fit the workspace, and sums of 32-bit integers are exact.
constexpr Index kLongestExactBox = 2048;

// If each weight is `sign` times its mirror image, makes that exactly so. A NaN passes the test.
bool make_mirrored(std::vector<double>& weights, double sign) {
  const Index last = std::ssize(weights) - 1;
  if (last % 2 != 0) return false;
  for (Index tap = 0; tap < last / 2; ++tap) {
    if (std::abs(weights[last - tap] - sign * weights[tap]) > kEpsilon) return false;
  }
  for (Index tap = 0; tap < last / 2; ++tap) weights[last - tap] = sign * weights[tap];
  return true;
}

}  // namespace

Filter pass_filter(std::span<const double> weights, const Span& span, const Border& border) {
  Filter filter{Kind::kPass, {}, border, {weights.begin(), weights.end()}};
  if (span.length > 1) filter.spans.push_back(span);
  if (make_mirrored(filter.weights, 1)) {
    filter.kind = Kind::kSymmetric;
  } else if (make_mirrored(filter.weights, -1)) {
    filter.kind = Kind::kAntisymmetric;
  }
  return filter;
}

Filter dense_filter(std::span<const double> weights, std::span<const Span> spans,
                    const Border& border) {
  Filter filter{Kind::kDense, {}, border, {weights.begin(), weights.end()}};
  std::ranges::copy_if(spans, std::back_inserter(filter.spans),
                       [](const Span& span) { return span.length > 1; });
  // This drops a NaN too.
  for (double& weight : filter.weights) weight = std::abs(weight) > kEpsilon ? weight : 0;
  return filter;
}

Filter box_filter(const Span& span, const Border& border, Element input, Element output) {
  const double padding = border.mode == PaddingMode::kConstant ? border.value : 0;
  const bool is_exact = !is_floating(input) && !is_floating(output) && bytes_of(input) <= 4 &&
                        std::trunc(padding) == padding && std::abs(padding) <= 0x1p32 &&
                        span.length <= kLongestExactBox;
  return {is_exact ? Kind::kExactBox : Kind::kRunningBox, {span}, border};
}

}  // namespace fastconv::sweep
