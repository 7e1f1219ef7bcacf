// The small vector type that all kernels are written over. The build sets its width and the
// number of registers; everything here and in the other kernel headers has internal linkage.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include <cassert>  // Kernels assert their preconditions, which the sanitizer builds check.
#include <utility>

#include "kernels/kernels.hpp"

#define FASTCONV_INLINE inline __attribute__((always_inline))
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#if defined(FASTCONV_QUICK_BUILD)
#define FASTCONV_UNROLL
#elif defined(__clang__)
#define FASTCONV_UNROLL _Pragma("clang loop unroll(full)")
#else
#define FASTCONV_UNROLL _Pragma("GCC unroll 36")
#endif

namespace fastconv {
namespace {

constexpr int kVectorBytes = FASTCONV_VECTOR_BYTES;
constexpr int kVectorRegisters = FASTCONV_VECTOR_REGISTERS;

// An Arm build also has the baseline's kernels, which must stay the portable ones.
#if defined(__aarch64__) && FASTCONV_VECTOR_REGISTERS == 32 && FASTCONV_VECTOR_BYTES == 16
#define FASTCONV_NEON
constexpr bool kIsNeon = true;
#else
constexpr bool kIsNeon = false;
#endif

template <typename T>
constexpr int kLanes = kVectorBytes / sizeof(T);

// Integer kernels skip the deepest unrolling, which halves the time to compile.
template <typename T>
constexpr bool kIsFloating = __is_same(T, float) || __is_same(T, double);

template <typename T, int Lanes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * Lanes)));
  typedef T Unaligned __attribute__((vector_size(sizeof(T) * Lanes), aligned(alignof(T))));
};

template <typename T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::Type;

template <int Count>
using Sequence = std::make_integer_sequence<int, Count>;

FASTCONV_INLINE Index smaller(Index first, Index second) { return first < second ? first : second; }
FASTCONV_INLINE Index magnitude(Index value) { return value < 0 ? -value : value; }

template <typename T, int Lanes = kLanes<T>>
FASTCONV_INLINE Vector<T, Lanes> load(const T* address) {
  return *reinterpret_cast<const typename VectorOf<T, Lanes>::Unaligned*>(address);
}

template <typename T, int Lanes = kLanes<T>>
FASTCONV_INLINE void store(T* address, Vector<T, Lanes> value) {
  *reinterpret_cast<typename VectorOf<T, Lanes>::Unaligned*>(address) = value;
}

template <typename T, int... Lane>
FASTCONV_INLINE Vector<T> broadcast(T value, std::integer_sequence<int, Lane...>) {
  return Vector<T>{(static_cast<void>(Lane), value)...};
}

template <typename T>
FASTCONV_INLINE Vector<T> broadcast(T value) {
  return broadcast(value, Sequence<kLanes<T>>{});
}

// first * second + addend, fused wherever the instruction set can. The compiler may not fuse on
// its own, or a sum's bits would depend on which copy of a loop computed it.
template <typename V>
FASTCONV_INLINE V multiply_add(V first, V second, V addend) {
  [[maybe_unused]] constexpr bool kFloat = __is_same(V, Vector<float>);
  [[maybe_unused]] constexpr bool kDouble = __is_same(V, Vector<double>);
#if defined(__AVX512F__) && FASTCONV_VECTOR_BYTES == 64
  if constexpr (kFloat) return _mm512_fmadd_ps(first, second, addend);
  if constexpr (kDouble) return _mm512_fmadd_pd(first, second, addend);
#elif defined(__FMA__) && FASTCONV_VECTOR_BYTES == 32
  if constexpr (kFloat) return _mm256_fmadd_ps(first, second, addend);
  if constexpr (kDouble) return _mm256_fmadd_pd(first, second, addend);
#elif defined(FASTCONV_NEON)
  if constexpr (kFloat) return vfmaq_f32(addend, first, second);
  if constexpr (kDouble) return vfmaq_f64(addend, first, second);
#endif
  return first * second + addend;
}

// The same, for a running sum. Left to choose among x86's three forms of the instruction, GCC moves
// the sums of an unrolled loop from register to register and spills some, which costs a third.
template <typename V>
FASTCONV_INLINE V add_product(V sum, V first, V second) {
#if defined(__AVX512F__) || (defined(__FMA__) && FASTCONV_VECTOR_BYTES == 32)
  if constexpr (__is_same(V, Vector<float>)) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(first), "v"(second));
    return sum;
  } else if constexpr (__is_same(V, Vector<double>)) {
    asm("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(first), "v"(second));
    return sum;
  }
#endif
  return multiply_add(first, second, sum);
}

// The same, where `first` is a scalar or one lane of a vector. NEON does that in one instruction,
// which is volatile because a compiler that reorders a tile's products and loads spills its sums.
template <int Lane = 0, typename V, typename First>
FASTCONV_INLINE V add_lane_product(V sum, First first, V second) {
#if defined(FASTCONV_NEON)
  if constexpr (__is_same(V, Vector<float>)) {
    asm volatile("fmla %0.4s, %2.4s, %1.s[%3]" : "+w"(sum) : "w"(first), "w"(second), "n"(Lane));
    return sum;
  } else if constexpr (__is_same(V, Vector<double>)) {
    asm volatile("fmla %0.2d, %2.2d, %1.d[%3]" : "+w"(sum) : "w"(first), "w"(second), "n"(Lane));
    return sum;
  }
#endif
  if constexpr (__is_same(First, V)) {
    return add_product(sum, broadcast(first[Lane]), second);
  } else {
    return add_product(sum, broadcast(first), second);
  }
}

