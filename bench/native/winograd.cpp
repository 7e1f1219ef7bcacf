// The three transforms on one F(4x4, 3x3) tile in L1, in vectors a second. One thread.
#include "algorithms/layout.hpp"
#include "common.hpp"

namespace fastconv {
namespace {

template <typename Kernel>
void winograd(benchmark::State& state, Kernel kernel) {
  constexpr Index kChannels = 64;
  constexpr Index kPoints = Index{kWinogradPoints} * kWinogradPoints;
  Scratch scratch;
  Transform transform{.rows = 4, .columns = 4, .lines = 1, .width = kChannels};
  transform.tile = filled(scratch, kPoints * kChannels, 0);
  transform.row_offsets = evenly_spaced(scratch, kWinogradPoints, kWinogradPoints * kChannels);
  transform.column_offsets = evenly_spaced(scratch, kWinogradPoints, kChannels);
  transform.point_stride = skewed(kChannels, DataType::kFloat32);
  transform.points = filled(scratch, kPoints * transform.point_stride, 0);
  for (auto _ : state) (float_kernels().*kernel)(transform);
  report_rate(state, "vectors", static_cast<double>(kChannels / float_kernels().lanes));
}
BENCHMARK_CAPTURE(winograd, input, &Kernels::winograd_input);
BENCHMARK_CAPTURE(winograd, evaluate, &Kernels::winograd_evaluate);
BENCHMARK_CAPTURE(winograd, combine, &Kernels::winograd_combine);

}  // namespace
}  // namespace fastconv
