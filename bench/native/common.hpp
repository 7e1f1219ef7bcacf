// What the benchmark programs share.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

inline const KernelTable& fastest_table() {
  static const KernelTable& table = kernel_table(supported_instruction_sets().back());
  return table;
}
inline const Kernels& float_kernels() { return fastest_table().by_type[0]; }

inline float* filled(Scratch& scratch, Index count, float value) {
  auto* values = scratch.array<float>(count);
  std::fill_n(values, count, value);
  return values;
}

inline void report_rate(benchmark::State& state, const char* name, double per_iteration) {
  state.counters[name] = {per_iteration, benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace fastconv
