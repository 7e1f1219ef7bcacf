#include "operation/planned_pass.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include "algorithms/constant_output.hpp"
#include "algorithms/correlate.hpp"
#include "algorithms/filter_gradient.hpp"
#include "algorithms/methods/registry.hpp"
#include "algorithms/repair.hpp"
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

  CorrelationCall call{problem_.correlation(forward), extras.bias, problem_.activation,
                       extras.packed_filter};
  const auto follow = [&](const Plan& plan) {
    return problem_.pass == Pass::kBackpropFilter
               ? filter_gradient(team, context(plan), call.correlation)
               : correlate(team, context(plan), call);
  };
  const bool finite = follow(plan_);

  // What follows is for a NaN or an infinity. Those are rare, so repairs are planned only now.
  const auto repair = [&](std::string_view algorithm) {
    Problem careful = problem_;
    careful.filter_is_packed = false;
    careful.may_trade_operands = false;
    call = {careful.correlation(forward), call.bias, call.activation, nullptr, true};
    const Plan plan = make_plan(careful, machine_, {algorithm});
    team.use_threads(plan.threads);
    follow(plan);
  };
  // Once x and dy have traded places, the edges of x meet zeros around dy that stand for no term.
  if (!finite || (problem_.trades_operands() && reads_padding(call.correlation) &&
                  !all_finite(*machine_.table, forward.filter))) {
    repair(kDirectAlgorithm);
  }
  if (call.correlation.transposed && !plan_.schedule.method->traits.scatters &&
      phases_may_have_leaked(*machine_.table, call.correlation)) {
    // The repair needs a method without phases, and the direct algorithm might choose one with.
    const auto scatters = [](const Method* method) {
      return method->traits.scatters && method->traits.algorithm != kDirectAlgorithm;
    };
    repair((*std::ranges::find_if(all_methods(), scatters))->traits.algorithm);
  }
}

}  // namespace fastconv
