// Loads and stores that convert between a stored type and its accumulator type.
#pragma once

#include "kernels/vector.hpp"

namespace fastconv {
namespace {

enum class Float16 : std::uint16_t {};
enum class Bfloat16 : std::uint16_t {};

template <int Lanes>
using Words = Vector<std::uint32_t, Lanes>;
template <int Lanes>
using HalfWords = Vector<std::uint16_t, Lanes>;
template <int Lanes>
using Floats = Vector<float, Lanes>;

// The difference between the exponent biases of float32 and float16, in float32's exponent field.
constexpr std::uint32_t kExponentShift = (127 - 15) << 23;
constexpr std::uint32_t kInfinityBits = 0x7F800000;

template <int Lanes>
FASTCONV_INLINE Floats<Lanes> widen(HalfWords<Lanes> half, Float16) {
#if defined(__AVX512F__)
  if constexpr (Lanes == 16) return _mm512_maskz_cvtph_ps(0xFFFF, same_bits<__m256i>(half));
#endif
#if defined(__F16C__)
  if constexpr (Lanes == 8) return _mm256_cvtph_ps(same_bits<__m128i>(half));
  if constexpr (Lanes == 4) return _mm_cvtph_ps(_mm_cvtsi64_si128(same_bits<long long>(half)));
  if constexpr (Lanes == 1) return Floats<1>{_cvtsh_ss(half[0])};
#elif defined(__aarch64__)
  if constexpr (Lanes == 4) return vcvt_f32_f16(same_bits<float16x4_t>(half));
#endif
  const auto bits = __builtin_convertvector(half, Words<Lanes>);
  const Words<Lanes> absolute = bits & 0x7FFF;
  const auto integer = same_bits<Vector<std::int32_t, Lanes>>(absolute);
  const Floats<Lanes> subnormal = __builtin_convertvector(integer, Floats<Lanes>) * 0x1p-24F;
  Words<Lanes> result = (absolute << 13) + kExponentShift;
  result = absolute >= 0x7C00 ? result | kInfinityBits : result;
  result = absolute < 0x0400 ? same_bits<Words<Lanes>>(subnormal) : result;
  return same_bits<Floats<Lanes>>(result | ((bits & 0x8000) << 16));
}

// Drops the lowest bits, rounding to nearest with ties to even.
template <int Dropped, typename W>
FASTCONV_INLINE W round_off(W bits) {
  return (bits + ((1U << (Dropped - 1)) - 1) + ((bits >> Dropped) & 1)) >> Dropped;
}

template <int Lanes>
FASTCONV_INLINE HalfWords<Lanes> narrow(Floats<Lanes> value, Float16) {
#if defined(__AVX512F__)
  if constexpr (Lanes == 16) {
    return same_bits<HalfWords<16>>(_mm512_maskz_cvtps_ph(0xFFFF, value, 0));
  }
#endif
#if defined(__F16C__)
  if constexpr (Lanes == 8) return same_bits<HalfWords<8>>(_mm256_cvtps_ph(value, 0));
  if constexpr (Lanes == 1) {
    return HalfWords<1>{static_cast<std::uint16_t>(_mm_cvtps_ph(_mm_set_ss(value[0]), 0)[0])};
  }
#elif defined(__aarch64__)
  if constexpr (Lanes == 4) return same_bits<HalfWords<4>>(vcvt_f16_f32(value));
#endif
  const auto bits = same_bits<Words<Lanes>>(value);
  const Words<Lanes> absolute = bits & 0x7FFFFFFF;
  const Words<Lanes> zero{};
  // Beside 0.5, float32 has the spacing of float16's subnormals, so the addition rounds for us.
  const auto subnormal = same_bits<Words<Lanes>>(same_bits<Floats<Lanes>>(absolute) + 0.5F);
  Words<Lanes> result = round_off<13>(absolute - kExponentShift);
  result = absolute < 0x38800000 ? subnormal & 0x7FF : result;
  result = absolute >= 0x47800000 ? zero + 0x7C00 : result;
  result = absolute > kInfinityBits ? zero + 0x7E00 : result;
  return __builtin_convertvector(result | ((bits >> 16) & 0x8000), HalfWords<Lanes>);
}

template <int Lanes>
FASTCONV_INLINE Floats<Lanes> widen(HalfWords<Lanes> half, Bfloat16) {
  return same_bits<Floats<Lanes>>(__builtin_convertvector(half, Words<Lanes>) << 16);
}

template <int Lanes>
FASTCONV_INLINE HalfWords<Lanes> narrow(Floats<Lanes> value, Bfloat16) {
  const auto bits = same_bits<Words<Lanes>>(value);
  const Words<Lanes> quiet_nan = (bits >> 16) | 0x40;
  return __builtin_convertvector(value == value ? round_off<16>(bits) : quiet_nan,
                                 HalfWords<Lanes>);
}

template <typename T, int Lanes, typename Stored>
FASTCONV_INLINE Vector<T, Lanes> load_as(const Stored* address) {
  if constexpr (__is_same(T, Stored)) {
    return load<T, Lanes>(address);
  } else {
    HalfWords<Lanes> half;
    __builtin_memcpy(&half, address, sizeof half);
    return widen<Lanes>(half, Stored{});
  }
}

template <typename T, int Lanes, typename Stored>
FASTCONV_INLINE void store_as(Stored* address, Vector<T, Lanes> value) {
  if constexpr (__is_same(T, Stored)) {
    store<T, Lanes>(address, value);
  } else {
    const HalfWords<Lanes> half = narrow<Lanes>(value, Stored{});
    __builtin_memcpy(address, &half, sizeof half);
  }
}

}  // namespace
}  // namespace fastconv
