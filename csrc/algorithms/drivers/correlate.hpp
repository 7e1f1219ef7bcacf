// The driver for every pass whose result is an image: forward, backprop-input and transposed.
#pragma once

#include <cstddef>
#include <optional>

#include "algorithms/method.hpp"
#include "runtime/team.hpp"

namespace fastconv {

// The most chunks whose sums are added one after another. More are added as a tree of such series,
// each level of which costs float32 an error of at most 3e-7.
constexpr Index kLongestSeries = 16;

struct CorrelationCall {
  Correlation correlation;
  // In the accumulator's type, group by group. The imaginary parts of all follow the real parts.
  const std::byte* bias = nullptr;
  Activation activation = Activation::kNone;
  const std::byte* packed_filter = nullptr;
  bool distrusts_padding = false;  // See ImageGuard.
};

// The sizes that a schedule cuts into blocks. For a transposed correlation they are those of one
// phase.
Extents task_space(const Correlation& correlation, const Schedule& schedule);

void correlate(Team& team, const Context& context, const CorrelationCall& call);

// The work of the first task, which is as large as any, and the part of it that packs the filter.
struct TaskWork {
  Work computing;
  Work packing;
  double packed_bytes = 0;
  double block_bytes = 0;  // Of one block of that packed filter.
  std::optional<double> unpacked_slowdown;
};
TaskWork correlation_work(const Context& context, const Correlation& correlation);

}  // namespace fastconv
