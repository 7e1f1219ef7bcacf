#include "operation/operation.hpp"

#include <optional>
#include <stdexcept>

#include "algorithms/drivers/constant_output.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/guard/values.hpp"
#include "core/simplification.hpp"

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

// A named algorithm may need the taps or the stride that would be dropped.
bool may_drop_taps(Problem problem, const Machine& machine, const Choice& choice) {
  if (has_no_terms(problem)) return false;
  if (choice.algorithm == kAutoAlgorithm) return true;
  if (!applies(problem, machine, choice)) return false;
  problem.forward = without_idle_taps(problem.forward, problem.pass);
  return applies(problem, machine, choice);
}

}  // namespace

Problem Operation::as_planned(bool may_merge) const {
  Problem planned = problem_;
  Correlation& forward = planned.forward;
  forward = forward_on({forward.input, forward.filter, forward.output});
  forward.input.memory = nullptr;
  if (may_merge) forward = with_merged_axes(forward).value_or(forward);
  return planned;
}

Operation::Operation(const Problem& problem, const Machine& machine, const Choice& choice)
    : problem_(problem),
      drops_taps_(may_drop_taps(problem, machine, choice)),
      pass_(as_planned(true), machine, choice) {
  if (has_no_terms(pass_.problem())) return;
  depends_on_values_ = choice.algorithm == kAutoAlgorithm && !pass_.is_plain_sum();
  if (with_merged_axes(as_planned(false).forward)) {
    unmerged_ = std::make_unique<PlannedPass>(as_planned(false), machine, choice);
  }
  if (problem.pass == Pass::kBackpropFilter) return;
  if (problem.pass == Pass::kBackpropInput && !problem.forward.border.is_constant()) {
    Choice alike = choice;
    alike.keeps_plain_sum = pass_.is_plain_sum();
    border_gradient_ = std::make_unique<BorderGradient>(problem, machine, alike);
    if (border_gradient_->includes_inside()) return;
  }
  const Context context = pass_.context();
  const Correlation correlation = pass_.problem().correlation();
  const FilterSlots slots(context, correlation);
  packing_key_ = slots.key();
  // The same array is another filter if its axes are read in another order, or other taps dropped.
  const Tensor& filter = pass_.problem().forward.filter;
  packing_key_.insert(packing_key_.end(), filter.stride.begin(), filter.stride.end());
  packing_key_.push_back(filter.origin);
  packed_bytes_ = slots.bytes();
}

Correlation Operation::forward_on(const Operands& operands) const {
  const Correlation& planned = problem_.forward;
  const Correlation forward{operands.input, operands.filter, operands.output, planned.sampling,
                            planned.border};
  return drops_taps_ ? without_idle_taps(forward, problem_.pass)
                     : without_empty_input(forward, problem_);
}

const Operation& Operation::suited_to(const Operands& operands) const {
  const Correlation forward{operands.input, operands.filter, operands.output};
  if (!depends_on_values_ || !needs_plain_sum(*pass_.machine().table, problem_.pass, forward)) {
    return *this;
  }
  const Operation* plain = plain_.load();
  if (plain != nullptr) return *plain;
  auto planned =
      std::make_unique<Operation>(problem_, pass_.machine(), Choice{.keeps_plain_sum = true});
  return plain_.compare_exchange_strong(plain, planned.get()) ? *planned.release() : *plain;
}

void Operation::run(const Operands& operands, Team::InterruptCheck check,
                    const OpenMpTeam* borrowed) const {
  if (const Operation& suited = suited_to(operands); &suited != this) {
    return suited.run(operands, check, borrowed);
  }
  if (operands.packing != nullptr && operands.packing->key != packing_key_) {
    throw std::invalid_argument("the filter was packed for another plan");
  }
  const Correlation forward = forward_on(operands);
  const Extras extras{operands.bias, operands.packing ? operands.packing->pages.data() : nullptr};
  Team team(1, check, borrowed);
  if (border_gradient_ && border_gradient_->includes_inside()) {
    return border_gradient_->run(team, forward);
  }
  if (problem_.pass == Pass::kBackpropFilter && forward.filter.size != operands.filter.size) {
    team.use_threads(plan().threads);
    ConstantOutput(pass_.context().table, operands.filter, nullptr, Activation::kNone).fill(team);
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
