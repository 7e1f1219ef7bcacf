// One filter of a sweep, reduced to the taps that matter on an image of a given shape.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "algorithms/sweep/image.hpp"
#include "core/padding.hpp"

namespace fastconv::sweep {

// A sweep's window has this many axes, so a filter may extend along no more.
constexpr int kWindowAxes = 3;

// Along `axis`, result i reads the `length` inputs from i - before on, which include input i.
struct Span {
  int axis;
  Index length;
  Index before;
};

struct Border {
  PaddingMode mode;
  double value;
};

struct Tap {
  std::array<Index, kWindowAxes> position;  // Within each of the filter's spans.
  double weight;
};

struct Filter {
  std::vector<Span> spans;
  Border border;
  // Those that enter the sums, in C order. A box has none.
  std::vector<Tap> taps;
  bool is_box = false;
  // SciPy sums a pass along one axis in another order than a dense kernel.
  bool is_dense = false;
  double divisor = 1;

  Index terms() const { return is_box ? spans[0].length : std::ssize(taps); }
};

// Each of these folds a filter that is longer than the result's axis onto it.
Filter pass_filter(std::span<const double> weights, const Span& span, const Border& border,
                   const Image& result);
Filter box_filter(const Span& span, const Border& border, const Image& result);
// The weights are in C order over the spans. Returns nothing if they extend along too many.
std::optional<Filter> dense_filter(std::span<const double> weights, std::span<const Span> spans,
                                   const Border& border, const Image& result);

// Puts passes into the order that a sweep runs best, where that changes nothing but rounding.
void order_passes(std::vector<Filter>& passes, const Image& result);

}  // namespace fastconv::sweep
