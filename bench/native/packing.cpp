// The copies behind packing and staging, in elements a second. One thread.
#include "algorithms/copy.hpp"
#include "algorithms/layout.hpp"
#include "common.hpp"

namespace fastconv {
namespace {

void packing(benchmark::State& state, const Extents& size, const AxisOrder& from,
             const AxisOrder& to) {
  Scratch scratch;
  const Tensor source = lay_out(DataType::kFloat32, size, from).in(scratch);
  const Tensor destination = lay_out(DataType::kFloat32, size, to, {.skewed_axes = 1}).in(scratch);
  copy(fastest_table(), source, zeros(source.type, size));
  for (auto _ : state) copy(fastest_table(), destination, source);
  report_rate(state, "elements", static_cast<double>(source.elements()));
}

constexpr Extents kStrip = {1, 1, 64, 1, 8, 56};
constexpr Extents kFilter = {32, 1, 64, 1, 3, 3};
constexpr AxisOrder kHwio = {kGroup, kDepth, kHeight, kWidth, kChannel, kFilterOutput};
constexpr AxisOrder kHwoi = {kGroup, kDepth, kHeight, kWidth, kFilterOutput, kChannel};

BENCHMARK_CAPTURE(packing, rows, kStrip, kInterleaved, kInterleaved);
BENCHMARK_CAPTURE(packing, to_channels_last, kStrip, kPlanar, kInterleaved);
BENCHMARK_CAPTURE(packing, to_channels_first, kStrip, kInterleaved, kPlanar);
BENCHMARK_CAPTURE(packing, oihw_filter, kFilter, kPlanar, kHwio);
BENCHMARK_CAPTURE(packing, oihw_filter_backwards, kFilter, kPlanar, kHwoi);
BENCHMARK_CAPTURE(packing, hwio_filter_backwards, kFilter, kHwio, kHwoi);

}  // namespace
}  // namespace fastconv
