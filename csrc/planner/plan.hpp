// From a problem and a machine to a plan. Planning has no side effects.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "planner/cost.hpp"

namespace fastconv {

constexpr std::string_view kAutoAlgorithm = "auto";

// What the caller leaves to the planner, and what not.
struct Choice {
  std::string_view algorithm = kAutoAlgorithm;
  bool keeps_plain_sum = false;  // For "auto", since the values of the operands need it.
  // Tests set this to force one of the methods of its algorithm.
  const Method* method = nullptr;
  // Take the direct sum where it is cheaper than the named algorithm, or that does not apply.
  bool or_direct = false;
};

struct Plan : Estimate {
  std::string_view algorithm;  // A name that gives this plan again.
  std::string reason;
  std::vector<std::string_view> candidates;  // The algorithms that were weighed, fastest first.
};

// Every name that a Choice may have as its algorithm.
std::vector<std::string_view> algorithm_choices();

// Whether there is no product to sum, so that the result is empty or constant.
bool has_no_terms(const Problem& problem);

bool applies(const Problem& problem, const Machine& machine, const Choice& choice);

// Throws std::invalid_argument if the algorithm does not apply, and says why.
Plan make_plan(const Problem& problem, const Machine& machine, const Choice& choice = {});

}  // namespace fastconv
