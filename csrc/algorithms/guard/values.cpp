#include "algorithms/guard/values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>

#include "algorithms/guard/floats.hpp"
#include "algorithms/layout.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// Parts of this many elements stay in L1.
constexpr Index kPartElements = 4096;
// The filters of ResNet-18 and ResNet-50 all show both signs and a fraction within 23 elements.
constexpr Index kGlanceElements = 32;

// A broadcast axis may be of any length, and has nothing new past its first element.
Tensor without_repeats(Tensor tensor) {
  for (const Axis axis : kPlanar) {
    if (tensor.stride[axis] == 0) tensor.size[axis] = std::min<Index>(tensor.size[axis], 1);
  }
  return tensor;
}

// Whether holds(values) is true of every part of a real tensor. The first parts are the smallest.
template <typename Predicate>
bool holds_throughout(const KernelTable& table, const Tensor& given, const Predicate& holds) {
  const Tensor tensor = without_repeats(given);
  if (tensor.empty()) return true;
  AxisOrder order = kPlanar;
  std::ranges::sort(order, std::greater{},
                    [&](Axis axis) { return std::abs(tensor.stride[axis]); });
  const auto holds_in = [&](const BlockGrid& parts, Index index) {
    const Tensor part = part_of(tensor, parts.box(index, order));
    const Layout layout = lay_out(accumulator_type(tensor.type), part.size, order);
    Scratch scratch;
    const Tensor values = layout.in(scratch);
    copy(table, values, part);
    return with_floats(values.type, [&]<typename T>() {
      return holds(std::span(elements_of<T>(values), static_cast<std::size_t>(layout.elements)));
    });
  };
  const BlockGrid glances(tensor.size, block_of(tensor.size, kGlanceElements, order));
  if (!holds_in(glances, 0)) return false;
  if (glances.count() == 1) return true;
  const BlockGrid parts(tensor.size, block_of(tensor.size, kPartElements, order));
  for (Index index = 0; index < parts.count(); ++index) {
    if (!holds_in(parts, index)) return false;
  }
  return true;
}

// With no early exit, the compiler makes a vector loop of this.
template <typename T, typename Predicate>
bool holds_for_any(std::span<T> values, const Predicate& holds) {
  int found = 0;
  for (const T value : values) found |= holds(value) ? 1 : 0;
  return found != 0;
}

bool has_one_sign(const KernelTable& table, const Tensor& tensor) {
  bool positive = false;
  bool negative = false;
  return holds_throughout(table, tensor, [&](auto values) {
    positive = positive || holds_for_any(values, [](auto value) { return value > 0; });
    negative = negative || holds_for_any(values, [](auto value) { return value < 0; });
    return !(positive && negative);
  });
}

bool is_whole(const KernelTable& table, const Tensor& tensor) {
  return holds_throughout(table, tensor, []<typename T>(std::span<T> values) {
    // Adding this rounds away any fraction, and no larger number has one.
    constexpr T kRounder = 1 / std::numeric_limits<T>::epsilon();
    return !holds_for_any(values, [](T value) {
      const T size = std::abs(value);
      return (size < kRounder) & (size + kRounder - kRounder != size);
    });
  });
}

bool is_zero(const KernelTable& table, const Tensor& tensor) {
  // One element nearly always tells, and is far quicker to read than a part. Every floating-point
  // type has its sign in the top bit of its last byte, and zeros in all other bits for a zero.
  const Index last = element_bytes(tensor.type) - 1;
  if ((tensor.address()[last] << 1) != std::byte{0}) return false;
  return holds_throughout(table, tensor, [](auto values) {
    return !holds_for_any(values, [](auto value) { return value != 0; });
  });
}

bool has_masked_tap(const KernelTable& table, const Tensor& given) {
  const Tensor filter = without_repeats(given);
  for (Index number = 0; number < product(filter.size, kSpatialAxes); ++number) {
    Tensor tap = filter;
    Index digits = number;
    for (const Axis axis : kSpatialAxes) tap.narrow(axis, {take_digit(digits, tap.size[axis]), 1});
    if (is_zero(table, tap)) return true;
  }
  return false;
}

}  // namespace

bool all_finite(const KernelTable& table, const Tensor& tensor) {
  if (is_integer(tensor.type)) return true;
  if (tensor.is_complex) {
    return all_finite(table, tensor.component(0)) && all_finite(table, tensor.component(1));
  }
  return holds_throughout(table, tensor, [](auto values) {
    return !holds_for_any(values, [](auto value) { return value * 0 != 0; });
  });
}

