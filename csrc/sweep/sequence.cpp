#include "sweep/sequence.hpp"

#include <array>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "sweep/running_box.hpp"
#include "sweep/sweep.hpp"

namespace fastconv::sweep {
namespace {

// Gives each sweep as many filters as suit it. All but the last write to `between` in turn.
Sequence plan_through(const Call& call, const Machine& machine,
                      const std::array<const Image*, 2>& between) {
  Sequence sequence;
  Call rest = call;
  for (std::size_t count = rest.filters.size(); count > 0;) {
    Call part = rest;
    if (count < rest.filters.size()) {
      part = {rest.input, rest.filters.first(count), *between[sequence.size() % 2],
              Combine::kAssign, call.corrects};
    }
    if (std::optional<Plan> plan = make_plan(part, machine)) {
      rest.input = part.output;
      rest.filters = rest.filters.subspan(count);
      count = rest.filters.size();
      sequence.push_back({std::move(part), std::move(*plan)});
    } else if (--count == 0) {
      return {};
    }
  }
  return sequence;
}

}  // namespace

Sequence plan_sequence(const Call& call, const Machine& machine,
                       const std::function<Image()>& allocate) {
  Sequence sequence;
  if (std::optional<Plan> plan = make_plan(call, machine)) {
    sequence.push_back({call, std::move(*plan)});
  }
  if (!sequence.empty() || call.filters.size() == 1) return sequence;
  const Image home = call.combine == Combine::kAssign ? call.output : allocate();
  sequence = plan_through(call, machine, {&home, &home});
  if (!sequence.empty()) return sequence;
  // An axis is too long to be filtered in place.
  const Image other = allocate();
  const Image spare = call.combine == Combine::kAssign ? allocate() : home;
  return plan_through(call, machine, {&other, &spare});
}

bool run(const Sequence& sequence, Team::InterruptCheck check) {
  bool remarkable = false;
  for (const auto& [call, plan] : sequence) {
    Team team(plan.threads, check);
    if (call.filters[0].kind == Kind::kRunningBox) {
      run_running_box(call, plan, team);
    } else {
      remarkable |= run_sweep(call, plan, team);
    }
  }
  return remarkable;
}

}  // namespace fastconv::sweep
