// The type that a sweep keeps its sums in, and how each filter's sums become its results.
//
// Ordered sums in float64 give SciPy's bits. Integer results may come from quick sums in float32
// instead, where those are exact, or so close that only a few need settling.
#pragma once

#include <optional>
#include <vector>

#include "sweep/call.hpp"

namespace fastconv::sweep {

struct Rounding {
  // Sums this close to a whole number are settled. It is 0 if none needs that.
  double tolerance = 0;
  bool keeps_flat = false;
  // A round trip through this type gives the sums their values as results, unless they have them.
  std::optional<Element> truncation;
  bool exact_products = false;
};

struct Precision {
  Element type;
  std::vector<Rounding> roundings;  // By filter.
};

Precision choose_precision(const Call& call);

}  // namespace fastconv::sweep
