// A problem with its plan: hands it to a driver, and repairs what a NaN or an infinity spoils.
#pragma once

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
  Context context() const { return context(plan_); }

  // `forward` is the problem's with memory, or any part of that. An input gradient ignores its
  // border.
  void run(Team& team, const Correlation& forward, Extras extras = {}) const;

 private:
  Context context(const Plan& plan) const {
    return {*machine_.table, *machine_.prices, problem_.accumulator(), plan.schedule};
  }

  Problem problem_;
  Machine machine_;
  Plan plan_;
};

}  // namespace fastconv
