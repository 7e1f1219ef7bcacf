#include "algorithms/methods/fft/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>

namespace fastconv {
namespace {

// An outlier is 2^10 times the geometric mean of the samples that are not zero. Photographs and
// noise have none, and one sample just below that adds little to the rounding of a whole plane.
constexpr Index kOutlierBits = 10;

// Outliers may take this many times as long as one transform. Beyond that, only the largest go.
constexpr double kAffordableTransforms = 8;

Index capacity_of(const FftTiling& tiling) {
  const double affordable =
      kAffordableTransforms * tiling.transform_moves() / tiling.sample_moves();
  // The upper limit keeps the lists of all channels small beside their planes.
  return std::max<Index>(2, std::min(static_cast<Index>(affordable), tiling.points() / 16));
}

template <typename T>
double take(std::byte* plane, Index position) {
  return std::exchange(reinterpret_cast<T*>(plane)[position], 0);
}

}  // namespace

Outliers::Outliers(const Context& context, const FftTiling& tiling, Scratch& scratch)
    : context_(context),
      tiling_(tiling),
      capacity_(capacity_of(tiling)),
      positions_(scratch.array<Index>(capacity_)),
      values_(scratch.array<double>(capacity_)) {}

Index Outliers::scratch_bytes(const FftTiling& tiling) {
  return 2 * (capacity_of(tiling) * Index{sizeof(double)} + 3 * kCacheLineBytes);
}

bool Outliers::find(const std::byte* plane, Index exponent) {
  count_ = 0;
  for (const Index start : {Index{0}, tiling_.imaginary()}) {
    const Index room = capacity_ - count_;
    const Index found = tiling_.kernels().find_large(
        {plane + context_.bytes(start), tiling_.points(), exponent, positions_ + count_, room});
    if (found > room) {
      count_ = 0;
      return false;
    }
    for (const Index end = count_ + found; count_ < end; ++count_) positions_[count_] += start;
  }
  return true;
}

double Outliers::take_from(std::byte* plane) {
  const bool is_single = context_.type == DataType::kFloat32;
  const Index bias = is_single ? 127 : 1023;
  const Index not_finite = 2 * bias + 1;
  Magnitudes sizes{};
  for (const Index start : {Index{0}, tiling_.imaginary()}) {
    tiling_.kernels().measure(plane + context_.bytes(start), tiling_.points(), sizes);
  }
  count_ = 0;
  if (sizes.nonzeros == 0) return 0;

  // If all the nonzero samples are treated as outliers, the plane needs no transform at all. That
  // is faster while they are under a quarter of the capacity.
  const bool is_sparse = sizes.nonzeros <= ceil_divide(capacity_, 4);
  const Index above_all = sizes.largest_exponent + 1;
  Index exponent =
      is_sparse
          ? 0
          : std::min({sizes.exponent_sum / sizes.nonzeros + kOutlierBits, above_all, not_finite});
  // If too many samples are that large, the threshold moves halfway to the largest.
  while (exponent < above_all && !find(plane, exponent)) {
    exponent = (exponent + above_all + 1) / 2;
  }
  for (Index index = 0; index < count_; ++index) {
    values_[index] = (is_single ? take<float> : take<double>)(plane, positions_[index]);
  }
  if (exponent > not_finite) return std::numeric_limits<double>::infinity();
  return is_sparse ? 0 : std::ldexp(1.0, static_cast<int>(exponent - bias));
}

void Outliers::add_products(const std::byte* taps, const Extents& size, std::byte* plane) const {
  const Schedule& schedule = context_.schedule;
  for (Index index = 0; index < count_; ++index) {
    const Index half = positions_[index] / tiling_.imaginary();
    Index digits = positions_[index] - half * tiling_.imaginary();
    Tensor weights = lay_out(context_.type, size, kPlanar).at(const_cast<std::byte*>(taps));
    Tensor sums = tiling_.half(plane, half, schedule.transform);
    for (const Axis axis : {kWidth, kHeight, kDepth}) {
      // The last tap takes the sample to the earliest result.
      const Index earliest = take_digit(digits, schedule.transform[axis]) - size[axis] + 1;
      const Range reached = positions_inside({earliest, size[axis]}, tiling_.tile_size(axis));
      weights.narrow(axis, reached);
      sums.narrow(axis, {earliest + reached.first, reached.count});
    }
    for (Index slice = 0; !sums.empty() && slice < sums.size[kDepth]; ++slice) {
      tiling_.kernels().add_scaled(
          {weights.address(slice * weights.stride[kDepth]),
           sums.address(slice * sums.stride[kDepth]), sums.size[kWidth], sums.size[kHeight],
           weights.stride[kHeight], sums.stride[kHeight]},
          values_[index]);
    }
  }
}

}  // namespace fastconv
