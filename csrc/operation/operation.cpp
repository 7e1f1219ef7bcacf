#include "operation/operation.hpp"

#include <stdexcept>

#include "algorithms/filter_blocks.hpp"
#include "core/merging.hpp"

namespace fastconv {
namespace {

// If the input has no pixels, a constant border is all that the filter meets. The constant then
// stands in as an input of one pixel.
Correlation without_empty_input(Correlation forward, const Problem& problem) {
  const Border& border = problem.forward.border;
  if (!forward.input.empty() || border.is_zero() || problem.pass == Pass::kBackpropInput) {
    return forward;
  }
  Extents size = forward.input.size;
  for (const Axis axis : kSpatialAxes) size[axis] = 1;
  const bool is_complex = forward.input.is_complex;
  forward.input = border.constant(problem.accumulator(), size);
  forward.input.is_complex = is_complex;
  return forward;
}

Problem as_planned(Problem problem, bool may_merge) {
  problem.forward = without_empty_input(problem.forward, problem);
  problem.forward.input.memory = nullptr;
  if (may_merge) problem.forward = with_merged_axes(problem.forward).value_or(problem.forward);
  return problem;
}

}  // namespace

Operation::Operation(const Problem& problem, const Machine& machine, const Choice& choice)
    : problem_(problem), pass_(as_planned(problem, true), machine, choice) {
  if (has_no_terms(pass_.problem())) return;
  if (with_merged_axes(as_planned(problem, false).forward)) {
    unmerged_ = std::make_unique<PlannedPass>(as_planned(problem, false), machine, choice);
  }
  if (problem.pass == Pass::kBackpropFilter) return;
  if (problem.pass == Pass::kBackpropInput && !problem.forward.border.is_constant()) {
    border_gradient_ = std::make_unique<BorderGradient>(problem, machine, choice);
    if (border_gradient_->includes_inside()) return;
  }
  const Context context = pass_.context();
  const Correlation correlation = pass_.problem().correlation();
  const FilterSlots slots(context, correlation);
  packing_key_ = slots.key();
  // The same array is a different filter when its axes are read in another order.
  const Extents& order = pass_.problem().forward.filter.stride;
  packing_key_.insert(packing_key_.end(), order.begin(), order.end());
  packed_bytes_ = slots.bytes();
}

Correlation Operation::forward_on(const Operands& operands) const {
  const Correlation& planned = problem_.forward;
  return without_empty_input(
      {operands.input, operands.filter, operands.output, planned.sampling, planned.border},
      problem_);
}

void Operation::run(const Operands& operands, Team::InterruptCheck check,
                    const OpenMpTeam* borrowed) const {
  if (operands.packing != nullptr && operands.packing->key != packing_key_) {
    throw std::invalid_argument("the filter was packed for another plan");
  }
  const Correlation forward = forward_on(operands);
  const Extras extras{operands.bias, operands.packing ? operands.packing->pages.data() : nullptr};
  Team team(1, check, borrowed);
  if (border_gradient_ && border_gradient_->includes_inside()) {
    return border_gradient_->run(team, forward);
  }
  if (!unmerged_) {
    pass_.run(team, forward, extras);
  } else if (const std::optional<Correlation> merged = with_merged_axes(forward)) {
    pass_.run(team, *merged, extras);
  } else {
    unmerged_->run(team, forward, {extras.bias});
  }
  if (border_gradient_) border_gradient_->run(team, forward);
}

std::unique_ptr<Packing> Operation::pack(const Tensor& filter, Team::InterruptCheck check) const {
  std::unique_ptr<Packing> packing(new Packing{packing_key_, packed_bytes_, Pages(packed_bytes_)});
  if (packed_bytes_ == 0) return packing;
  Correlation forward = forward_on({problem_.forward.input, filter, problem_.forward.output});
  if (unmerged_) forward = *with_merged_axes(forward);
  Team team(plan().threads, check);
  FilterSlots(pass_.context(), problem_.correlation(forward)).pack_all(team, packing->pages.data());
  return packing;
}

}  // namespace fastconv
