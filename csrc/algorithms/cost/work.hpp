// What a task will do, counted without doing it. The planner turns the counts into cycles.
//
// A method's `work()` states its steps in these units. Its factors were fitted once, to timings of
// random layers on Zen 3 and Zen 5, and serve every CPU.
#pragma once

#include <array>

#include "algorithms/context.hpp"

namespace fastconv {

// An unpacked filter is not aligned, which slows a GEMM by the first factor. The second applies if
// its rows also crowd into a few sets of the cache.
constexpr double kSlowdownOfUnpackedVectors = 0.14;
constexpr double kSlowdownOfUnpackedScalars = 0.03;
constexpr double kSlowdownOfCrowdedRows = 0.19;

struct Work {
  // Vector FMA slots, with those lost to empty lanes and to latency.
  double multiplies = 0;
  // Loads and stores of vectors, in loops that those limit and not arithmetic.
  double moves = 0;
  // Register tiles begun, and calls that set up tables or loops.
  double tiles = 0;
  double calls = 0;
  std::array<double, kCopyPatterns> copied{};  // Elements, by pattern.
  // Traffic to and from the caller's arrays, and the contiguous stretches that it comes in.
  double streamed_bytes = 0;
  double bursts = 0;
  // What is read again and again, and should stay in L2.
  double hot_bytes = 0;
  // An upper bound.
  double scratch_bytes = 0;

  // Adds `times` runs of other work, which reuse one another's memory.
  void add(const Work& other, double times = 1);
  // Scales all that is neither a multiplication nor memory.
  void scale_overheads(double factor);
  void add_copy(const Context& context, const Tensor& destination, const Tensor& source);
  void add_traffic(const Tensor& tensor);
  void add_scratch(double bytes) { scratch_bytes += bytes + 3 * kCacheLineBytes; }
  void add_table(double entries);

  struct Product {
    Index rows;
    Index columns;
    Index depth;
    Index segments;
  };
  void add_products(const Context& context, const Product& shape, double times);
};

}  // namespace fastconv