// Makes a loaded vector sit in a register. Without it, the compiler loads it again for each use.
template <typename V>
FASTCONV_INLINE V in_register(V value) {
#if defined(__AVX512F__) || (defined(__AVX2__) && FASTCONV_VECTOR_BYTES == 32)
  asm("" : "+v"(value));
#endif
  return value;
}

template <typename To, typename From>
FASTCONV_INLINE To same_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  __builtin_memcpy(&result, &value, sizeof result);
  return result;
}

template <typename T>
FASTCONV_INLINE Vector<T> absolute(Vector<T> value) {
  using Bits = decltype(value < value);
  return same_bits<Vector<T>>(same_bits<Bits>(value) & ~same_bits<Bits>(broadcast(T{-0.0})));
}

// Gives the second where the first is NaN, as x86's maximum does.
template <typename T>
FASTCONV_INLINE Vector<T> larger(Vector<T> first, Vector<T> second) {
#if defined(__AVX512F__) || (defined(__AVX2__) && FASTCONV_VECTOR_BYTES == 32)
  // GCC would compare and blend.
  if constexpr (kIsFloating<T>) {
    Vector<T> result;
    if constexpr (sizeof(T) == 4) asm("vmaxps %2, %1, %0" : "=v"(result) : "v"(first), "v"(second));
    if constexpr (sizeof(T) == 8) asm("vmaxpd %2, %1, %0" : "=v"(result) : "v"(first), "v"(second));
    return result;
  }
#endif
  return first > second ? first : second;
}

// Hides where an index or a pointer came from. One that steps through an unrolled loop then stays
// in one register; otherwise the compiler keeps a copy for each use, and spills them.
template <typename Value>
FASTCONV_INLINE Value opaque(Value value) {
  asm("" : "+r"(value));
  return value;
}

// Picks lanes from two vectors; those of the second are numbered after those of the first.
template <int... Source, typename V>
FASTCONV_INLINE V shuffle(V first, V second) {
#if defined(__clang__)
  return __builtin_shufflevector(first, second, Source...);
#else
  return __builtin_shuffle(first, second, decltype(first < second){Source...});
#endif
}

template <typename T, int... Lane>
FASTCONV_INLINE Vector<T> lane_numbers(std::integer_sequence<int, Lane...>) {
  return Vector<T>{static_cast<T>(Lane)...};
}

// A mask for the ?: operator that holds in the lanes [first, end).
template <typename T>
FASTCONV_INLINE auto lanes_between(Index first, Index end) {
  const Vector<T> numbers = lane_numbers<T>(Sequence<kLanes<T>>{});
  return (numbers >= broadcast(static_cast<T>(first))) & (numbers < broadcast(static_cast<T>(end)));
}

// Reads only the lanes [first, end) that a vector has. The others are zero.
template <typename T>
FASTCONV_INLINE Vector<T> load_between(const T* address, Index first, Index end) {
  using V = Vector<T>;
#if defined(__AVX512F__) && FASTCONV_VECTOR_BYTES == 64
  const auto below = [](Index lane) { return (1U << (lane < 0 ? 0 : smaller(lane, 16))) - 1; };
  const unsigned mask = below(end) & ~below(first);
  if constexpr (sizeof(T) == 4) return V(_mm512_maskz_loadu_ps(mask, address));
  if constexpr (sizeof(T) == 8) return V(_mm512_maskz_loadu_pd(mask, address));
#elif defined(__AVX2__) && FASTCONV_VECTOR_BYTES == 32
  return V(_mm256_maskload_ps(reinterpret_cast<const float*>(address),
                              __m256i(lanes_between<T>(first, end))));
#else
  V value{};
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    if (lane >= first && lane < end) value[lane] = address[lane];
  }
  return value;
#endif
}

template <typename T, int Lanes = kLanes<T>>
FASTCONV_INLINE T sum_of_lanes(Vector<T, Lanes> value) {
  if constexpr (Lanes == 2) {
    return value[0] + value[1];
  } else {
    Vector<T, Lanes / 2> halves[2];
    __builtin_memcpy(halves, &value, sizeof value);
    return sum_of_lanes<T, Lanes / 2>(halves[0] + halves[1]);
  }
}

// Copies fewer than 2 * Lanes elements with at most two moves, which may overlap.
template <typename T, int Lanes = kLanes<T>>
FASTCONV_INLINE void copy_short(T* destination, const T* source, Index count) {
  if (count >= Lanes) {
    __builtin_memcpy(destination, source, sizeof(T) * Lanes);
    __builtin_memcpy(destination + count - Lanes, source + count - Lanes, sizeof(T) * Lanes);
  } else if constexpr (Lanes > 1) {
    copy_short<T, Lanes / 2>(destination, source, count);
  }
}

// Calls body.operator()<index>() for each index below Count.
template <int Count, typename Body>
FASTCONV_INLINE void for_each_constant(const Body& body) {
  if constexpr (Count > 1) for_each_constant<Count - 1>(body);
  body.template operator()<Count - 1>();
}

// Calls body.operator()<value>() for a value in [First, Last] that is known only at run time.
template <int First, int Last, typename Body>
FASTCONV_INLINE auto with_constant(Index value, const Body& body) {
  if constexpr (First < Last) {
    if (value != First) return with_constant<First + 1, Last>(value, body);
  }
  return body.template operator()<First>();
}

}  // namespace
}  // namespace fastconv
