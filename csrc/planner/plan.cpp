#include "planner/plan.hpp"

#include <cmath>
#include <stdexcept>
#include <vector>

#include "planner/blocking.hpp"
#include "planner/col2im_strategy.hpp"
#include "planner/summation.hpp"

namespace fastconv {
namespace {

// Whatever sways the bits is chosen as if for these, so that neither the real thread count nor,
// within one algorithm, the real batch can. Any small values would do.
constexpr int kReferenceThreads = 2;
constexpr Index kReferenceBatch = 4;

// Below this the transforms outweigh the savings, and small examples should come out exact.
constexpr Index kLeastWinogradChannels = 16;

Algorithm algorithm_of(MethodKind method) {
  if (method == MethodKind::kWinograd) return Algorithm::kWinograd;
  return method == MethodKind::kCol2im ? Algorithm::kCol2im : Algorithm::kDirect;
}

std::optional<MethodKind> required_method(const Request& request) {
  if (request.algorithm == Algorithm::kWinograd) return MethodKind::kWinograd;
  if (request.algorithm >= Algorithm::kCol2im) return MethodKind::kCol2im;
  return request.direct_method;
}

Estimate best_schedule(const Subject& subject, MethodKind method) {
  return choose_blocks(subject, order_sums(subject, method));
}

bool faster(const Estimate& first, const Estimate& second) { return first.cycles < second.cycles; }

MethodKind best_direct_method(Subject subject) {
  Correlation& correlation = subject.correlation;
  if (!subject.is_filter_gradient) {
    for (Tensor* images : {&correlation.input, &correlation.output}) {
      images->stride[kBatch] = images->elements() / images->size[kBatch];
      images->size[kBatch] = kReferenceBatch;
    }
  }
  // With more channels than this on both sides, a GEMM always wins; not trying saves time.
  constexpr Index kFewChannels = 16;
  const Extents& size = correlation.filter.size;
  const bool few = std::min(size[kChannel], size[kFilterOutput]) <= kFewChannels;
  std::vector<Estimate> estimates;
  for (int number = 0; number < kDirectMethods; ++number) {
    const auto method = static_cast<MethodKind>(number);
    if (!few && method > MethodKind::kPixelGemm) break;
    if (!objection(subject, method)) estimates.push_back(best_schedule(subject, method));
  }
  return std::min_element(estimates.begin(), estimates.end(), faster)->schedule.method;
}

bool auto_may_choose(const Subject& subject, MethodKind method) {
  if (objection(subject, method)) return false;
  const Tensor& filter = subject.correlation.filter;
  return method != MethodKind::kWinograd ||
         (accumulator_type(filter.type) == DataType::kFloat32 &&
          std::min(filter.size[kChannel], filter.size[kFilterOutput]) >= kLeastWinogradChannels);
}

// The candidates, fastest first.
std::vector<Estimate> rank_methods(Subject subject, const Request& request) {
  subject.machine.threads = kReferenceThreads;
  const std::optional<MethodKind> required = required_method(request);
  std::vector estimates = {
      best_schedule(subject, required ? *required : best_direct_method(subject))};
  if (required || request.algorithm != Algorithm::kAuto) return estimates;
  for (const MethodKind method : {MethodKind::kWinograd, MethodKind::kCol2im}) {
    if (method == MethodKind::kWinograd && request.filter_is_masked) continue;
    if (auto_may_choose(subject, method)) estimates.push_back(best_schedule(subject, method));
  }
  std::sort(estimates.begin(), estimates.end(), faster);
  return estimates;
}

std::string describe(const std::vector<Estimate>& ranking, const Request& request) {
  const Schedule& schedule = ranking.front().schedule;
  std::string text(entry_for(schedule.method).description);
  if (schedule.method == MethodKind::kWinograd) {
    text += " of " + std::to_string(schedule.tile[kHeight]) + "x" +
            std::to_string(schedule.tile[kWidth]) + " outputs";
  }
  if (request.algorithm != Algorithm::kAuto) return text + ", as requested";
  if (request.filter_is_masked) return text + ": a masked filter keeps the plain sum";
  if (ranking.size() == 1) return text + ": no other algorithm suits this problem";
  for (std::size_t index = 1; index < ranking.size(); ++index) {
    const Estimate& other = ranking[index];
    text += index == 1 ? ": by the cost model " : " and ";
    text += kAlgorithmNames[static_cast<int>(algorithm_of(other.schedule.method))];
    text += " would take " +
            std::to_string(std::llround(100 * other.cycles / ranking.front().cycles)) +
            "% of its time";
  }
  return text;
}

void apply_col2im_strategy(Subject subject, const Request& request, Plan& plan) {
  const Col2imStrategy strategy = choose_col2im_strategy(subject);
  const bool forced = request.algorithm > Algorithm::kCol2im;
  const bool shards =
      forced ? request.algorithm == Algorithm::kCol2imShards : strategy.prefers_shards;
  plan.algorithm = shards ? Algorithm::kCol2imShards : Algorithm::kCol2imContraction;
  if (!forced) plan.reason += "; " + strategy.reason;
  if (!shards) return;

  const int threads = plan.threads == 1 ? 1 : subject.machine.threads;
  subject.machine.threads = 1;
  plan.schedule.shard_size = strategy.shard_size;
  plan = {choose_blocks(subject, plan.schedule), plan.algorithm, plan.reason};
  plan.tasks = subject.correlation.output.size[kBatch];
  plan.threads = static_cast<int>(std::min<Index>(threads, strategy.shard_size));
}

}  // namespace

bool has_no_terms(const Problem& problem) {
  const Correlation& forward = problem.forward;
  return forward.input.empty() || forward.filter.empty() || forward.output.empty();
}

Plan make_plan(const Problem& problem, const Machine& machine, const Request& request) {
  const Subject subject(problem, machine);
  const std::optional<MethodKind> required = required_method(request);
  if (const auto why = required ? objection(subject, *required) : std::nullopt) {
    const std::string_view name = request.algorithm > Algorithm::kDirect
                                      ? kAlgorithmNames[static_cast<int>(request.algorithm)]
                                      : entry_for(*required).name;
    throw std::invalid_argument("algorithm='" + std::string(name) + "' does not apply: " + *why +
                                "; use 'auto' or 'direct'");
  }
  if (has_no_terms(problem)) {
    const Algorithm named =
        request.algorithm == Algorithm::kAuto ? Algorithm::kDirect : request.algorithm;
    return {{}, named, "an operand or the result is empty, so there is nothing to sum"};
  }

  const std::vector<Estimate> ranking = rank_methods(subject, request);
  const Estimate& best = ranking.front();
  Plan plan{machine.threads == kReferenceThreads ? best : adapt_blocks(subject, best.schedule),
            algorithm_of(best.schedule.method), describe(ranking, request)};
  if (plan.algorithm == Algorithm::kCol2im) apply_col2im_strategy(subject, request, plan);
  return plan;
}

}  // namespace fastconv
