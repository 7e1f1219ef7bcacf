// What a plan is made for.
#pragma once

#include "algorithms/method.hpp"
#include "core/problem.hpp"
#include "kernels/kernels.hpp"
#include "runtime/cpu.hpp"

namespace fastconv {

struct Machine {
  const KernelTable* table;
  CacheSizes caches;
  int threads;
};

// A problem as the drivers will see it, on a machine.
struct Subject {
  Correlation correlation;
  bool is_filter_gradient;
  bool filter_is_packed;
  Machine machine;

  Subject(const Problem& problem, const Machine& target)
      : correlation(problem.correlation()),
        is_filter_gradient(problem.pass == Pass::kBackpropFilter),
        filter_is_packed(problem.filter_is_packed),
        machine(target) {}

  Context context(const Schedule& schedule) const {
    return {*machine.table, accumulator_type(correlation.output.type), schedule};
  }

  // Inference on few pixels with a large filter, where reading it takes as long as the arithmetic.
  bool is_bound_by_filter() const {
    constexpr Index kMostPixels = 256;
    const Tensor& filter = correlation.filter;
    return filter_is_packed && correlation.pixels() <= kMostPixels &&
           filter.elements() > machine.caches.level2 / element_bytes(filter.type);
  }

  Extents granule(const Schedule& schedule) const {
    return is_filter_gradient ? gradient_method_for(schedule.method).granule(context(schedule))
                              : method_for(schedule.method).granule(context(schedule));
  }
};

}  // namespace fastconv
