// The three transforms on one F(4x4, 3x3) tile in L1, in vectors a second. One thread.
#include "algorithms/layout.hpp"
#include "common.hpp"
#include "kernels/winograd/kernels.hpp"

namespace fastconv {
namespace {

template <typename Kernel>
void winograd(benchmark::State& state, Kernel kernel) {
  constexpr Index kChannels = 64;
  constexpr Index kPoints = Index{kWinogradPoints} * kWinogradPoints;
  Scratch scratch;
  Transform transform{
      .rows = 4, .columns = 4, .points_per_axis = kWinogradPoints, .lines = 1, .width = kChannels};
  transform.tile = filled(scratch, kPoints * kChannels, 0);
  TileOffsets rows{};
  TileOffsets columns{};
  for (Index index = 0; index < kWinogradPoints; ++index) {
    rows.at[index] = index * kWinogradPoints * kChannels;
    columns.at[index] = index * kChannels;
  }
  transform.row_offsets = &rows;
  transform.column_offsets = &columns;
  transform.point_stride = skewed(kChannels, DataType::kFloat32);
  transform.points = filled(scratch, kPoints * transform.point_stride, 0);
  const WinogradKernels& kernels = fastest_table().winograd[0];
  for (auto _ : state) (kernels.*kernel)(transform);
  report_rate(state, "vectors", static_cast<double>(kChannels / float_kernels().lanes));
}
BENCHMARK_CAPTURE(winograd, input, &WinogradKernels::input);
BENCHMARK_CAPTURE(winograd, evaluate, &WinogradKernels::evaluate);
BENCHMARK_CAPTURE(winograd, combine, &WinogradKernels::combine);

}  // namespace
}  // namespace fastconv
