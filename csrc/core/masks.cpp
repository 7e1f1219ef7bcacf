#include "core/masks.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace fastconv {
namespace {

// Every floating-point type has its sign in the top bit, and zeros in all others for a zero.
template <typename Bits>
bool tap_is_zero(const Tensor& filter, Index tap_offset) {
  const Extents& size = filter.size;
  const Extents& stride = filter.stride;
  for (Index group = 0; group < size[kGroup]; ++group) {
    for (Index input = 0; input < size[kChannel]; ++input) {
      const Index offset = tap_offset + group * stride[kGroup] + input * stride[kChannel];
      Bits seen = 0;
      for (Index output = 0; output < size[kFilterOutput] && seen == 0; ++output) {
        std::memcpy(&seen, filter.address(offset + output * stride[kFilterOutput]), sizeof seen);
        seen <<= 1;
      }
      if (seen != 0) return false;
    }
  }
  return true;
}

}  // namespace

bool is_masked(const Tensor& filter) {
  // A broadcast axis may be of any length, and has nothing new past its first element.
  Tensor distinct = filter;
  for (const Axis axis : kPlanar) {
    if (distinct.stride[axis] == 0) distinct.size[axis] = std::min<Index>(distinct.size[axis], 1);
  }
  const Index bytes = element_bytes(filter.type);
  const auto is_zero = bytes == 2   ? tap_is_zero<std::uint16_t>
                       : bytes == 4 ? tap_is_zero<std::uint32_t>
                                    : tap_is_zero<std::uint64_t>;
  const Index taps = product(distinct.size, kSpatialAxes);
  Index zero_taps = 0;
  for (Index tap = 0; tap < taps; ++tap) {
    Index digits = tap;
    Index offset = 0;
    for (const Axis axis : kSpatialAxes) {
      offset += take_digit(digits, distinct.size[axis]) * distinct.stride[axis];
    }
    if (is_zero(distinct, offset)) ++zero_taps;
  }
  // A filter of zeros alone gives zeros by any method.
  return zero_taps > 0 && zero_taps < taps;
}

}  // namespace fastconv
