// A problem with its plan: hands it to a driver, and again if zeros of its own have met an
// infinity.
#pragma once

#include <cstddef>

#include "planner/plan.hpp"
#include "runtime/team.hpp"

namespace fastconv {

// What a pass may be given beside its three tensors.
struct Extras {
  const std::byte* bias = nullptr;  // In the accumulator's type, and complex if the result is.
  const std::byte* packed_filter = nullptr;
};

class PlannedPass {
 public:
  // Throws std::invalid_argument.
  PlannedPass(const Problem& problem, const Machine& machine, const Choice& choice)
      : problem_(problem), machine_(machine), plan_(make_plan(problem, machine, choice)) {}

  const Problem& problem() const { return problem_; }
  const Plan& plan() const { return plan_; }
  const Machine& machine() const { return machine_; }
  bool is_plain_sum() const { return plan_.schedule.method->traits.is_plain_sum; }
  Context context() const { return context(plan_); }
  // What the cost model would make of this plan under other prices.
  double cycles_at(const Prices& prices) const;

  // `forward` is the problem's with memory, or any part of that. An input gradient ignores its
  // border.
  void run(Team& team, const Correlation& forward, Extras extras = {}) const;

 private:
  Context context(const Plan& plan) const {
    const Machine used = machine_.as_used(plan.schedule.has_narrow_vectors);
    return {*used.table, *used.prices, problem_.accumulator(), plan.schedule};
  }

  Problem problem_;
  Machine machine_;
  Plan plan_;
};

}  // namespace fastconv
