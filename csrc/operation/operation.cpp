#include "operation/operation.hpp"

#include <stdexcept>

#include "algorithms/constant_output.hpp"
#include "algorithms/correlate.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/filter_gradient.hpp"

namespace fastconv {

Operation::Operation(const Problem& problem, const Machine& machine, const Request& request)
    : problem_(problem), machine_(machine) {
  plan_ = make_plan(problem, machine, request);
  if (problem.pass == Pass::kBackpropFilter || has_no_terms(problem)) return;
  const Context planned = context(plan_);
  const Correlation correlation = correlation_of(problem.pass, problem.forward);
  const FilterSlots slots(planned, correlation);
  packing_key_ = slots.key();
  // One array read with its axes in another order is another filter.
  const Extents& order = problem.forward.filter.stride;
  packing_key_.insert(packing_key_.end(), order.begin(), order.end());
  packed_bytes_ = slots.bytes();
}

Context Operation::context(const Plan& plan) const {
  return {*machine_.table, problem_.accumulator(), plan.schedule};
}

void Operation::run(const Operands& operands, Team::InterruptCheck check) const {
  if (operands.packing != nullptr && operands.packing->key != packing_key_) {
    throw std::invalid_argument("the filter was packed for another plan");
  }
  const bool gradient = problem_.pass == Pass::kBackpropFilter;
  CorrelationCall call{correlation_of(problem_.pass, {operands.input, operands.filter,
                                                      operands.output, problem_.forward.sampling}),
                       operands.bias, problem_.activation,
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
  if (follow(plan_)) return;

  // Winograd met a NaN or an infinity. That is rare, so the repair is planned only now.
  Problem unpacked = problem_;
  unpacked.filter_is_packed = false;
  call.packed_filter = nullptr;
  call.repair = true;
  follow(make_plan(unpacked, machine_, {Algorithm::kDirect, std::nullopt}));
}

std::unique_ptr<Packing> Operation::pack(const Tensor& filter, Team::InterruptCheck check) const {
  std::unique_ptr<Packing> packing(new Packing{packing_key_, packed_bytes_, Pages(packed_bytes_)});
  if (packed_bytes_ == 0) return packing;
  Correlation forward = problem_.forward;
  forward.filter = filter;
  Team team(plan_.threads, check);
  FilterSlots(context(plan_), correlation_of(problem_.pass, forward))
      .pack_all(team, packing->pages.data());
  return packing;
}

}  // namespace fastconv
