#include "planner/plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "algorithms/drivers/correlate.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/registry.hpp"
#include "planner/blocking.hpp"

namespace fastconv {
namespace {

using Methods = std::vector<const Method*>;

// Choices that change the bits are made for this thread count and batch, not the real ones. So the
// real ones cannot change a result. Any small values would do.
constexpr int kReferenceThreads = 2;
constexpr Index kReferenceBatch = 4;
constexpr Index kLargeBatch = 64;
// A probe this far behind the best has almost never won after a search, on random layers.
// A filter gradient gains more from splitting its channels, which a probe does not try.
constexpr double kContending = 1.35;
constexpr double kContendingGradient = 2;

std::optional<std::string> objection(const Scenario& scenario, const Method& method) {
  if (!method.traits.is_plain_sum && is_integer(scenario.accumulator())) {
    return "it rounds, and integer results must be exact";
  }
  if (auto own = method.objection(scenario)) return own;
  if (scenario.is_filter_gradient && method.gradient() == nullptr) {
    return "it does not compute filter gradients";
  }
  return std::nullopt;
}

// "auto" promises that along a lone axis no input sways a result that does not read it, as causal
// models need.
bool must_stay_local(const Scenario& scenario, const Choice& choice) {
  const Correlation& correlation = scenario.correlation;
  const auto is_long = [&](Axis axis) {
    return std::min(correlation.input.size[axis], correlation.output.size[axis]) > 1;
  };
  return choice.algorithm == kAutoAlgorithm && !scenario.is_filter_gradient &&
         std::ranges::count_if(kSpatialAxes, is_long) <= 1;
}

// It also promises the plain sum to float64 and to narrow layers.
bool auto_may_choose(const Scenario& scenario, const Choice& choice, const Method& method) {
  return method.traits.is_plain_sum ||
         (scenario.accumulator() == DataType::kFloat32 && !scenario.is_complex() &&
          !choice.keeps_plain_sum && scenario.correlation.fewer_channels() >= kLeastLayerChannels &&
          (!scenario.must_stay_local || method.can_stay_local(scenario)));
}

// The methods that may be taken, algorithm by algorithm.
std::vector<Methods> candidates(const Scenario& scenario, const Choice& choice) {
  const bool automatic = choice.algorithm == kAutoAlgorithm;
  std::vector<Methods> algorithms;
  std::string refusal = "there is no such algorithm";
  std::vector names = automatic ? algorithm_names() : std::vector{choice.algorithm};
  if (choice.or_direct) names.insert(names.begin(), kDirectAlgorithm);
  for (const std::string_view name : names) {
    Methods methods = methods_of(name);
    const bool forced = std::ranges::count(methods, choice.method) > 0;
    const bool has_rivals = names.size() > 1 || methods.size() > 1;
    std::erase_if(methods, [&](const Method* method) {
      if (forced ? method != choice.method : has_rivals && !method->is_candidate(scenario)) {
        return true;
      }
      if (automatic && !auto_may_choose(scenario, choice, *method)) return true;
      const std::optional<std::string> why = objection(scenario, *method);
      if (why) refusal = *why;
      return why.has_value();
    });
    if (!methods.empty()) algorithms.push_back(std::move(methods));
  }
  if (!algorithms.empty()) return algorithms;
  throw std::invalid_argument("algorithm='" + std::string(choice.algorithm) +
                              "' does not apply: " + refusal + "; use 'auto' or 'direct'");
}

// A method on one width of vector.
struct Variant {
  const Method* method;
  bool has_narrow_vectors;
};

// Narrow vectors take twice the instructions, so they can win only where wide ones are far from
// full.
bool leaves_lanes_empty(const Scenario& scenario, const Method& method) {
  const Extents& size = scenario.correlation.output.size;
  const auto is_short = [&](Index count) {
    return 4 * count <= 3 * round_up(count, scenario.lanes());
  };
  if (!method.traits.has_pixels_in_lanes) {
    return is_short(size[kChannel] > 1 ? size[kChannel] : size[kGroup]);
  }
  const Correlation& correlation = scenario.correlation;
  const Index stride = correlation.transposed ? correlation.sampling[kWidth].stride : 1;
  return is_short(ceil_divide(size[kWidth], stride));
}

std::vector<Variant> variants_of(const Scenario& scenario, const Methods& methods,
                                 const Choice& choice) {
  const bool may_narrow = scenario.machine.narrow_table != nullptr && choice.method == nullptr &&
                          scenario.has_few_channels();
  std::vector<Variant> variants;
  for (const Method* method : methods) {
    variants.push_back({method, false});
    if (may_narrow && leaves_lanes_empty(scenario, *method) &&
        !objection(scenario.as_used(true), *method)) {
      variants.push_back({method, true});
    }
  }
  return variants;
}

Schedule ordered_schedule(const Scenario& on_any_vectors, const Variant& variant) {
  const Scenario scenario = on_any_vectors.as_used(variant.has_narrow_vectors);
  Schedule schedule{variant.method, variant.has_narrow_vectors};
  Correlation plain = scheduled_phase(scenario.correlation, schedule, 0);
  plain.output.size = task_space(scenario.correlation, schedule);
  variant.method->order_sums(scenario, plain, schedule);
  return schedule;
}

// An estimate for each variant. Only those that a probe puts near the best get a search for blocks,
// and the others have no tasks. With `only_to_choose`, a lone contender needs none either.
std::vector<Estimate> weigh(const Scenario& scenario, const std::vector<Variant>& variants,
                            bool only_to_choose) {
  std::vector<Estimate> estimates;
  estimates.reserve(variants.size());
  for (const Variant& variant : variants) {
    const Schedule schedule = ordered_schedule(scenario, variant);
    const Scenario used = scenario.as_used(variant.has_narrow_vectors);
    estimates.push_back({schedule, variants.size() == 1 ? 0 : probe_blocks(used, schedule)});
  }
  const double limit = (scenario.is_filter_gradient ? kContendingGradient : kContending) *
                       std::ranges::min(estimates, {}, &Estimate::cycles).cycles;
  const auto contends = [&](const Estimate& one) {
    return one.cycles <= limit || std::isinf(one.cycles);
  };
  if (only_to_choose && std::ranges::count_if(estimates, contends) == 1) return estimates;
  for (Estimate& estimate : estimates) {
    if (!contends(estimate)) continue;
    estimate =
        choose_blocks(scenario.as_used(estimate.schedule.has_narrow_vectors), estimate.schedule);
  }
  return estimates;
}

// The cheapest of one algorithm's variants, for any batch.
Variant best_variant(Scenario scenario, const std::vector<Variant>& variants) {
  if (variants.size() == 1) return variants.front();
  std::vector<double> cycles(variants.size(), 1);
  const auto weigh_batch = [&](Index batch, bool alone) {
    for (Tensor* images : {&scenario.correlation.input, &scenario.correlation.output}) {
      images->stride[kBatch] = images->elements() / images->size[kBatch];
      images->size[kBatch] = batch;
    }
    std::ranges::transform(cycles, weigh(scenario, variants, alone), cycles.begin(),
                           std::multiplies(), {}, &Estimate::cycles);
  };
  // With tiny images the batch decides what is fastest, so a large one is weighed as well.
  const bool weighs_two = !scenario.is_filter_gradient && scenario.has_tiny_images();
  weigh_batch(
      scenario.is_filter_gradient ? scenario.correlation.output.size[kBatch] : kReferenceBatch,
      !weighs_two);
  if (weighs_two) weigh_batch(kLargeBatch, false);
  return variants[std::ranges::min_element(cycles) - cycles.begin()];
}

// The best schedule of each algorithm, fastest first. Only the first is sure to have its blocks.
std::vector<Estimate> rank(Scenario scenario, const std::vector<Methods>& algorithms,
                           const Choice& choice) {
  scenario.machine.threads = kReferenceThreads;
  std::vector<Variant> variants;
  variants.reserve(algorithms.size());
  for (const Methods& methods : algorithms) {
    variants.push_back(best_variant(scenario, variants_of(scenario, methods, choice)));
  }
  std::vector<Estimate> estimates = weigh(scenario, variants, false);
  std::ranges::sort(estimates, {}, [](const Estimate& one) {
    return std::tuple(one.tasks == 0, one.cycles, one.schedule.method->traits.algorithm);
  });
  return estimates;
}

std::string describe(const std::vector<Estimate>& ranking, const Choice& choice) {
  const Estimate& best = ranking.front();
  std::string text = best.schedule.method->describe(best.schedule);
  if (best.schedule.has_narrow_vectors) text += ", on vectors of half the width";
  if (choice.algorithm != kAutoAlgorithm && !choice.or_direct) return text + ", as requested";
  if (choice.keeps_plain_sum) {
    return text + ": weights that are masked, whole or of one sign keep the plain sum";
  }
  if (ranking.size() == 1) return text + ": no other algorithm suits this problem";
  for (std::size_t index = 1; index < ranking.size(); ++index) {
    const Estimate& other = ranking[index];
    text += index == 1 ? ": by the cost model " : " and ";
    text += other.schedule.method->traits.algorithm;
    text += " would take " + std::to_string(std::llround(100 * other.cycles / best.cycles)) +
            "% of its time";
  }
  return text;
}

void follow_strategy(Scenario scenario, const Strategy& strategy, Plan& plan) {
  plan.algorithm = strategy.name;
  if (!strategy.reason.empty()) plan.reason += "; " + strategy.reason;
  if (strategy.shard_size == 0) return;

  // Each image of a shard is one task, so its blocks are chosen for one thread.
  const int threads = plan.threads == 1 ? 1 : scenario.machine.threads;
  scenario.machine.threads = 1;
  plan.schedule.shard_size = strategy.shard_size;
  static_cast<Estimate&>(plan) = choose_blocks(scenario, plan.schedule);
  plan.tasks = scenario.correlation.output.size[kBatch];
  plan.threads = static_cast<int>(std::min<Index>(threads, strategy.shard_size));
}

}  // namespace

std::vector<std::string_view> algorithm_choices() {
  std::vector<std::string_view> names = algorithm_names();
  names.insert(names.begin(), kAutoAlgorithm);
  for (const Method* method : all_methods()) {
    names.insert(names.end(), method->traits.strategies.begin(), method->traits.strategies.end());
  }
  return names;
}

bool has_no_terms(const Problem& problem) {
  const Correlation& forward = problem.forward;
  return forward.input.empty() || forward.filter.empty() || forward.output.empty();
}

bool applies(const Problem& problem, const Machine& machine, const Choice& choice) {
  const Scenario scenario(problem, machine);
  return std::ranges::any_of(methods_of(choice.algorithm),
                             [&](const Method* method) { return !objection(scenario, *method); });
}

Plan make_plan(const Problem& problem, const Machine& machine, const Choice& choice) {
  Scenario scenario(problem, machine);
  scenario.must_stay_local = must_stay_local(scenario, choice);
  const std::vector<Methods> algorithms = candidates(scenario, choice);
  if (has_no_terms(problem)) {
    // The plan outlives the choice, so it takes its name from the registry.
    const std::vector<std::string_view> names = algorithm_choices();
    const std::string_view name = choice.algorithm == kAutoAlgorithm
                                      ? kDirectAlgorithm
                                      : *std::ranges::find(names, choice.algorithm);
    return {{{algorithms.front().front()}},
            name,
            "an operand or the result is empty, so there is nothing to sum",
            {name}};
  }

  const std::vector<Estimate> ranking = rank(scenario, algorithms, choice);
  const Estimate& best = ranking.front();
  const Scenario used = scenario.as_used(best.schedule.has_narrow_vectors);
  const Method& method = *best.schedule.method;
  Plan plan{machine.threads == kReferenceThreads ? best : adapt_blocks(used, best.schedule),
            method.traits.algorithm, describe(ranking, choice)};
  for (const Estimate& other : ranking) {
    plan.candidates.push_back(other.schedule.method->traits.algorithm);
  }
  if (const auto strategy = method.strategy(used, choice.algorithm)) {
    follow_strategy(used, *strategy, plan);
  }
  return plan;
}

}  // namespace fastconv
