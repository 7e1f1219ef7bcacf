#include "operation/planned_pass.hpp"

#include <cstddef>
#include <optional>

#include "algorithms/drivers/constant_output.hpp"
#include "algorithms/drivers/correlate.hpp"
#include "algorithms/drivers/filter_gradient.hpp"
#include "algorithms/guard/values.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// Puts all real parts of a complex bias before its imaginary parts, as the drivers take it.
const std::byte* split_bias(const Context& context, const std::byte* bias, const Tensor& result,
                            std::optional<SharedBuffer>& buffer) {
  const Index channels = result.size[kGroup] * result.size[kChannel];
  std::byte* const split = buffer.emplace(context.bytes(2 * channels)).data();
  context.table.load[static_cast<int>(context.type)](
      {bias, split, {channels, 2, 1}, {2, 1}, {1, channels}});
  return split;
}

}  // namespace

double PlannedPass::cycles_at(const Prices& prices) const {
  if (has_no_terms(problem_)) return 0;
  Scenario scenario(problem_, machine_.as_used(plan_.schedule.has_narrow_vectors));
  scenario.machine.prices = &prices;
  return cycles_of(scenario, plan_);
}

void PlannedPass::run(Team& team, const Correlation& forward, Extras extras) const {
  const Tensor& result = problem_.result(forward);
  if (result.empty()) return;
  std::optional<SharedBuffer> bias_buffer;
  if (extras.bias != nullptr && result.is_complex) {
    extras.bias = split_bias(context(), extras.bias, result, bias_buffer);
  }
  team.use_threads(plan_.threads);
  if (has_no_terms(problem_)) {
    return ConstantOutput(*machine_.table, result, extras.bias, problem_.activation).fill(team);
  }

  const Correlation correlation = problem_.correlation(forward);
  if (problem_.pass != Pass::kBackpropFilter) {
    CorrelationCall call{correlation, extras.bias, problem_.activation, extras.packed_filter};
    correlate(team, context(), call);
    call.distrusts_padding = correlation.transposed && !plan_.schedule.method->traits.scatters &&
                             phases_may_have_leaked(*machine_.table, correlation);
    if (call.distrusts_padding) correlate(team, context(), call);
    return;
  }
  filter_gradient(team, context(), correlation);
  // Swapping the operands pads dy with zeros. An infinity in x times that padding gives a false
  // NaN. That is rare, so the gradient without the swap is planned only now.
  if (problem_.trades_operands() && reads_padding(correlation) &&
      !all_finite(*machine_.table, forward.filter)) {
    Problem unswapped = problem_;
    unswapped.may_trade_operands = false;
    PlannedPass(unswapped, machine_, {kDirectAlgorithm}).run(team, forward);
  }
}

}  // namespace fastconv
