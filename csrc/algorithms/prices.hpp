// What the cost model charges. Methods count their work in the units of `Work`, and every number
// that turns a count into cycles stands here. Only the ratios between them matter.
#pragma once

#include <array>

#include "algorithms/copy.hpp"

namespace fastconv {

// The defaults were measured on Zen 3 with AVX2. They are where a fit starts, and they serve an
// instruction set that has no fitted row in price_rows.cpp.
struct Prices {
  // Cycles for each unit of Work, rounded from bench/native and from profiles.
  double multiply = 0.52;
  double move = 1;
  double tile = 20;
  double call = 100;
  std::array<double, kCopyPatterns> copied_element = {0.15, 0.35, 0.9};
  // Memory beyond L2 is cheap, since most of it is fetched while other work goes on. But the
  // hardware prefetcher has to start again at each new stretch.
  double streamed_byte = 1.0 / 32;
  double burst = 20;

  // Cycles for each byte of a packed filter. Writing it where other cores will read it costs
  // `shared_byte`. One that an earlier call packed has been pushed out to memory by the other
  // layers of a network, and only half of the wait for it is hidden.
  double shared_byte = 1.0 / 12;
  double cold_byte = 1.0 / 8;
  // For each task that reads a filter which does not stay in L2. Packing hides a part of that.
  double fetched_byte = 1.0 / 32;
  double fetched_share_when_packing = 0.1;
  // For each task that reads the filter where it lies.
  double unpacked_byte = 1.0 / 64;

  // Cycles to slice a problem for one task, and to hand tasks to workers that are still spinning.
  double task = 500;
  double parallel_section = 10000;
  // Cores do not run in step, so a share of the longest task is lost even when tasks divide
  // evenly. Of the shares 1/12, 1/5 and 1/3, the second gave the fastest plans. One thread loses
  // nothing, but a small charge keeps its tasks short enough to interrupt.
  double lost_share_of_task = 1.0 / 5;
  double lost_share_on_one_thread = 1.0 / 64;

  // The share of L2 that a task's hot data can count on, and the slowdown for each doubling beyond
  // it, from sweeps of block sizes. It is small because L3 keeps up: Winograd is faster with blocks
  // several times the size of L2 than with blocks that fit, whose GEMMs are short.
  double usable_cache = 0.6;
  double slowdown_per_doubling = 0.02;

  // The rest express one step of a method in units of Work. They were fitted to timings of each
  // method on the benchmark's layers.
  double moves_per_copied_row = 5;
  // A filter gradient's partial sums are written to cold memory, then read by another core.
  double moves_per_split_vector = 8;

  struct Gemm {
    // One step of a tile waits for the step before it, however few multiplications it holds.
    double least_multiplies_per_step = 9.8;
    double tiles_per_segment = 0.25;
    double moves_per_result_vector = 0.5;
    double moves_per_ragged_row = 5;
    double calls_per_product = 0.25;
    // Against channel_gemm, whose operands lie closest in the cache.
    double speed_with_pixels_in_lanes = 1;
    double speed_of_gradient = 1;
    // An unpacked filter is not aligned, and its rows may crowd into a few sets of the cache.
    double slowdown_of_unpacked_vectors = 0.15;
    double slowdown_of_unpacked_scalars = 0.03;
    double slowdown_of_crowded_rows = 0.2;
  } gemm;

  struct Dot {
    // A tile with one column waits on latency.
    double multiplies_per_vector_of_one_column = 2;
    double multiplies_per_vector = 1.15;
    // Each result ends with a sum across its lanes.
    double moves_per_result = 4;
    double moves_per_tap = 1.0 / 8;
  } dot;

  struct Slide {
    // For a tile of eight positions. With pixels in the lanes, loads are unaligned.
    double multiplies_per_tap = 8.5;
    double multiplies_per_tap_of_pixels = 10;
    double multiplies_per_run = 2;
    double loads_per_run = 3;
    double loads_per_unaligned_vector = 2;
    // The positions that are left over go in tiles of three or one, which wait on latency.
    double tiles_per_short_tile = 0.7;
    double calls_per_vector_of_channels = 1.0 / 8;
    double gradient_slowdown = 1.25;
    double moves_per_gradient_sum = 4;
  } slide;

  // Estimates from the kernel's instructions.
  struct Stencil {
    // A run of a tile is as slow as its multiplications or its loads.
    double multiplies_per_product = 1.05;
    double multiplies_per_load = 1.5;
    double multiplies_per_shuffle = 0.5;
    double multiplies_per_run = 2;
    double moves_per_result = 0.5;
    double moves_per_gradient_sum = 1;
    double tiles_per_tile = 0.5;
    // Without mask registers, a vector that is partly filled takes its taps one by one.
    double ragged_slowdown = 3;
    double calls_per_phase = 2;
  } stencil;

  struct RowSlide {
    // A run of a tile is as slow as its multiplications or its loads, most of which are unaligned.
    double multiplies_per_product = 1.1;
    double multiplies_per_load = 3;
    // Taps half a vector apart take a shuffle for each load, on a port that also multiplies.
    double multiplies_per_shuffle = 0.6;
    double multiplies_per_run = 4;
    // A short tile waits on latency for each tap, however few vectors it has.
    double least_multiplies_per_tap = 8;
  } row_slide;

  struct TapDot {
    // A step of a tile is as slow as its multiplications, its unaligned loads or their latency.
    double multiplies_per_product = 1.1;
    double multiplies_per_load = 2.5;
    double least_multiplies_per_step = 8;
    // At the ends of a row, loads and sums are masked.
    double steps_per_partial_step = 3;
    // Each chain ends with a sum across its lanes.
    double moves_per_sum = 6;
    double calls_per_chunk = 3;
  } tap_dot;

  struct Col2im {
    double moves_per_pixel = 24;
    double moves_per_row_of_taps = 8;
    // Channels-first data is transposed into a block of pixels and out of one, both beyond L2.
    double transposed_traffic = 4;
    // The block of dx is written again and again, but only a few rows of it at a time.
    double hot_share_of_block = 0.25;
  } col2im;

  struct Winograd {
    double moves_per_point = 1.5;
    // With two axes, the values pass through the stack once more.
    double moves_per_element_of_one_axis = 0.5;
    double moves_per_element_of_two_axes = 1.5;
    // The tables and the loop over the points decide the case of tiny layers.
    double calls_per_transform = 0.25;
    double calls_per_point = 0.5;
    double calls_per_step = 10;
    // When tiles are chosen, a transform counts as this many points' products, as at 64 channels.
    double points_per_transform = 0.5;
  } winograd;

  // Fitted to timings of transforms from 2^8 to 2^18 points, on Zen 5. A vector here is complex.
  struct Fft {
    // A level halves the blocks. Those within a square include its transposition.
    double moves_per_level = 1.2;
    double moves_per_level_in_square = 2.2;
    // Added for each level whose blocks are larger than these caches.
    double moves_per_level_beyond_l1 = 0.8;
    double moves_per_level_beyond_l2 = 1.5;
    double l1_bytes = 32 << 10;
    double l2_bytes = 256 << 10;
    double moves_per_product = 3;
    // Filling a plane and measuring it, or emptying it.
    double moves_per_copied_vector = 6;
    double moves_per_row = 20;
    double moves_per_plane = 500;
    // An outlier's products.
    double moves_per_sample = 60;
    double moves_per_added_vector = 3;
  } fft;
};

inline constexpr Prices kDefaultPrices;

}  // namespace fastconv
