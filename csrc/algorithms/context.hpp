// What surrounds a method: the machine, the problem that is being planned for it, and the
// schedule that is being priced or followed.
#pragma once

#include <algorithm>
#include <cstddef>

#include "algorithms/cost/prices.hpp"
#include "algorithms/schedule.hpp"
#include "core/problem.hpp"
#include "kernels/kernels.hpp"
#include "runtime/cpu.hpp"

namespace fastconv {

struct Machine {
  const KernelTable* table;
  CacheSizes caches;
  int threads;
  const Prices* prices = &kAvx2Prices;
  // Kernels with vectors half as wide, which few channels or short rows fill better. Null if none.
  const KernelTable* narrow_table = nullptr;

  // The machine with the kernels that a schedule uses.
  Machine as_used(bool has_narrow_vectors) const {
    return has_narrow_vectors ? Machine{narrow_table, caches, threads, &kNarrowPrices} : *this;
  }
};

// What stays the same for all parts of a call.
struct Context {
  const KernelTable& table;
  const Prices& prices;
  DataType type;  // Of the accumulator.
  const Schedule& schedule;

  const Method& method() const { return *schedule.method; }
  const Kernels& kernels() const { return table.by_type[static_cast<int>(type)]; }
  Index lanes() const { return kernels().lanes; }
  // A GEMM tile is more than two vectors wide only with 32 registers.
  bool has_many_registers() const { return kernels().tile_columns > 2 * lanes(); }
  Index bytes(Index elements) const { return elements * element_bytes(type); }

  void add(std::byte* destination, const std::byte* source, Index elements) const {
    kernels().add_runs({source, destination, elements, {1, 1}, {}, {}});
  }
  void subtract(std::byte* destination, const std::byte* source, Index elements) const {
    kernels().subtract_runs({source, destination, elements, {1, 1}, {}, {}});
  }
};

// A problem as the drivers will see it, on one machine.
struct Scenario {
  Correlation correlation;
  bool is_filter_gradient;
  bool filter_is_packed;
  Machine machine;
  bool must_stay_local = false;  // See Method::can_stay_local().

  Scenario(const Problem& problem, const Machine& target)
      : correlation(problem.correlation()),
        is_filter_gradient(problem.pass == Pass::kBackpropFilter),
        filter_is_packed(problem.filter_is_packed),
        machine(target) {}

  Scenario as_used(bool has_narrow_vectors) const {
    Scenario used = *this;
    used.machine = machine.as_used(has_narrow_vectors);
    return used;
  }

  DataType accumulator() const { return accumulator_type(correlation.output.type); }
  bool is_complex() const { return correlation.input.is_complex || correlation.filter.is_complex; }
  Index lanes() const { return machine.table->by_type[static_cast<int>(accumulator())].lanes; }

  Context context(const Schedule& schedule) const {
    return {*machine.table, *machine.prices, accumulator(), schedule};
  }

  // With more channels than this on both sides a GEMM always wins, so other methods are not tried.
  bool has_few_channels() const { return correlation.fewer_channels() <= 16; }

  // Whether one image has so few pixels that it fills at most two bands of register tiles.
  bool has_tiny_images() const {
    return std::min(product(correlation.input.size, kSpatialAxes),
                    product(correlation.output.size, kSpatialAxes)) <= 12;
  }

  // How many sums fit in L1. An L1 above 64 KiB counts as 64, since larger chunks have not been
  // timed.
  Index level1_elements() const {
    return std::min<Index>(machine.caches.level1, 64 << 10) / element_bytes(accumulator());
  }

  // Whether a large filter meets so few pixels that reading it takes as long as the arithmetic.
  bool is_bound_by_filter() const {
    constexpr Index kMostPixels = 256;
    const Tensor& filter = correlation.filter;
    return filter_is_packed && correlation.pixels() <= kMostPixels &&
           filter.elements() > machine.caches.level2 / element_bytes(filter.type);
  }
};

}  // namespace fastconv
