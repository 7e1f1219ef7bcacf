// The tables that lead the stencil kernels through a plain correlation and around its padding.
#pragma once

#include <algorithm>

#include "algorithms/method.hpp"
#include "kernels/stencil/kernels.hpp"

namespace fastconv {

// The schedule's tile holds the groups and the output channels of one vector.
Spread spread_of(const Schedule& schedule, const Correlation& part);
Index stencil_vectors(const Schedule& schedule, const Correlation& part);

inline const StencilTypeKernels& stencil_kernels(const Context& context) {
  return context.table.stencil->by_type[static_cast<int>(context.type)];
}

inline bool is_tuned(const Context& context) {
  return has_tuned_stencil(context.type == DataType::kFloat32, context.bytes(context.lanes()),
                           context.has_many_registers());
}

// Calls visit(first_tap, length) for each run of a row. The taps of a run lie a period apart.
template <typename Visit>
void for_each_stencil_run(const Context& context, const Correlation& part, const Visit& visit) {
  const Sampling& sampling = part.sampling[kWidth];
  const Index taps = part.filter.size[kWidth];
  const Index period = std::min(taps, sampling.tap_period());
  const bool is_spread = spread_of(context.schedule, part) != Spread::kNone;
  Index longest = is_spread || !is_tuned(context) ? kLongestPlainRun : kStencilRuns[0];
  if (sampling.output_period() != 1) longest = 1;
  for (Index phase = 0; phase < period; ++phase) {
    for (Index tap = phase; tap < taps;) {
      const Index left = ceil_divide(taps - tap, period);
      // A run of one tap shares no loads, so the taps are cut to avoid one.
      const Index length = *std::ranges::find_if(kStencilRuns, [&](Index size) {
        return size == 1 || (size <= std::min(left, longest) && left - size != 1);
      });
      visit(tap, length);
      tap += length * period;
    }
  }
}

// The positions of the next tile of a line that has so many left.
Index next_stencil_tile(const Context& context, Index left);
// Only the last two tiles of a line can have fewer than four positions.
constexpr Index most_stencil_tiles(Index width) { return (width + 5) / 4; }

// Where pixels lie a power of two apart, a load waits for each recent store whose address has the
// same low bits. If the output lies just ahead of the input in those, the channels are taken last
// to first. That is how two arrays from one allocator often lie, and it gained 1.5x there on a
// Zen 3.
bool walks_backwards(const Context& context, const Correlation& part);

// Runs a kernel over a plain part whose tensors all have layouts that the kernel takes.
struct StencilCall {
  bool is_gradient;
  Epilogue epilogue{};
  Index bias_group_stride = 0;
};
void run_stencil(const Context& context, const Correlation& part, const StencilCall& call);

// Counts the tables of such a call.
void count_stencil_tables(const Context& context, const Correlation& part, Work& work);

}  // namespace fastconv