bool needs_plain_sum(const KernelTable& table, Pass pass, const Correlation& forward) {
  if (pass != Pass::kBackpropFilter) {
    const Tensor& filter = forward.filter;
    return has_one_sign(table, filter) || is_whole(table, filter) || has_masked_tap(table, filter);
  }
  // After a ReLU it takes all of x to find that it has one sign, so dy goes first.
  return (has_one_sign(table, forward.output) && has_one_sign(table, forward.input)) ||
         (is_whole(table, forward.output) && is_whole(table, forward.input));
}

double concentration_of(const KernelTable& table, const Tensor& filter, double end_weight) {
  // A few outputs stand for all. Winograd adds up at most 64 input channels in one chain.
  constexpr Index kOutputs = 2;
  constexpr Index kChannels = 64;
  constexpr Index kTaps = 512;
  Extents size = block_of(only(filter.size, kSpatialAxes), kTaps, kPlanar);
  size[kFilterOutput] = std::min(filter.size[kFilterOutput], kOutputs);
  size[kChannel] = std::min(filter.size[kChannel], kChannels);
  Tensor corner = filter.component(0);
  for (const Axis axis : kPlanar) {
    const bool is_spatial = axis >= kDepth;
    corner.narrow(axis, {is_spatial ? (corner.size[axis] - size[axis]) / 2 : 0, size[axis]});
  }
  Scratch scratch;
  const Tensor weights = lay_out(accumulator_type(filter.type), size,
                                 {kGroup, kFilterOutput, kDepth, kHeight, kWidth, kChannel})
                             .in(scratch);
  copy(table, weights, corner);
  // What a tap's square counts along an axis. The mean is 1.
  const auto emphasis = [&](Axis axis, Index tap) {
    const double of_end = end_weight * end_weight;
    const auto taps = static_cast<double>(size[axis]);
    const double mean = 1 + (of_end - 1) * std::min(2 / taps, 1.0);
    return (tap == 0 || tap == size[axis] - 1 ? of_end : 1) / mean;
  };
  return with_floats(weights.type, [&]<typename T>() {
    const T* weight = elements_of<T>(weights);
    double most = 0;
    for (Index output = 0; output < size[kFilterOutput]; ++output) {
      double magnitudes = 0;
      double squares = 0;
      double drift = 0;
      double tap_squares = 0;
      for (Index tap = 0; tap < product(size, kSpatialAxes); ++tap) {
        double total = 0;
        double of_tap = 0;
        double squares_of_tap = 0;
        for (const T* end = weight + size[kChannel]; weight != end; ++weight) {
          of_tap += std::abs(*weight);
          squares_of_tap += static_cast<double>(*weight) * *weight;
          total += *weight;
        }
        drift += std::abs(total);
        magnitudes += of_tap;
        const double share = emphasis(kHeight, tap / size[kWidth] % size[kHeight]) *
                             emphasis(kWidth, tap % size[kWidth]);
        squares += share * squares_of_tap;
        tap_squares += share * of_tap * of_tap;
      }
      if (!(magnitudes > 0)) continue;
      const double dominance = std::sqrt(squares) / magnitudes;
      const double one_sidedness = drift / magnitudes;
      // More channels lengthen the chains, so they do not dilute the error of a dominant tap.
      const double tap_dominance = std::sqrt(tap_squares) / magnitudes;
      // The forms were fitted to the errors that allowed_ratio() names.
      most = std::max({most, dominance * (1 + 2 * dominance), one_sidedness * one_sidedness,
                       0.3 * tap_dominance});
    }
    return most;
  });
}

// A non-finite weight times one of those zeros is NaN. Any tap that reads them does so at a phase's
// first or last pixel, so only those two are checked.
bool phases_may_have_leaked(const KernelTable& table, const Correlation& correlation) {
  for (Index index = 0; index < phase_count(correlation); ++index) {
    const Correlation part = phase(correlation, index);
    if (part.output.empty() || !reads_padding(part)) continue;
    Tensor ends = part.output;
    Index distance = 0;
    for (const Axis axis : kPixelAxes) {
      distance += (ends.size[axis] - 1) * ends.stride[axis];
      ends.size[axis] = 1;
    }
    ends.size[kBatch] = 2;
    ends.stride[kBatch] = distance;
    if (!all_finite(table, ends)) return true;
  }
  return false;
}

}  // namespace fastconv
