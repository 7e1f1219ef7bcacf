#include "sweep/precision.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace fastconv::sweep {
namespace {

// Weights that add up to 1 this closely are meant to, even if they were rounded to float32.
constexpr double kSmoothingTolerance = 1e-6;
// With this tolerance one float32 vector in sixteen is summed again, and float64 is as quick.
constexpr double kLargestQuickTolerance = 0x1p-9;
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
  for (const double weight : filter.weights) {
    while (scale <= largest && !is_whole(weight * scale)) scale *= 2;
  }
  return scale;
}

double padding_of(const Filter& filter) {
  return filter.border.mode == PaddingMode::kConstant ? filter.border.value : 0;
}

// Follows the values of an image through the filters, with sums of type T. Returns nothing if T is
// float and does not suffice.
template <typename T>
std::optional<std::vector<Rounding>> integer_roundings(const Call& call) {
  constexpr bool kQuick = sizeof(T) == 4;
  // Every whole number up to this is a T, and its reciprocal bounds the error of one operation.
  constexpr double kLargestExact = 2 / std::numeric_limits<T>::epsilon();
  const Element output = call.output.type;
  const Values allowed = values_of(output);
  Values values = values_of(call.input.type);
  std::vector<Rounding> roundings;
  roundings.reserve(call.filters.size());
  for (const Filter& filter : call.filters) {
    const double padding = padding_of(filter);
    values = {std::min(values.low, padding), std::max(values.high, padding),
              values.whole && is_whole(padding)};
    Values sums = filter.is_box() ? values : Values{0, 0};
    double gain = filter.is_box() ? 1 : 0;
    for (const double weight : filter.weights) {
      sums.low += std::min(weight * values.low, weight * values.high);
      sums.high += std::max(weight * values.low, weight * values.high);
      gain += std::abs(weight);
    }
    const auto terms = static_cast<double>(filter.terms());
    const double largest = gain * values.magnitude();
    const double scale = filter.is_box() ? terms : denominator(filter, kLargestExact);
    const bool exact = values.whole && largest * scale < kLargestExact;
    const double excess = std::abs(std::reduce(filter.weights.begin(), filter.weights.end()) - 1);
    Rounding& rounding = roundings.emplace_back();
    rounding.keeps_flat = call.corrects && excess < kSmoothingTolerance;
    // Each addition rounds, and so do the weights.
    if (!exact && !filter.is_box() && (kQuick || rounding.keeps_flat)) {
      rounding.tolerance = (terms + 4) / kLargestExact * largest;
    }
    // A flat region must be found though the weights add up to a little less than 1.
    if (rounding.keeps_flat) rounding.tolerance += 2 * excess * largest;
    const bool suffices =
        values.whole && values.magnitude() < kLargestExact &&
        (exact || (!filter.is_box() && rounding.tolerance <= kLargestQuickTolerance));
    if (kQuick && !suffices) return std::nullopt;
    // Inputs that are not whole may be NaN.
    const bool wraps =
        !(values.whole && sums.low > allowed.low - 0.5 && sums.high < allowed.high + 0.5);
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

bool is_float32(double value) {
  return std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
}

// The product of two float32 numbers is a float64.
bool has_exact_products(Element input, const Filter& filter) {
  return (input == Element::kFloat32 || bytes_of(input) < 4) && is_float32(padding_of(filter)) &&
         std::ranges::all_of(filter.weights, is_float32);
}

}  // namespace

Precision choose_precision(const Call& call) {
  Precision precision{Element::kFloat64, std::vector<Rounding>(call.filters.size())};
  if (!is_floating(call.output.type)) {
    if (auto quick = integer_roundings<float>(call)) return {Element::kFloat32, std::move(*quick)};
    precision.roundings = *integer_roundings<double>(call);
  }
  for (Index index = 0; index < std::ssize(call.filters); ++index) {
    precision.roundings[index].exact_products =
        has_exact_products(index == 0 ? call.input.type : call.output.type, call.filters[index]);
  }
  return precision;
}

}  // namespace fastconv::sweep
