// Copies that turn an image's elements into keys and back, and what all kernels do with keys.
#pragma once

#include "kernels/selection/kernels.hpp"
#include "kernels/vector.hpp"

namespace fastconv {
namespace {

template <typename Key>
constexpr Key kHighestKey = static_cast<Key>(~std::uint64_t{0} >> (65 - 8 * sizeof(Key)));
template <typename Key>
constexpr Key kLowestKey = ~kHighestKey<Key>;

template <typename V>
FASTCONV_INLINE V lesser(V first, V second) {
#if defined(__AVX2__)
  if constexpr (__is_same(V, Vector<double>)) {  // GCC would compare and blend.
    asm("vminpd %1, %0, %0" : "+v"(first) : "vm"(second));
    return first;
  }
#endif
  return first > second ? second : first;
}

template <typename V>
FASTCONV_INLINE V greater(V first, V second) {
  return first > second ? first : second;
}

// Calls body(offset) for the start of each row of results, or of each `Rows` of them.
template <int Rows = 1, typename Body>
FASTCONV_INLINE void for_each_row(const Windows& windows, const Body& body) {
  for (Index slice = 0; slice < windows.slices; ++slice) {
    for (Index row = 0; row < windows.rows; row += Rows) {
      body(slice * windows.slice_stride + row * windows.row_stride);
    }
  }
}

// Copies a block through `change`, which takes one element or a vector of them.
template <typename Key, typename Change>
FASTCONV_INLINE void copy_changed(const Copy copy, const Change& change) {
  constexpr Index kStep = kLanes<Key>;
  const Index width = copy.size[0];
  const bool is_dense =
      copy.source_stride[0] == 1 && copy.destination_stride[0] == 1 && width >= kStep;
  // A transposition takes the rows in short pieces, so that each cache line is used before it goes.
  constexpr Index kTransposedPiece = 8;
  const bool transposes =
      magnitude(copy.source_stride[1]) < magnitude(copy.source_stride[0]) ||
      magnitude(copy.destination_stride[1]) < magnitude(copy.destination_stride[0]);
  const Index piece = transposes && !is_dense ? kTransposedPiece : width;
  for (Index plane = 0; plane < copy.size[2]; ++plane) {
    for (Index first = 0; first < width; first += piece) {
      for (Index row = 0; row < copy.size[1]; ++row) {
        const Key* source = static_cast<const Key*>(copy.source) + plane * copy.source_stride[2] +
                            row * copy.source_stride[1];
        Key* destination = static_cast<Key*>(copy.destination) +
                           plane * copy.destination_stride[2] + row * copy.destination_stride[1];
        if (is_dense) {
          for (Index column = 0; column < width - kStep; column += kStep) {
            store(destination + column, change(load(source + column)));
          }
          store(destination + width - kStep, change(load(source + width - kStep)));
          continue;
        }
        for (Index column = first; column < smaller(first + piece, width); ++column) {
          destination[column * copy.destination_stride[0]] =
              static_cast<Key>(change(source[column * copy.source_stride[0]]));
        }
      }
    }
  }
}

// Puts the bits of floats in the order of their values. It is its own inverse.
template <typename Key, typename V>
FASTCONV_INLINE V in_float_order(V bits) {
  if constexpr (__is_same(V, Key)) {
    return bits < 0 ? bits ^ kHighestKey<Key> : bits;
  } else {
    return bits ^ ((bits < 0) & kHighestKey<Key>);
  }
}

// Without `Reorders`, floats keep their bits.
template <typename Key, bool Reorders = true>
bool load_keys(const Copy& copy, const Encoding& encoding) {
  const auto flip = static_cast<Key>(encoding.flip);
  if constexpr (sizeof(Key) == 1) {
    if (encoding.is_binary) {
      copy_changed<Key>(copy, [&](auto bits) { return ((bits != 0) & 1) ^ flip; });
      return false;
    }
  } else if constexpr (sizeof(Key) >= 4) {
    if (const auto infinity = static_cast<Key>(encoding.infinity); infinity != 0) {
      // Only a NaN's magnitude lies above infinity's, so only it makes the difference negative.
      Vector<Key> lane_signs{};
      Key signs = 0;
      copy_changed<Key>(copy, [&]<typename V>(V bits) {
        const V room = infinity - (bits & kHighestKey<Key>);
        if constexpr (__is_same(V, Key)) {
          signs |= room;
        } else {
          lane_signs |= room;
        }
        return (Reorders ? in_float_order<Key>(bits) : bits) ^ flip;
      });
      for (int lane = 0; lane < kLanes<Key>; ++lane) signs |= lane_signs[lane];
      return signs < 0;
    }
  }
  copy_changed<Key>(copy, [&](auto bits) { return bits ^ flip; });
  return false;
}

template <typename Key, bool Reorders = true>
void store_keys(const Copy& copy, const Encoding& encoding) {
  const auto flip = static_cast<Key>(encoding.flip);
  if constexpr (Reorders && sizeof(Key) >= 4) {
    if (encoding.infinity != 0) {
      return copy_changed<Key>(copy, [&](auto key) { return in_float_order<Key>(key ^ flip); });
    }
  }
  copy_changed<Key>(copy, [&](auto key) { return key ^ flip; });
}

}  // namespace
}  // namespace fastconv
