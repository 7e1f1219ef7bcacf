// A transform spreads the rounding of its largest sample over all results, and a NaN too. So the
// few samples that stand far above the rest are taken out of the plane, and their products are
// added directly. From a plane of hardly anything but zeros every sample is taken, which keeps the
// sums of zeros exact.
#pragma once

#include <cstddef>

#include "algorithms/methods/fft/tiling.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

class Outliers {
 public:
  Outliers(const Context& context, const FftTiling& tiling, Scratch& scratch);
  static Index scratch_bytes(const FftTiling& tiling);

  // Moves the outliers from the plane into this list, and leaves zeros there. Returns a bound on
  // the samples that remain. It is infinite if not all NaNs and infinities fitted.
  double take_from(std::byte* plane);

  // Adds the products of the outliers and the taps to a plane of results. The taps are in reverse
  // order.
  void add_products(const std::byte* taps, const Extents& size, std::byte* plane) const;

 private:
  // Lists the samples with at least this biased exponent. Returns false if they do not fit.
  bool find(const std::byte* plane, Index exponent);

  const Context& context_;
  const FftTiling& tiling_;
  Index capacity_;
  Index count_ = 0;
  Index* positions_;  // In the plane.
  double* values_;
};

}  // namespace fastconv
