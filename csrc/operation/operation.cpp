#include "operation/operation.hpp"

#include <stdexcept>

#include "algorithms/constant_output.hpp"
#include "algorithms/correlate.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/filter_gradient.hpp"
#include "algorithms/methods/registry.hpp"
#include "algorithms/repair.hpp"
#include "algorithms/window.hpp"

namespace fastconv {

Operation::Operation(const Problem& problem, const Machine& machine, const Choice& choice)
    : problem_(problem), machine_(machine) {
  plan_ = make_plan(problem, machine, choice);
  if (problem.pass == Pass::kBackpropFilter || has_no_terms(problem)) return;
  const Context planned = context(plan_);
  const Correlation correlation = problem.correlation();
  const FilterSlots slots(planned, correlation);
  packing_key_ = slots.key();
  // The same array is a different filter when its axes are read in another order.
  const Extents& order = problem.forward.filter.stride;
  packing_key_.insert(packing_key_.end(), order.begin(), order.end());
  packed_bytes_ = slots.bytes();
}

Context Operation::context(const Plan& plan) const {
  return {*machine_.table, *machine_.prices, problem_.accumulator(), plan.schedule};
}

void Operation::run(const Operands& operands, Team::InterruptCheck check) const {
  if (operands.packing != nullptr && operands.packing->key != packing_key_) {
    throw std::invalid_argument("the filter was packed for another plan");
  }
  const bool gradient = problem_.pass == Pass::kBackpropFilter;
  const Correlation forward{operands.input, operands.filter, operands.output,
                            problem_.forward.sampling};
  CorrelationCall call{problem_.correlation(forward), operands.bias, problem_.activation,
                       operands.packing == nullptr ? nullptr : operands.packing->pages.data()};
  Team team(plan_.threads, check);

  if (has_no_terms(problem_)) {
    const Tensor& result = gradient ? call.correlation.filter : call.correlation.output;
    if (!result.empty())
      ConstantOutput(*machine_.table, result, call.bias, call.activation).fill(team);
    return;
  }
  const auto follow = [&](const Plan& plan) {
    return gradient ? filter_gradient(team, context(plan), call.correlation)
                    : correlate(team, context(plan), call);
  };
  const bool finite = follow(plan_);

  // What follows is for a NaN or an infinity. Those are rare, so repairs are planned only now.
  Problem careful = problem_;
  careful.filter_is_packed = false;
  careful.may_trade_operands = false;
  const auto repair = [&](std::string_view algorithm) {
    call = {careful.correlation(forward), call.bias, call.activation, nullptr, true};
    follow(make_plan(careful, machine_, {algorithm}));
  };
  // Once x and dy have traded places, the edges of x meet zeros around dy that stand for no term.
  if (!finite || (problem_.trades_operands() && reads_padding(call.correlation) &&
                  !all_finite(*machine_.table, forward.filter))) {
    repair(kDirectAlgorithm);
  }
  if (call.correlation.transposed && !plan_.schedule.method->traits.scatters &&
      phases_may_have_leaked(*machine_.table, call.correlation)) {
    const auto scatters = [](const Method* method) { return method->traits.scatters; };
    repair((*std::ranges::find_if(all_methods(), scatters))->traits.algorithm);
  }
}

std::unique_ptr<Packing> Operation::pack(const Tensor& filter, Team::InterruptCheck check) const {
  std::unique_ptr<Packing> packing(new Packing{packing_key_, packed_bytes_, Pages(packed_bytes_)});
  if (packed_bytes_ == 0) return packing;
  Correlation forward = problem_.forward;
  forward.filter = filter;
  Team team(plan_.threads, check);
  FilterSlots(context(plan_), problem_.correlation(forward)).pack_all(team, packing->pages.data());
  return packing;
}

}  // namespace fastconv
