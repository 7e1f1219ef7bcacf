// Loads and stores of the first lanes of a vector, and the ways to give each lane its input.
#pragma once

#include "kernels/stencil/kernels.hpp"
#include "kernels/vector.hpp"

namespace fastconv {
namespace {

constexpr bool kHasMasks = kVectorBytes == kMaskedVectorBytes;

template <typename T>
constexpr bool kIsTuned =
    has_tuned_stencil(__is_same(T, float), kVectorBytes, kVectorRegisters >= 32);

// Reaches the first `count` lanes of a vector in memory. Unless Ragged, those are all.
template <typename T, bool Ragged>
class FirstLanes {
 public:
  FASTCONV_INLINE explicit FirstLanes(int) {}
  FASTCONV_INLINE Vector<T> read(const T* address) const { return load(address); }
  FASTCONV_INLINE void write(T* address, Vector<T> value) const { store(address, value); }
};

#if defined(__AVX512F__) && FASTCONV_VECTOR_BYTES == 64
template <typename T>
class FirstLanes<T, true> {
 public:
  FASTCONV_INLINE explicit FirstLanes(int count) : words_(mask_of(count)) {}
  FASTCONV_INLINE Vector<T> read(const T* address) const {
    return Vector<T>(_mm512_maskz_loadu_ps(words_, address));
  }
  FASTCONV_INLINE void write(T* address, Vector<T> value) const {
    _mm512_mask_storeu_ps(address, words_, __m512(value));
  }

 private:
  static FASTCONV_INLINE __mmask16 mask_of(int count) {
    auto mask = static_cast<__mmask16>((1U << (count * sizeof(T) / 4)) - 1);
    // Otherwise the compiler moves the mask into its register again for each use.
    asm("" : "+k"(mask));
    return mask;
  }

  __mmask16 words_;  // A bit for each 32 bits of those lanes.
};
#else
template <typename T>
class FirstLanes<T, true> {
 public:
  FASTCONV_INLINE explicit FirstLanes(int count) : count_(count) {}
  FASTCONV_INLINE Vector<T> read(const T* address) const {
    return load_between(address, 0, count_);
  }
  // AVX2 has a masked store, but it is very slow on AMD's CPUs.
  FASTCONV_INLINE void write(T* address, Vector<T> value) const {
    T values[kLanes<T>];
    store(values, value);
    copy_short(address, values, count_);
  }

 private:
  int count_;
};
#endif

// Shuffles move 32-bit words, which serves elements of every size.
using Words = Vector<std::int32_t>;

template <typename T>
constexpr int kWordsPerElement = sizeof(T) / 4;

FASTCONV_INLINE Words pick_words(Words words, Words picks) {
#if defined(__AVX512F__) && FASTCONV_VECTOR_BYTES == 64
  return Words(_mm512_maskz_permutexvar_epi32(0xFFFF, __m512i(picks), __m512i(words)));
#elif defined(__AVX2__) && FASTCONV_VECTOR_BYTES == 32
  return Words(_mm256_permutevar8x32_epi32(__m256i(words), __m256i(picks)));
#elif defined(FASTCONV_NEON)
  // NEON picks bytes, so each word's number becomes the numbers of its four.
  return Words(vqtbl1q_u8(uint8x16_t(words), uint8x16_t((picks & 3) * 0x04040404 + 0x03020100)));
#elif defined(__clang__)
  Words picked{};
  for (int word = 0; word < kLanes<std::int32_t>; ++word) {
    picked[word] = words[picks[word] % kLanes<std::int32_t>];
  }
  return picked;
#else
  return __builtin_shuffle(words, picks);
#endif
}

// The words that the lanes pick for the first input channel of their groups.
template <typename T>
Words first_channel_picks(const Stencil& stencil) {
  Words picks{};
  for (int word = 0; word < kLanes<std::int32_t>; ++word) {
    const Index group = word / kWordsPerElement<T> / stencil.group_outputs;
    picks[word] = static_cast<std::int32_t>(group * stencil.group_inputs * kWordsPerElement<T> +
                                            word % kWordsPerElement<T>);
  }
  return picks;
}

// Reads one input channel of each group, into the lanes of that group. No lane sees the data of
// another group, so a NaN stays in its own.
template <Spread Way, typename T, typename Lanes>
FASTCONV_INLINE Vector<T> read_spread(const T* address, Lanes lanes, Words picks) {
  if constexpr (Way == Spread::kBroadcast) return broadcast(*address);
  if constexpr (Way == Spread::kNone) return lanes.read(address);
  return Vector<T>(pick_words(Words(lanes.read(address)), picks));
}

}  // namespace
}  // namespace fastconv
