// From a problem and a machine to a plan. Planning has no side effects.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "planner/cost.hpp"

namespace fastconv {

enum class Algorithm { kAuto, kDirect, kWinograd, kCol2im, kCol2imContraction, kCol2imShards };

constexpr std::array<std::string_view, 6> kAlgorithmNames = {
    "auto", "direct", "winograd", "col2im", "col2im_contraction", "col2im_shards"};

struct Request {
  Algorithm algorithm = Algorithm::kAuto;
  std::optional<MethodKind> direct_method;  // For tests.
  bool filter_is_masked = false;            // Holds "auto" to the plain sum.
};

struct Plan : Estimate {
  Algorithm algorithm = Algorithm::kDirect;
  std::string reason;
};

// Whether there is no product to sum, so that the result is empty or constant.
bool has_no_terms(const Problem& problem);

// Throws std::invalid_argument if the algorithm does not apply, and says why.
Plan make_plan(const Problem& problem, const Machine& machine, const Request& request = {});

}  // namespace fastconv
