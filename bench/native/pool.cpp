// What it costs to hand empty tasks to two threads and wait for them.
#include "common.hpp"
#include "runtime/team.hpp"

namespace fastconv {
namespace {

void pool(benchmark::State& state) {
  for (auto _ : state) {
    Team(2).for_each(state.range(0), [](Index task) { benchmark::DoNotOptimize(task); });
  }
}
BENCHMARK(pool)->ArgName("tasks")->Arg(2)->Arg(64)->Arg(1024)->UseRealTime();

}  // namespace
}  // namespace fastconv
