// Shuffles that join, interleave and separate vectors. Each takes the sequence of an operand's
// lanes as its last argument.
#pragma once

#include "kernels/vector.hpp"

namespace fastconv {
namespace {

// Shuffles are cheap within 128 bits, and between whole subvectors of that size.
template <typename T>
constexpr int kSubvectorLanes = 16 / sizeof(T);

template <typename T, int Count, int... Lane>
FASTCONV_INLINE Vector<T, 2 * Count> joined(Vector<T, Count> low, Vector<T, Count> high,
                                            std::integer_sequence<int, Lane...>) {
#if defined(__AVX2__)
  if constexpr (sizeof low == 16) {
    return same_bits<Vector<T, 2 * Count>>(
        _mm256_set_m128(same_bits<__m128>(high), same_bits<__m128>(low)));
  }
#endif
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(low, high, Lane..., (Count + Lane)...);
#else
  return Vector<T, 2 * Count>{low[Lane]..., high[Lane]...};
#endif
}

// Interleaves the lower or upper halves of each subvector.
template <typename T, int Half, int... Lane>
FASTCONV_INLINE Vector<T> zip_subvectors(Vector<T> first, Vector<T> second,
                                         std::integer_sequence<int, Lane...>) {
  constexpr int kSize = kSubvectorLanes<T>;
  return shuffle<(Lane / kSize * kSize + Half * kSize / 2 + Lane % kSize / 2 +
                  Lane % 2 * kLanes<T>)...>(first, second);
}

// The even or odd subvectors of the first, and then those of the second.
template <typename T, int Parity, int... Lane>
FASTCONV_INLINE Vector<T> unzip_subvectors(Vector<T> first, Vector<T> second,
                                           std::integer_sequence<int, Lane...>) {
  constexpr int kSize = kSubvectorLanes<T>;
  return shuffle<((2 * (Lane / kSize) + Parity) * kSize + Lane % kSize)...>(first, second);
}

// The even or odd lanes of two vectors, by one shuffle within subvectors. So half of each subvector
// comes from the first and half from the second. in_order() mends that, and out_of_order() is its
// inverse.
template <typename T>
constexpr int place_of_unzipped(int lane) {
  constexpr int kHalf = kSubvectorLanes<T> / 2;
  return lane / kHalf % 2 * kLanes<T> / 2 + lane / (2 * kHalf) * kHalf + lane % kHalf;
}

template <typename T, int Parity, int... Lane>
FASTCONV_INLINE Vector<T> unzip_within(Vector<T> first, Vector<T> second,
                                       std::integer_sequence<int, Lane...>) {
  return shuffle<(2 * place_of_unzipped<T>(Lane) + Parity)...>(first, second);
}

template <typename T, int... Lane>
FASTCONV_INLINE Vector<T> out_of_order(Vector<T> value, std::integer_sequence<int, Lane...>) {
  return shuffle<place_of_unzipped<T>(Lane)...>(value, value);
}

template <typename T, int... Lane>
FASTCONV_INLINE Vector<T> in_order(Vector<T> value, std::integer_sequence<int, Lane...>) {
  constexpr int kHalf = kSubvectorLanes<T> / 2;
  constexpr int kMiddle = kLanes<T> / 2;
  return shuffle<(Lane % kMiddle / kHalf * 2 * kHalf + Lane / kMiddle * kHalf + Lane % kHalf)...>(
      value, value);
}

// Fills each lane from one of several vectors, with a shuffle for each vector after the first.
// Source counts through the lanes of all the vectors.
template <int... Source, typename V, int Count, int... Lane>
FASTCONV_INLINE V pick(const V (&vectors)[Count], std::integer_sequence<int, Lane...>) {
  static_assert(Count >= 2 && Count <= 4);
  constexpr int kWidth = sizeof...(Lane);
  V result = shuffle<(Source < 2 * kWidth ? Source : Lane)...>(vectors[0], vectors[1]);
  if constexpr (Count > 2) {
    result = shuffle<(Source / kWidth == 2 ? Source - kWidth : Lane)...>(result, vectors[2]);
  }
  if constexpr (Count > 3) {
    result = shuffle<(Source / kWidth == 3 ? Source - 2 * kWidth : Lane)...>(result, vectors[3]);
  }
  return result;
}

// One vector of the row that takes the elements of the channels in turn.
template <int Number, typename V, int Count, int... Lane>
FASTCONV_INLINE V zipped(const V (&channels)[Count], std::integer_sequence<int, Lane...> lanes) {
  constexpr int kWidth = sizeof...(Lane);
  constexpr int kFirst = Number * kWidth;
  return pick<((kFirst + Lane) % Count * kWidth + (kFirst + Lane) / Count)...>(channels, lanes);
}

// One channel of such a row.
template <int Channel, typename V, int Count, int... Lane>
FASTCONV_INLINE V unzipped(const V (&row)[Count], std::integer_sequence<int, Lane...> lanes) {
  return pick<(Lane * Count + Channel)...>(row, lanes);
}

// A channel that is read alone may end where its array does. So a load of the row starts early if
// it would otherwise end beyond the channel's last element.
constexpr int start_of_load(int number, int channels, int lanes) {
  const int last = (channels - 1) * (lanes - 1);
  return number * lanes < last ? number * lanes : last;
}

// The first channel of a row, from such loads.
template <typename V, int Count, int... Lane>
FASTCONV_INLINE V first_channel(const V (&loads)[Count],
                                std::integer_sequence<int, Lane...> lanes) {
  constexpr int kWidth = sizeof...(Lane);
  return pick<(Lane * Count + Lane * Count / kWidth * kWidth -
               start_of_load(Lane * Count / kWidth, Count, kWidth))...>(loads, lanes);
}

template <typename V, int... Lane>
FASTCONV_INLINE V reversed(V value, std::integer_sequence<int, Lane...>) {
  return shuffle<(int{sizeof...(Lane)} - 1 - Lane)...>(value, value);
}

// Writes every second element. Those between may belong to another thread, so they are not even
// written back. AVX2 has masked stores too, but AMD's are slower than storing lane by lane.
template <typename T, int... Lane>
FASTCONV_INLINE void store_alternate(T* address, Vector<T> value,
                                     std::integer_sequence<int, Lane...>) {
#if defined(__AVX512F__) && FASTCONV_VECTOR_BYTES == 64
  const auto low = __m512i(shuffle<(Lane / 2)...>(value, value));
  const auto high = __m512i(shuffle<(kLanes<T> / 2 + Lane / 2)...>(value, value));
  if constexpr (sizeof(T) == 4) {
    _mm512_mask_storeu_epi32(address, 0x5555, low);
    _mm512_mask_storeu_epi32(address + kLanes<T>, 0x5555, high);
  } else {
    _mm512_mask_storeu_epi64(address, 0x55, low);
    _mm512_mask_storeu_epi64(address + kLanes<T>, 0x55, high);
  }
#else
  ((address[2 * Lane] = value[Lane]), ...);
#endif
}

}  // namespace
}  // namespace fastconv
