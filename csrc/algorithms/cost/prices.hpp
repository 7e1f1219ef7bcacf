// What the cost model charges, in cycles. Methods count their work in the units of `Work`, and
// these turn the counts into time. Only their ratios matter. Nothing is timed at run time, so a
// call gives the same bits from run to run.
#pragma once

#include <array>

#include "algorithms/copy.hpp"
#include "runtime/cpu.hpp"

namespace fastconv {

struct Prices {
  double multiply;  // One vector multiplication and addition.
  // These two count multiplications, not cycles. The first is how many take as long as one
  // unaligned load. The second is how many independent ones it takes to keep the arithmetic units
  // busy.
  double unaligned_load;
  double latency;
  double move;  // One vector loaded or stored, where that sets the pace.
  double tile;  // The start and the end of a register tile.
  double call;  // A call that sets up tables or loops.
  std::array<double, kCopyPatterns> copied_element;

  // A byte from beyond L2 costs little, since it is mostly fetched during other work. But each new
  // stretch of memory, or burst, makes the hardware prefetcher start again.
  double streamed_byte;
  double burst;

  // Cycles for one byte of a filter. In order: packing it for other cores, reading a form that an
  // earlier call packed, fetching it from beyond L2, and reading it unpacked.
  double shared_byte;
  double cold_byte;
  double fetched_byte;
  double unpacked_byte;

  double task;              // To slice a problem for one task.
  double parallel_section;  // To hand tasks to workers that are still spinning.
  // Cores do not run in step, so this share of the longest task is lost even if tasks divide
  // evenly.
  double lost_share_of_task;

  // The share of L2 that a task's hot data can count on, and the slowdown for each doubling beyond
  // it. That is small, because L3 keeps up.
  double usable_cache;
  double slowdown_per_doubling;
};

// `python -m bench prices` fits and prints such rows, on two cores.
// clang-format off
inline constexpr Prices kAvx512Prices = {  // Zen 5
  .multiply = 0.533, .unaligned_load = 2.9, .latency = 10.1, .move = 1.67, .tile = 27.6,
  .call = 343, .copied_element = {0.245, 0.487, 1.67}, .streamed_byte = 0.0329, .burst = 5.22,
  .shared_byte = 0.0785, .cold_byte = 0.125, .fetched_byte = 0.00589, .unpacked_byte = 0.0182,
  .task = 1060, .parallel_section = 7630, .lost_share_of_task = 0.0334, .usable_cache = 0.379,
  .slowdown_per_doubling = 0.0458};
inline constexpr Prices kAvx2Prices = {  // Zen 3
  .multiply = 0.517, .unaligned_load = 2.12, .latency = 9.93, .move = 1.51, .tile = 17.4,
  .call = 464, .copied_element = {0.265, 0.558, 1.76}, .streamed_byte = 0.042, .burst = 9.3,
  .shared_byte = 0.174, .cold_byte = 0.125, .fetched_byte = 0.0162, .unpacked_byte = 0.0143,
  .task = 832, .parallel_section = 10400, .lost_share_of_task = 0.026, .usable_cache = 0.322,
  .slowdown_per_doubling = 0.0399};
inline constexpr Prices kBaselinePrices = {  // Zen 3
  .multiply = 1.07, .unaligned_load = 0.95, .latency = 3.35, .move = 1.5, .tile = 23.4,
  .call = 331, .copied_element = {0.479, 0.838, 1.92}, .streamed_byte = 0.0303, .burst = 8.61,
  .shared_byte = 0.101, .cold_byte = 0.125, .fetched_byte = 0.0252, .unpacked_byte = 0.0163,
  .task = 1220, .parallel_section = 13200, .lost_share_of_task = 0.0586, .usable_cache = 0.397,
  .slowdown_per_doubling = 0.019};
// clang-format on

// No Arm CPU has been timed. NEON fuses its multiplications, so it takes the prices of AVX2.
constexpr const Prices& prices_for(InstructionSet set) {
  if (set == InstructionSet::kAvx512) return kAvx512Prices;
  return set == InstructionSet::kBaseline ? kBaselinePrices : kAvx2Prices;
}

// For AVX2's kernels in a plan for AVX-512, which must be priced for the same CPU.
constexpr Prices with_narrow_vectors(Prices prices) {
  prices.unaligned_load = kAvx2Prices.unaligned_load;
  // On a Zen 5, a move and a tile of half the width took this share of the time.
  constexpr double kShare = 0.7;
  prices.move *= kShare;
  prices.tile *= kShare;
  return prices;
}
inline constexpr Prices kNarrowPrices = with_narrow_vectors(kAvx512Prices);

}  // namespace fastconv
