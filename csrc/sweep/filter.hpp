// One filter of a sweep, with the weights that SciPy would use.
#pragma once

#include <span>
#include <vector>

#include "core/padding.hpp"
#include "sweep/image.hpp"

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

// SciPy has an order of summing for each of these.
enum class Kind {
  kDense,          // From +0 in C order. A weight of zero enters no sum.
  kPass,           // Along one axis: the last tap, and then the others from the first on.
  kSymmetric,      // The centre, and then sums of mirrored inputs from the outside in.
  kAntisymmetric,  // The same with differences.
  kRunningBox,     // A sum that runs along the whole line.
  kExactBox,       // A box whose sums are exact, and so the same in any order.
};

struct Filter {
  Kind kind;
  std::vector<Span> spans;  // Of the axes along which it extends.
  Border border;
  std::vector<double> weights;  // In C order over the spans. A box has none.

  bool is_box() const { return kind == Kind::kRunningBox || kind == Kind::kExactBox; }
  Index terms() const { return is_box() ? spans[0].length : std::ssize(weights); }
};

Filter pass_filter(std::span<const double> weights, const Span& span, const Border& border);
Filter dense_filter(std::span<const double> weights, std::span<const Span> spans,
                    const Border& border);
// The box reads elements of type `input`, and its results are stored as `output`.
Filter box_filter(const Span& span, const Border& border, Element input, Element output);

}  // namespace fastconv::sweep
