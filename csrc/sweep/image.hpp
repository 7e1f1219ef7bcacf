// A strided view with any number of axes, of any type that a sweep reads or writes.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "kernels/sweep/kernels.hpp"

namespace fastconv::sweep {

struct Image {
  std::byte* memory;
  Element type;
  std::vector<Index> size;
  std::vector<Index> stride;
};

constexpr Index bytes_of(Element type) {
  constexpr std::array<Index, kElements> kBytes = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return kBytes[static_cast<int>(type)];
}

constexpr bool is_floating(Element type) { return type >= Element::kFloat32; }

constexpr bool is_unsigned(Element type) {
  return !is_floating(type) && static_cast<int>(type) % 2 == 0;
}

}  // namespace fastconv::sweep
