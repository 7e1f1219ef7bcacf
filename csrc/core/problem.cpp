#include "core/problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

namespace fastconv {
namespace {

constexpr Index kLargestStep = (Index{1} << 31) - 1;
// Leaves room to add a few such numbers, or to turn a count of elements into bytes.
constexpr double kLargestExtent = 0x1p59;

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

void check_size(const Tensor& tensor) {
  double elements = 1;
  for (const Index size : tensor.size) {
    require(size >= 0, "sizes must not be negative");
    elements *= static_cast<double>(std::max<Index>(size, 1));
  }
  require(elements <= kLargestExtent, "an array may have at most 2^59 elements");
}

}  // namespace

bool Problem::trades_operands() const {
  constexpr Index kFewOutputs = 16;  // The lanes of the widest vector.
  const Extents& size = forward.filter.size;
  const bool unit_stride = std::all_of(kSpatialAxes.begin(), kSpatialAxes.end(), [&](Axis axis) {
    return forward.sampling[axis].stride == 1;
  });
  return pass == Pass::kBackpropFilter && may_trade_operands && unit_stride &&
         forward.border.is_zero() && !forward.filter.empty() &&
         size[kFilterOutput] < std::min(size[kChannel], kFewOutputs);
}

Correlation Problem::correlation(const Correlation& tensors) const {
  if (pass == Pass::kBackpropInput) return adjoint(tensors);
  return trades_operands() ? phase(adjoint(tensors), 0) : tensors;
}

void check_limits(const Problem& problem) {
  const Correlation& forward = problem.forward;
  for (const Tensor& tensor : {forward.input, forward.filter, forward.output}) check_size(tensor);
  require(forward.input.size[kGroup] >= 1, "groups must be at least 1");
  for (const Axis axis : kSpatialAxes) {
    const auto [stride, dilation, padding] = forward.sampling[axis];
    require(stride >= 1 && stride <= kLargestStep, "stride must be from 1 to 2^31 - 1");
    require(dilation >= 1 && dilation <= kLargestStep, "dilation must be from 1 to 2^31 - 1");
    require(forward.border.is_constant() || forward.input.size[axis] > 0 || forward.output.empty(),
            "an empty axis has nothing for its padding to repeat");
    const double extent = static_cast<double>(forward.output.size[axis]) * stride +
                          static_cast<double>(forward.filter.size[axis]) * dilation +
                          std::abs(static_cast<double>(padding));
    require(extent <= kLargestExtent, "a padded axis may be at most 2^59 elements long");
  }
}

}  // namespace fastconv
