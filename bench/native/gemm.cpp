// The register tile on operands in cache, beside the machine's FMA limit. One thread.
#include "algorithms/layout.hpp"
#include "common.hpp"

namespace fastconv {
namespace {

void fma_limit(benchmark::State& state) {
  double operations = 0;
  for (auto _ : state) operations = fastest_table().fma_loop(10000);
  report_rate(state, "FLOP", operations);
}
BENCHMARK(fma_limit);

void gemm(benchmark::State& state) {
  Scratch scratch;
  Gemm gemm{
      .rows = state.range(0), .columns = state.range(1), .segments = 1, .depth = state.range(2)};
  const Index a_pitch = skewed(gemm.depth, DataType::kFloat32);
  gemm.a = filled(scratch, gemm.rows * a_pitch, 1);
  gemm.a_rows = evenly_spaced(scratch, gemm.rows, a_pitch);
  gemm.a_segments = gemm.b_segments = kNoOffset;
  gemm.a_step = 1;
  gemm.b_step = skewed(gemm.columns, DataType::kFloat32);
  gemm.b = filled(scratch, gemm.depth * gemm.b_step, 1);
  gemm.c = filled(scratch, gemm.rows * gemm.b_step, 0);
  gemm.c_rows = evenly_spaced(scratch, gemm.rows, gemm.b_step);
  for (auto _ : state) float_kernels().gemm(gemm);
  report_rate(state, "FLOP", 2.0 * static_cast<double>(gemm.rows * gemm.columns * gemm.depth));
}
BENCHMARK(gemm)
    ->ArgNames({"rows", "columns", "depth"})
    ->Args({96, 16, 256})
    ->Args({96, 16, 1024})
    ->Args({96, 32, 1024})
    ->Args({96, 64, 512})
    ->Args({96, 256, 64})
    ->Args({96, 8, 72})
    ->Args({24, 32, 32})
    ->Args({24, 32, 128});

}  // namespace
}  // namespace fastconv
