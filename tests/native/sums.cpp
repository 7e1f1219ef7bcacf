// Every method against the plain sum: around the edges of its tiles, and on several threads.
#include <cmath>
#include <set>

#include "algorithms/methods/registry.hpp"
#include "buffer.hpp"
#include "checks.hpp"
#include "layer.hpp"
#include "operation/operation.hpp"

namespace fastconv::testing {
namespace {

constexpr CacheSizes kTinyCaches = {1024, 4096, 16384};

// The sums are integers, so a wrong term is off by at least 1. Only plain sums are exact.
constexpr double kRoundingTolerance = 1.0 / 32;

// Channels and widths just past a whole tile of 512-bit vectors, and short of one vector.
constexpr Layer kSmallLayers[] = {
    {.name = "dense", .height = 3, .width = 7, .inputs = 17, .outputs = 67, .batch = 1},
    {.name = "wide", .height = 3, .width = 67, .inputs = 3, .outputs = 9, .batch = 1},
    {.name = "pointwise", .height = 3, .width = 6, .inputs = 67, .outputs = 18, .kernel = 1},
    {.name = "strided",
     .height = 6,
     .width = 37,
     .inputs = 3,
     .outputs = 17,
     .kernel = 5,
     .stride = 2,
     .batch = 1},
    {.name = "one output", .height = 4, .width = 19, .inputs = 32},
    {.name = "grouped",
     .height = 5,
     .width = 9,
     .inputs = 4,
     .outputs = 2,
     .groups = 5,
     .dilation = 2},
    {.name = "depthwise", .height = 4, .width = 19, .groups = 35, .batch = 1},
    {.name = "5x5", .height = 4, .width = 8, .inputs = 17, .outputs = 5, .kernel = 5, .batch = 1},
    {.name = "volume", .depth = 5, .height = 2, .width = 3, .inputs = 17, .outputs = 5, .batch = 1},
    {.name = "panels", .height = 2, .width = 4, .inputs = 5, .outputs = 128, .kernel = 1},
    {.name = "image", .height = 9, .width = 131, .kernel = 7, .batch = 1},
};

// Large enough that the planner uses its threads.
constexpr Layer kLargeLayers[] = {
    {.name = "dense", .height = 13, .width = 14, .inputs = 16, .outputs = 35, .batch = 3},
    {.name = "strided", .height = 31, .width = 33, .inputs = 7, .outputs = 18, .stride = 2},
    {.name = "volume", .depth = 8, .height = 9, .width = 8, .inputs = 8, .outputs = 8},
    {.name = "depthwise", .height = 25, .width = 27, .groups = 35},
};

struct Trial {
  DataType type;
  Machine machine;
  bool packed;
};

// Each method of the registry, under each of its strategies.
std::vector<Choice> every_choice() {
  std::vector<Choice> choices;
  for (const Method* method : all_methods()) {
    const MethodTraits& traits = method->traits;
    if (traits.strategies.empty()) choices.push_back({traits.algorithm, false, method});
    for (const std::string_view name : traits.strategies) choices.push_back({name, false, method});
  }
  return choices;
}

bool gives_the_sum(const Operation& operation, const Example& example) {
  const Problem& problem = operation.problem();
  const DataType type = problem.type();
  Buffer input(type, std::ssize(example.input));
  Buffer filter(type, std::ssize(example.filter));
  Buffer output(type, std::ssize(example.output));
  Buffer bias(problem.accumulator(), std::ssize(example.bias));
  bias.assign(example.bias);
  // In the order of the passes that compute them.
  const std::array<std::pair<Buffer*, const std::vector<int>*>, 3> tensors = {
      {{&output, &example.output}, {&input, &example.input}, {&filter, &example.filter}}};
  const auto [result, sums] = tensors[static_cast<int>(problem.pass)];
  for (const auto& [buffer, values] : tensors) {
    if (buffer != result) buffer->assign(*values);
  }

  Operands operands{input.view(problem.forward.input), filter.view(problem.forward.filter),
                    output.view(problem.forward.output),
                    problem.pass == Pass::kForward ? bias.data() : nullptr};
  const auto packing = problem.filter_is_packed ? operation.pack(operands.filter) : nullptr;
  operands.packing = packing.get();
  operation.run(operands);

  const bool exact = operation.plan().schedule.method->traits.is_plain_sum;
  return std::ranges::equal(result->values(), *sums, [&](double value, int sum) {
    return std::abs(value - sum) <= (exact ? 0 : kRoundingTolerance);
  });
}

// Runs trials, and remembers which methods they reached, so that none is skipped unnoticed.
class Coverage {
 public:
  explicit Coverage(std::vector<Trial> trials) : trials_(std::move(trials)) {}

  void run(std::span<const Layer> layers) {
    for (const Layer& layer : layers) {
      for (const Pass pass : {Pass::kForward, Pass::kBackpropInput, Pass::kBackpropFilter}) {
        for (const bool channels_last : {true, false}) {
          const Example example(layer.convolution(pass, channels_last));
          const std::string name = std::string(layer.name) + " layer, pass " +
                                   std::to_string(static_cast<int>(pass)) +
                                   (channels_last ? ", NHWC" : ", NCHW");
          for (const Trial& trial : trials_) run_methods(example, trial, name);
        }
      }
    }
    expect(reached_.size() == choices_.size(), "every method is reached");
  }

 private:
  void run_methods(const Example& example, const Trial& trial, const std::string& name) {
    Convolution convolution = example.convolution;
    convolution.type = trial.type;
    convolution.filter_is_packed = trial.packed && convolution.pass != Pass::kBackpropFilter;
    const Problem problem = convolution.problem();
    for (const Choice& choice : choices_) {
      std::optional<Operation> operation;
      try {
        operation.emplace(problem, trial.machine, choice);
      } catch (const std::invalid_argument&) {
        continue;  // The method does not apply.
      }
      const Plan& plan = operation->plan();
      expect(gives_the_sum(*operation, example),
             name + ", type " + std::to_string(static_cast<int>(trial.type)) + ": " + plan.reason);
      if (plan.threads > 1 || trial.machine.threads == 1) reached_.insert(&choice);
    }
  }

  std::vector<Trial> trials_;
  std::vector<Choice> choices_ = every_choice();
  std::set<const Choice*> reached_;
};

}  // namespace

void check_sums(const KernelTable& table) {
  std::vector<Trial> trials = {{DataType::kFloat32, {&table, kTinyCaches, 1}, true}};
  for (int type = 0; type < kDataTypes; ++type) {
    trials.push_back({static_cast<DataType>(type), {&table, {}, 1}, false});
  }
  Coverage(trials).run(kSmallLayers);
}

void check_threaded_sums(const KernelTable& table) {
  // A half type is staged in scratch, where float32 is written in place.
  Coverage({{DataType::kFloat32, {&table, {}, 3}, false},
            {DataType::kFloat16, {&table, kTinyCaches, 7}, true}})
      .run(kLargeLayers);
}

}  // namespace fastconv::testing
