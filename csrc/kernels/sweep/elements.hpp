// Between an image's elements and sums: the copies on the way into a sweep and out of it.
#pragma once

#include <type_traits>

#include "kernels/copy.hpp"
#include "kernels/sweep/lines.hpp"

namespace fastconv {
namespace {

template <typename To, typename From, int Lanes>
FASTCONV_INLINE Vector<To, Lanes> cast(Vector<From, Lanes> value) {
#if defined(FASTCONV_NEON)
  // GCC goes lane by lane between a double and a type of half its size.
  if constexpr (Lanes == 2 && __is_same(To, double)) {
    if constexpr (__is_same(From, float)) return vcvt_f64_f32(value);
    if constexpr (__is_same(From, std::int32_t)) return vcvtq_f64_s64(vmovl_s32(value));
    if constexpr (__is_same(From, std::uint32_t)) return vcvtq_f64_u64(vmovl_u32(value));
  } else if constexpr (Lanes == 2 && __is_same(From, double) && __is_same(To, std::int32_t)) {
    return vqmovn_s64(vcvtq_s64_f64(value));
  }
#endif
  return __builtin_convertvector(value, Vector<To, Lanes>);
}

// GCC widens a narrow vector half by half or lane by lane, where an instruction or two would do.
template <typename Stored, int Lanes>
FASTCONV_INLINE Vector<std::int32_t, Lanes> to_int32(Vector<Stored, Lanes> value) {
  using Result [[maybe_unused]] = Vector<std::int32_t, Lanes>;
#if defined(__AVX2__)
  if constexpr (Lanes >= 4) {
    constexpr bool kSigned = static_cast<Stored>(-1) < 0;
    constexpr bool kBytes = sizeof(Stored) == 1;
    Result result;
    if constexpr (sizeof value < 16) {
      // The instruction names a whole register, and reads the low part.
      using Word = std::conditional_t<sizeof value == 4, std::int32_t, std::int64_t>;
      const Vector<Word, 16 / sizeof(Word)> low = {same_bits<Word>(value)};
      if constexpr (kBytes && kSigned) asm("vpmovsxbd %1, %0" : "=v"(result) : "v"(low));
      if constexpr (kBytes && !kSigned) asm("vpmovzxbd %1, %0" : "=v"(result) : "v"(low));
      if constexpr (!kBytes && kSigned) asm("vpmovsxwd %1, %0" : "=v"(result) : "v"(low));
      if constexpr (!kBytes && !kSigned) asm("vpmovzxwd %1, %0" : "=v"(result) : "v"(low));
    } else {
      if constexpr (kBytes && kSigned) asm("vpmovsxbd %1, %0" : "=v"(result) : "v"(value));
      if constexpr (kBytes && !kSigned) asm("vpmovzxbd %1, %0" : "=v"(result) : "v"(value));
      if constexpr (!kBytes && kSigned) asm("vpmovsxwd %1, %0" : "=v"(result) : "v"(value));
      if constexpr (!kBytes && !kSigned) asm("vpmovzxwd %1, %0" : "=v"(result) : "v"(value));
    }
    return result;
  }
#elif defined(FASTCONV_NEON)
  if constexpr (Lanes == 4) {
    if constexpr (__is_same(Stored, std::int16_t)) return vmovl_s16(value);
    if constexpr (__is_same(Stored, std::uint16_t)) return Result(vmovl_u16(value));
    if constexpr (sizeof(Stored) == 1) {
      const uint32x2_t bytes = vdup_n_u32(same_bits<std::uint32_t>(value));
      const bool is_signed = std::is_signed_v<Stored>;
      return vmovl_s16(vget_low_s16(is_signed ? vmovl_s8(int8x8_t(bytes))
                                              : int16x8_t(vmovl_u8(uint8x8_t(bytes)))));
    }
  }
#endif
  return cast<std::int32_t, Stored, Lanes>(value);
}

template <typename T, typename Stored, int Lanes>
FASTCONV_INLINE Vector<T, Lanes> to_sum(Vector<Stored, Lanes> value) {
  if constexpr (sizeof(Stored) < 4) {
    const Vector<std::int32_t, Lanes> wide = to_int32<Stored, Lanes>(value);
#if defined(__AVX512F__)
    if constexpr (__is_same(T, double) && Lanes == 8) {
      return _mm512_maskz_cvtepi32_pd(0xFF, same_bits<__m256i>(wide));
    }
#endif
#if defined(__AVX2__)
    if constexpr (__is_same(T, double) && Lanes == 4) {
      return _mm256_cvtepi32_pd(same_bits<__m128i>(wide));
    }
#endif
    return cast<T, std::int32_t, Lanes>(wide);
  } else {
#if defined(__AVX512F__)
    if constexpr (__is_same(T, double) && __is_same(Stored, float) && Lanes == 8) {
      return _mm512_maskz_cvtps_pd(0xFF, value);
    }
#endif
#if defined(__AVX2__)
    if constexpr (__is_same(T, double) && __is_same(Stored, float) && Lanes == 4) {
      return _mm256_cvtps_pd(value);
    }
#endif
    return cast<T, Stored, Lanes>(value);
  }
}

// Truncates as x86 does: what a signed type cannot hold, NaN too, becomes its minimum.
template <typename Whole, typename T, int Lanes>
FASTCONV_INLINE Vector<Whole, Lanes> truncated(Vector<T, Lanes> value) {
#if !defined(__x86_64__)
  const Vector<T, Lanes> limit = Vector<T, Lanes>{} + (sizeof(Whole) == 4 ? T{0x1p31} : T{0x1p63});
  value = ((value > -limit) & (value < limit)) ? value : -limit;
#endif
  return cast<Whole, T, Lanes>(value);
}

// What a cast in C gives on x86-64. The other integers wrap by way of int32 or int64.
template <typename Stored, typename T, int Lanes>
FASTCONV_INLINE Vector<Stored, Lanes> to_stored(Vector<T, Lanes> value) {
  if constexpr (sizeof(Stored) < 4) {
    const auto wide = truncated<std::int32_t, T, Lanes>(value);
#if defined(__AVX512F__)
    if constexpr (sizeof(Stored) == 1 && Lanes == 16) {
      return same_bits<Vector<Stored, 16>>(
          _mm512_maskz_cvtepi32_epi8(0xFFFF, same_bits<__m512i>(wide)));
    }
    if constexpr (sizeof(Stored) == 1 && Lanes == 8) {
      const auto bytes = same_bits<Vector<std::int64_t, 2>>(
          _mm256_maskz_cvtepi32_epi8(0xFF, same_bits<__m256i>(wide)));
      return same_bits<Vector<Stored, 8>>(bytes[0]);
    }
#elif defined(__AVX2__)
    // GCC masks and packs, and builds the masks anew for every vector.
    if constexpr (Lanes == 8) {
      constexpr int kFirst = sizeof(Stored) == 1 ? 0x0C080400 : 0x05040100;
      constexpr int kSecond = 0x0D0C0908;
      const __m256i halves =
          _mm256_shuffle_epi8(same_bits<__m256i>(wide),
                              _mm256_setr_epi32(kFirst, kSecond, 0, 0, kFirst, kSecond, 0, 0));
      const __m128i low = _mm256_castsi256_si128(halves);
      const __m128i high = _mm256_extracti128_si256(halves, 1);
      if constexpr (sizeof(Stored) == 1) {
        return same_bits<Vector<Stored, 8>>(_mm_unpacklo_epi32(low, high)[0]);
      } else {
        return same_bits<Vector<Stored, 8>>(_mm_unpacklo_epi64(low, high));
      }
    }
#endif
    return cast<Stored, std::int16_t, Lanes>(cast<std::int16_t, std::int32_t, Lanes>(wide));
  } else if constexpr (__is_same(Stored, std::uint32_t)) {
    return cast<Stored, std::int64_t, Lanes>(truncated<std::int64_t, T, Lanes>(value));
  } else if constexpr (__is_same(Stored, std::uint64_t)) {
    const Vector<T, Lanes> none{};
    const Vector<T, Lanes> top_bit = value >= T{0x1p63} ? none - T{0x1p63} : none;
    return cast<Stored, std::int64_t, Lanes>(truncated<std::int64_t, T, Lanes>(value + top_bit) ^
                                             cast<std::int64_t, T, Lanes>(top_bit));
  } else if constexpr (kIsFloating<Stored>) {
    return cast<Stored, T, Lanes>(value);
  } else {
    return truncated<Stored, T, Lanes>(value);
  }
}

template <typename T, int Lanes>
FASTCONV_INLINE Vector<T, Lanes> square_root(Vector<T, Lanes> value) {
#if defined(__AVX2__)
  if constexpr (sizeof value >= 16 && sizeof value <= kVectorBytes) {
    if constexpr (__is_same(T, float)) asm("vsqrtps %0, %0" : "+v"(value));
    if constexpr (__is_same(T, double)) asm("vsqrtpd %0, %0" : "+v"(value));
    return value;
  }
#elif defined(FASTCONV_NEON)
  if constexpr (sizeof value == kVectorBytes && __is_same(T, float)) return vsqrtq_f32(value);
  if constexpr (sizeof value == kVectorBytes && __is_same(T, double)) return vsqrtq_f64(value);
#endif
  for (int lane = 0; lane < Lanes; ++lane) value[lane] = __builtin_sqrt(value[lane]);
  return value;
}

// Returns the lanes in which NumPy's arithmetic might have warned.
template <typename T, typename Stored, int Lanes>
FASTCONV_INLINE auto store_element(Stored* address, Vector<T, Lanes> sum, Combine combine) {
  using V = Vector<Stored, Lanes>;
  V result = to_stored<Stored, T, Lanes>(sum);
  decltype(V{} < V{}) remarkable{};
  const auto note_infinities = [&] {
    if constexpr (kIsFloating<Stored>) {
      constexpr auto kInfinity = static_cast<Stored>(__builtin_inf());
      remarkable |= (result == kInfinity) | (result == -kInfinity);
    }
  };
  if (combine >= Combine::kSquare) result *= result;
  if (combine != Combine::kAssign) note_infinities();
  if (combine == Combine::kAdd || combine == Combine::kAddSquare ||
      combine == Combine::kAddSquareRoot) {
    result += load<Stored, Lanes>(address);
    note_infinities();
  }
  if (combine >= Combine::kSquareRoot) {
    if constexpr (std::is_signed_v<Stored>) remarkable |= result < 0;
    // As in NumPy, the root of a wide integer is taken in float64.
    using Wide = std::conditional_t<kIsFloating<Stored>, Stored, double>;
    using Root = std::conditional_t<sizeof(Stored) < 4, T, Wide>;
    result = to_stored<Stored, Root, Lanes>(
        square_root<Root, Lanes>(to_sum<Root, Stored, Lanes>(result)));
  }
  store<Stored, Lanes>(address, result);
  return remarkable;
}

// Visits a copy's elements: with `whole` a vector at a time where both sides are contiguous, and
// with `single` elsewhere. If elements may be visited twice, a row ends on an overlapping vector.
template <int Lanes, typename From, typename To, typename Whole, typename Single>
FASTCONV_INLINE void for_each_element(const Copy& given, bool may_repeat, const Whole& whole,
                                      const Single& single) {
  const Copy copy = given;
  assert(copy.size[0] > 0 && copy.size[1] > 0 && copy.size[2] > 0);
  const Index* from = copy.source_stride;
  const Index* to = copy.destination_stride;
  const Index width = copy.size[0];
  const Index vectored = from[0] == 1 && to[0] == 1 ? width / Lanes * Lanes : 0;
  for (Index plane = 0; plane < copy.size[2]; ++plane) {
    for (Index row = 0; row < copy.size[1]; ++row) {
      const From* input = static_cast<const From*>(copy.source) + plane * from[2] + row * from[1];
      To* output = static_cast<To*>(copy.destination) + plane * to[2] + row * to[1];
      for (Index index = 0; index < vectored; index += Lanes) whole(output + index, input + index);
      if (may_repeat && vectored > 0) {
        if (vectored < width) whole(output + width - Lanes, input + width - Lanes);
        continue;
      }
      for (Index index = vectored; index < width; ++index) {
        single(output + index * to[0], input + index * from[0]);
      }
    }
  }
}

template <typename T, typename Stored>
void load_rows(const Copy& copy) {
  constexpr int kWhole = kLanes<T>;
  for_each_element<kWhole, Stored, T>(
      copy, true,
      [](T* to, const Stored* from) {
        store(to, to_sum<T, Stored, kWhole>(load<Stored, kWhole>(from)));
      },
      [](T* to, const Stored* from) { *to = static_cast<T>(*from); });
}

template <typename T, typename Stored>
bool store_rows(const Copy& copy, Combine given) {
  decltype(store_element<T, Stored, kLanes<T>>(nullptr, Vector<T>{}, given)) remarkable{};
  const auto run = [&](Combine combine) __attribute__((always_inline)) {
    for_each_element<kLanes<T>, T, Stored>(
        copy, combine == Combine::kAssign,
        [&](Stored* to, const T* from) __attribute__((always_inline)) {
          remarkable |= store_element<T, Stored, kLanes<T>>(to, load(from), combine);
        },
        [&](Stored* to, const T* from) __attribute__((always_inline)) {
          remarkable |= store_element<T, Stored, 1>(to, load<T, 1>(from), combine)[0];
        });
  };
  // The usual case gets a loop with no branch in it.
  given == Combine::kAssign ? run(Combine::kAssign) : run(given);
  return any_lane(remarkable);
}

// An image that is contiguous across the rows is converted in its own order, a tile at a time. The
// tile is transposed in the type of the sums.
constexpr Index kTileSide = 32;  // A tile of doubles takes 8 KiB of L1.

template <typename T>
FASTCONV_INLINE bool transposes(const Copy& copy, const Index* image_stride) {
  return image_stride[0] != 1 && image_stride[1] == 1 && copy.size[0] >= kLanes<T> &&
         copy.size[1] >= kLanes<T>;
}

// Calls body(source, destination, columns, rows) for each tile.
template <typename From, typename To, typename Body>
FASTCONV_INLINE void for_each_square(const Copy& copy, const Body& body) {
  const Index* from = copy.source_stride;
  const Index* to = copy.destination_stride;
  for (Index plane = 0; plane < copy.size[2]; ++plane) {
    for (Index column = 0; column < copy.size[0]; column += kTileSide) {
      for (Index row = 0; row < copy.size[1]; row += kTileSide) {
        body(static_cast<const From*>(copy.source) + plane * from[2] + row * from[1] +
                 column * from[0],
             static_cast<To*>(copy.destination) + plane * to[2] + row * to[1] + column * to[0],
             smaller(kTileSide, copy.size[0] - column), smaller(kTileSide, copy.size[1] - row));
      }
    }
  }
}

template <typename T, typename Stored>
void load_elements(const Copy& copy) {
  const Index* from = copy.source_stride;
  const Index* to = copy.destination_stride;
  if (!transposes<T>(copy, from)) return load_rows<T, Stored>(copy);
  alignas(kCacheLineBytes) T tile[kTileSide * kTileSide];
  for_each_square<Stored, T>(copy, [&](const Stored* image, T* sums, Index columns, Index rows) {
    load_rows<T, Stored>({image, tile, {rows, columns, 1}, {1, from[0], 0}, {1, kTileSide, 0}});
    Copier<T, T, T>::run({tile, sums, {columns, rows, 1}, {kTileSide, 1, 0}, {to[0], to[1], 0}});
  });
}

template <typename T, typename Stored>
bool store_elements(const Copy& copy, Combine combine) {
  const Index* from = copy.source_stride;
  const Index* to = copy.destination_stride;
  if (!transposes<T>(copy, to)) return store_rows<T, Stored>(copy, combine);
  alignas(kCacheLineBytes) T tile[kTileSide * kTileSide];
  bool remarkable = false;
  for_each_square<T, Stored>(copy, [&](const T* sums, Stored* image, Index columns, Index rows) {
    Copier<T, T, T>::run(
        {sums, tile, {rows, columns, 1}, {from[1], from[0], 0}, {1, kTileSide, 0}});
    remarkable |= store_rows<T, Stored>(
        {tile, image, {rows, columns, 1}, {1, kTileSide, 0}, {1, to[0], 0}}, combine);
  });
  return remarkable;
}

template <typename T, typename Stored>
void truncate_sums(void* sums, Index count) {
  constexpr int kWhole = kLanes<T>;
  for (T* sum = static_cast<T*>(sums); count > 0; sum += kWhole, count -= kWhole) {
    store(sum, to_sum<T, Stored, kWhole>(to_stored<Stored, T, kWhole>(load(sum))));
  }
}

inline void wrap_far_negatives(void* sums, Index count) {
  constexpr int kWhole = kLanes<double>;
  for (auto* sum = static_cast<double*>(sums); count > 0; sum += kWhole, count -= kWhole) {
    const Vector<double> value = load(sum);
    const Vector<double> wrapped = value > -0x1p64 ? value + 0x1p64 : Vector<double>{};
    store(sum, value < -0x1p63 ? wrapped : value);
  }
}

}  // namespace
}  // namespace fastconv
