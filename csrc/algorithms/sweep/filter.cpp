#include "algorithms/sweep/filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace fastconv::sweep {
namespace {

// Folding changes how a sum rounds, which truncation to integers can show. Filters of ordinary
// length are left as they are for that reason.
constexpr Index kLongestUnfoldedForIntegers = 128;

bool extends(const Span& span) { return span.length > 1; }

// Taps that read the same element for every result can be added up beforehand: those a period
// apart, or those that lie beyond the axis wherever the filter stands.
class Fold {
 public:
  Fold() = default;

  // Leaves a span of up to `longest_unfolded` taps alone.
  Fold(const Span& span, PaddingMode mode, Index size, Index longest_unfolded)
      : given_(span), folded_(span) {
    periodic_ = mode != PaddingMode::kConstant && mode != PaddingMode::kEdge;
    const Index length = periodic_ ? std::max<Index>(period_of(mode, size), 1) : 2 * size + 1;
    if (span.length <= std::max(length, longest_unfolded)) return;
    folded_ = {span.axis, length, periodic_ ? span.before % length : size};
  }

  const Span& given() const { return given_; }
  const Span& folded() const { return folded_; }
  bool shortens() const { return folded_.length < given_.length; }

  Index position_of(Index tap) const {
    if (!shortens()) return tap;
    if (periodic_) return tap % folded_.length;
    return std::clamp<Index>(tap - given_.before + folded_.before, 0, folded_.length - 1);
  }

  Index taps_at(Index position) const {
    if (periodic_) return ceil_divide(given_.length - position, folded_.length);
    const auto taps_below = [&](Index place) {
      if (place == 0 || place == folded_.length) return place == 0 ? 0 : given_.length;
      return std::clamp<Index>(place + given_.before - folded_.before, 0, given_.length);
    };
    return taps_below(position + 1) - taps_below(position);
  }

 private:
  Span given_{0, 1, 0};
  Span folded_{0, 1, 0};
  bool periodic_ = false;
};

// Weights up to `negligible` in magnitude enter no sum. At most three spans extend.
Filter weighted_filter(std::span<const double> weights, std::span<const Span> spans,
                       double negligible, const Border& border, const Image& result) {
  Filter filter{.border = border};
  std::array<Fold, kWindowAxes> folds;
  for (const Span& span : spans) {
    if (!extends(span)) continue;
    Fold& fold = folds[filter.spans.size()];
    fold = Fold(span, border.mode, result.size[span.axis],
                is_floating(result.type) ? 0 : kLongestUnfoldedForIntegers);
    filter.spans.push_back(fold.folded());
  }
  // A slot for each position. One whose weights cancel stays, since its input does enter the sum.
  constexpr Tap kUnused{.position = {-1}};
  const Index rows = folds[1].folded().length;
  const Index columns = folds[2].folded().length;
  filter.taps.assign(folds[0].folded().length * rows * columns, kUnused);
  const double* weight = weights.data();
  for (Index first = 0; first < folds[0].given().length; ++first) {
    for (Index second = 0; second < folds[1].given().length; ++second) {
      for (Index third = 0; third < folds[2].given().length; ++third, ++weight) {
        if (std::abs(*weight) <= negligible) continue;
        const std::array position = {folds[0].position_of(first), folds[1].position_of(second),
                                     folds[2].position_of(third)};
        Tap& tap = filter.taps[(position[0] * rows + position[1]) * columns + position[2]];
        tap = {position, tap.weight + *weight};
      }
    }
  }
  std::erase_if(filter.taps, [&](const Tap& tap) { return tap.position == kUnused.position; });
  return filter;
}

}  // namespace

Filter pass_filter(std::span<const double> weights, const Span& span, const Border& border,
                   const Image& result) {
  return weighted_filter(weights, {&span, 1}, 0, border, result);
}

std::optional<Filter> dense_filter(std::span<const double> weights, std::span<const Span> spans,
                                   const Border& border, const Image& result) {
  if (std::ranges::count_if(spans, extends) > kWindowAxes) return std::nullopt;
  // SciPy's threshold. Below it, a tap there neither counts nor carries a NaN.
  constexpr double kNegligible = std::numeric_limits<double>::epsilon();
  Filter filter = weighted_filter(weights, spans, kNegligible, border, result);
  filter.is_dense = true;
  return filter;
}

// In a volume, the pass along the outermost axis reads the ring. If it runs last, the others have
// already taken their margins off the slices, so the ring is smaller.
void order_passes(std::vector<Filter>& passes, const Image& result) {
  const auto commutes = [&](const Filter& pass) {
    return pass.spans.size() == 1 &&
           (pass.border.mode != PaddingMode::kConstant || pass.border.value == 0) &&
           (&pass == passes.data() || pass.spans[0].axis != passes[0].spans[0].axis);
  };
  if (passes.size() < kWindowAxes || !is_floating(result.type) ||
      !std::ranges::all_of(passes, commutes)) {
    return;
  }
  const auto stride = [&](const Filter& pass) {
    return std::abs(result.stride[pass.spans[0].axis]);
  };
  // The difference of close values is exact, which it would not be after other passes.
  const bool subtracts =
      std::ranges::any_of(passes[0].taps, [](const Tap& tap) { return tap.weight < 0; });
  if (!subtracts && std::ranges::max_element(passes, {}, stride) == passes.begin()) {
    std::rotate(passes.begin(), passes.begin() + 1, passes.end());
  }
}

Filter box_filter(const Span& span, const Border& border, const Image& result) {
  // A box costs more only as its padding grows, so turning it into weights pays only if it is many
  // times as long as the axis. The factor is an estimate.
  const Index size = result.size[span.axis];
  const Fold fold(span, border.mode, size, 8 * size);
  Filter filter{.spans = {fold.folded()}, .border = border, .is_box = !fold.shortens()};
  if (filter.is_box) return filter;
  filter.divisor = static_cast<double>(span.length);
  for (Index position = 0; position < fold.folded().length; ++position) {
    const Index count = fold.taps_at(position);
    if (count > 0) filter.taps.push_back({{position}, static_cast<double>(count)});
  }
  return filter;
}

}  // namespace fastconv::sweep
