#include "algorithms/sweep/precision.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace fastconv::sweep {
namespace {

// Weights that add up to 1 this closely are meant to, even if they were rounded to float32.
constexpr double kSmoothingTolerance = 1e-6;
// With this tolerance one float32 vector in sixteen is summed again, and float64 is as quick.
constexpr double kLargestNarrowTolerance = 0x1p-9;
constexpr double kUnbounded = std::numeric_limits<double>::max();

// The values that an image can hold.
struct Values {
  double low;
  double high;
  bool whole = true;

  double magnitude() const { return std::max(-low, high); }
};

Values values_of(Element type) {
  if (is_floating(type)) return {-kUnbounded, kUnbounded, false};
  const auto count = static_cast<double>(Index{1} << 4 * bytes_of(type));
  const bool is_signed = type == Element::kInt8 || type == Element::kInt16 ||
                         type == Element::kInt32 || type == Element::kInt64;
  const double low = is_signed ? -count * count / 2 : 0;
  return {low, low + count * count - 1};
}

bool is_whole(double value) { return std::trunc(value) == value; }

// The least power of two that makes all weights whole, or one above `largest`.
double denominator(const Filter& filter, double largest) {
  double scale = 1;
  for (const Tap& tap : filter.taps) {
    while (scale <= largest && !is_whole(tap.weight * scale)) scale *= 2;
  }
  return scale;
}

double total_weight(const Filter& filter) {
  double total = 0;
  for (const Tap& tap : filter.taps) total += tap.weight;
  return total / filter.divisor;
}

// Follows the values of an image through the filters, with sums of type T. Returns nothing if T is
// float and does not suffice.
template <typename T>
std::optional<std::vector<Rounding>> roundings_in(Element input, std::span<const Filter> filters,
                                                  Element output) {
  constexpr bool kNarrow = sizeof(T) == 4;
  // Every whole number up to this is a T, and its reciprocal bounds the error of one operation.
  constexpr double kLargestExact = 2 / std::numeric_limits<T>::epsilon();
  const Values allowed = values_of(output);
  Values values = values_of(input);
  std::vector<Rounding> roundings;
  roundings.reserve(filters.size());
  for (const Filter& filter : filters) {
    if (filter.border.mode == PaddingMode::kConstant) {
      const double value = filter.border.value;
      values = {std::min(values.low, value), std::max(values.high, value),
                values.whole && is_whole(value)};
    }
    Values sums = filter.is_box ? values : Values{0, 0};
    double gain = filter.is_box ? 1 : 0;
    for (const Tap& tap : filter.taps) {
      const double weight = tap.weight / filter.divisor;
      sums.low += std::min(weight * values.low, weight * values.high);
      sums.high += std::max(weight * values.low, weight * values.high);
      gain += std::abs(weight);
    }
    const auto terms = static_cast<double>(filter.terms());
    const double largest = gain * values.magnitude();
    const double scale = filter.is_box ? terms : denominator(filter, kLargestExact);
    const bool exact = values.whole && filter.divisor == 1 && largest * scale < kLargestExact;
    double tolerance = 0;
    if (!exact && !filter.is_box) {
      // Each addition rounds, and so do the weights. In float64 the other sum errs as much.
      tolerance = (terms + 4) * (kNarrow ? 1 : 2) / kLargestExact * largest;
    }
    // A flat region must be found though the weights add up to a little less than 1.
    if (is_smoothing(filter)) tolerance += 2 * std::abs(total_weight(filter) - 1) * largest;
    const bool suffices = values.whole && values.magnitude() < kLargestExact &&
                          (exact || (!filter.is_box && tolerance <= kLargestNarrowTolerance));
    if (kNarrow && !suffices) return std::nullopt;
    const bool wraps = !(sums.low > allowed.low - 0.5 && sums.high < allowed.high + 0.5);
    Rounding& rounding = roundings.emplace_back(Rounding{tolerance});
    if (wraps || !exact || scale != 1) {
      // Narrowing takes longer than truncating, and only matters to a sum that wraps.
      rounding.truncation = wraps || bytes_of(output) >= 4 ? output : Element::kInt32;
    }
    values = wraps ? allowed
                   : Values{std::max(std::floor(sums.low), allowed.low),
                            std::min(std::ceil(sums.high), allowed.high)};
  }
  return roundings;
}

bool fits_float32(double value) {
  const double size = std::abs(value);
  return size == 0 || !std::isfinite(size) ||
         (size >= std::numeric_limits<float>::min() && size <= std::numeric_limits<float>::max());
}

bool suits_float32(const Filter& filter) {
  return filter.terms() <= (filter.is_box ? kLongestChain : kChain * kChain) &&
         fits_float32(filter.border.value) &&
         std::ranges::all_of(filter.taps, fits_float32, &Tap::weight);
}

}  // namespace

bool is_smoothing(const Filter& filter) {
  return std::abs(total_weight(filter) - 1) < kSmoothingTolerance;
}

Precision choose_precision(Element input, std::span<const Filter> filters, Element output) {
  if (is_floating(output)) {
    const bool narrow = output == Element::kFloat32 && (input == output || bytes_of(input) < 4) &&
                        std::ranges::all_of(filters, suits_float32);
    return {narrow ? Element::kFloat32 : Element::kFloat64, std::vector<Rounding>(filters.size())};
  }
  if (auto roundings = roundings_in<float>(input, filters, output)) {
    return {Element::kFloat32, std::move(*roundings)};
  }
  return {Element::kFloat64, *roundings_in<double>(input, filters, output)};
}

}  // namespace fastconv::sweep
