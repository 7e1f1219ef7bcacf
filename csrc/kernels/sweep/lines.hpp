// What the kernels on lines have in common.
#pragma once

#include "kernels/sweep/kernels.hpp"
#include "kernels/vector.hpp"

namespace fastconv {
namespace {

// Covers a width with groups of `Vectors` vectors and then with single ones. The last of those
// overlaps its neighbour rather than the end.
template <typename T, int Vectors, typename Body>
FASTCONV_INLINE void for_each_group(Index width, const Body& body) {
  assert(width >= kLanes<T>);
  Index column = 0;
  for (; column + Vectors * kLanes<T> <= width; column += Vectors * kLanes<T>) {
    body.template operator()<Vectors>(column);
  }
  for (; column < width; column += kLanes<T>) {
    body.template operator()<1>(smaller(column, width - kLanes<T>));
  }
}

template <typename T, int Vectors>
FASTCONV_INLINE void fetch_ahead(const UpcomingLines& ahead, Index line, Index column) {
  if (ahead.start == nullptr) return;
  const char* first = ahead.start + line * ahead.line_bytes + column * ahead.element_bytes;
  FASTCONV_UNROLL
  for (int element = 0; element < Vectors * kLanes<T>; element += kCacheLineBytes / sizeof(T)) {
    __builtin_prefetch(first + element * ahead.element_bytes, 0, 2);
  }
}

// What one tap reads for the results from `column` on.
template <typename T>
FASTCONV_INLINE const T* input_of(const Lines& lines, const Place& place, Index line,
                                  Index column) {
  return static_cast<const T*>(lines.input) + lines.input_lines[line + place.line] + place.offset +
         column;
}

template <typename Mask>
FASTCONV_INLINE bool any_lane(Mask mask) {
#if defined(__AVX512F__) && FASTCONV_VECTOR_BYTES == 64
  if constexpr (sizeof mask == 64) return _mm512_movepi8_mask(same_bits<__m512i>(mask)) != 0;
#endif
#if defined(__AVX2__)
  if constexpr (sizeof mask == 32) return _mm256_movemask_epi8(same_bits<__m256i>(mask)) != 0;
#endif
  if constexpr (sizeof mask >= 16) {
    const auto words = same_bits<Vector<std::int64_t, sizeof mask / 8>>(mask);
    std::int64_t any = 0;
    FASTCONV_UNROLL
    for (unsigned word = 0; word < sizeof mask / 8; ++word) any |= words[word];
    return any != 0;
  } else {
    const Mask none{};
    return __builtin_memcmp(&mask, &none, sizeof mask) != 0;
  }
}

}  // namespace
}  // namespace fastconv
