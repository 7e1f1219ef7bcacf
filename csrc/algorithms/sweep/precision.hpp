// The type that a sweep keeps its sums in, and what integer results ask of them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "algorithms/sweep/filter.hpp"

namespace fastconv::sweep {

// A long sum is a series of chains, which share the error that one longest chain is allowed.
constexpr Index kChain = kLongestChain / 2;

// What one filter's sums need to become integer results.
struct Rounding {
  // How far a sum can be from SciPy's, which decides the result. It is 0 if both are exact.
  double tolerance = 0;
  // A round trip through this type gives the sums their values as results, unless they have them.
  std::optional<Element> truncation;
};

struct Precision {
  Element type;
  std::vector<Rounding> roundings;  // By filter.
};

// Whether the weights are meant to add up to 1.
bool is_smoothing(const Filter& filter);

Precision choose_precision(Element input, std::span<const Filter> filters, Element output);

}  // namespace fastconv::sweep
