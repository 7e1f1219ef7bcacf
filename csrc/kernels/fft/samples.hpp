// What is done to the samples of a plane before and after its transforms.
#pragma once

#include "kernels/epilogue.hpp"
#include "kernels/fft/kernels.hpp"

namespace fastconv {
namespace {

template <typename T>
struct FloatBits {
  using Word = std::uint32_t;
  using Signed = std::int32_t;
  static constexpr int kFractionBits = 23;
};

template <>
struct FloatBits<double> {
  using Word = std::uint64_t;
  using Signed = std::int64_t;
  static constexpr int kFractionBits = 52;
};

template <typename T>
using Integers = Vector<typename FloatBits<T>::Signed>;

// The bits of each value after its sign.
template <typename T>
FASTCONV_INLINE auto unsigned_bits(const T* values) {
  return __builtin_bit_cast(Vector<typename FloatBits<T>::Word>, load(values)) << 1;
}

template <typename T>
FASTCONV_INLINE Integers<T> exponents(const T* values) {
  return __builtin_bit_cast(Integers<T>,
                            unsigned_bits(values) >> (FloatBits<T>::kFractionBits + 1));
}

template <typename T>
void measure(const void* memory, Index count, Magnitudes& total) {
  assert(count % kLanes<T> == 0 && count <= Index{1} << 22);  // A lane's sum fits 31 bits.
  const auto* const values = static_cast<const T*>(memory);
  Integers<T> nonzeros{};
  Integers<T> sum{};
  Integers<T> largest{};
  for (Index index = 0; index < count; index += kLanes<T>) {
    const Integers<T> exponent = exponents(values + index);
    nonzeros = unsigned_bits(values + index) != 0 ? nonzeros + 1 : nonzeros;
    sum += exponent;
    largest = exponent > largest ? exponent : largest;
  }
  for (int lane = 0; lane < kLanes<T>; ++lane) {
    total.nonzeros += nonzeros[lane];
    total.exponent_sum += sum[lane];
    if (largest[lane] > total.largest_exponent) total.largest_exponent = largest[lane];
  }
}

// Large values are rare, so only a square that holds one is searched value by value.
template <typename T>
Index find_large(const LargeValues& search) {
  using Signed = typename FloatBits<T>::Signed;
  constexpr Index kSquare = kLanes<T> * kLanes<T>;
  assert(search.count % kSquare == 0);
  const auto* const values = static_cast<const T*>(search.values);
  const auto least = static_cast<Signed>(search.exponent);
  const auto large_at = [&](Index index) {
    return (exponents(values + index) >= least) & (unsigned_bits(values + index) != 0);
  };
  Index found = 0;
  for (Index first = 0; first < search.count; first += kSquare) {
    Integers<T> any{};
    for (Index index = first; index < first + kSquare; index += kLanes<T>) any |= large_at(index);
    if (sum_of_lanes<Signed>(any) == 0) continue;
    for (Index index = first; index < first + kSquare; index += kLanes<T>) {
      const Integers<T> large = large_at(index);
      if (sum_of_lanes<Signed>(large) == 0) continue;
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        if (large[lane] == 0) continue;
        if (found == search.capacity) return found + 1;
        search.positions[found++] = index + lane;
      }
    }
  }
  return found;
}

template <typename T>
void add_scaled(const Rows& block, double factor) {
  const Rows rows = block;
  assert(rows.length > 0);
  const Vector<T> factors = broadcast(static_cast<T>(factor));
  const Index last = (rows.length - 1) / kLanes<T> * kLanes<T>;
  const auto in_row = lanes_between<T>(0, rows.length - last);
  for (Index row = 0; row < rows.count; ++row) {
    const T* source = static_cast<const T*>(rows.source) + row * rows.source_stride;
    T* sums = static_cast<T*>(rows.destination) + row * rows.destination_stride;
    for (Index index = 0; index < last; index += kLanes<T>) {
      store<T>(sums + index, multiply_add(factors, load(source + index), load(sums + index)));
    }
    const Vector<T> before = load(sums + last);
    store<T>(sums + last, in_row ? multiply_add(factors, load(source + last), before) : before);
  }
}

template <typename T>
void store_rows(const Rows& block, const Epilogue& ending) {
  // These are copied, so that the compiler knows that no store changes them.
  const Rows rows = block;
  const Epilogue epilogue = ending;
  const Vector<T> bias = broadcast(epilogue.bias ? *static_cast<const T*>(epilogue.bias) : T{});
  const auto finish_vector = [&](const T* source, T* destination) {
    Vector<T> sum = load(source);
    finish<T>(
        epilogue, [&](const auto& body) { body(sum, destination); },
        [&](const T*) { return bias; });
  };
  const Index whole = rows.length / kLanes<T> * kLanes<T>;
  const Index rest = rows.length - whole;
  for (Index row = 0; row < rows.count; ++row) {
    const T* source = static_cast<const T*>(rows.source) + row * rows.source_stride;
    T* destination = static_cast<T*>(rows.destination) + row * rows.destination_stride;
    for (Index index = 0; index < whole; index += kLanes<T>) {
      finish_vector(source + index, destination + index);
    }
    if (rest == 0) continue;
    if (whole > 0 && !epilogue.accumulate) {
      finish_vector(source + rows.length - kLanes<T>, destination + rows.length - kLanes<T>);
      continue;
    }
    T last[kLanes<T>] = {};
    if (epilogue.accumulate) copy_short(last, destination + whole, rest);
    finish_vector(source + whole, last);
    copy_short(destination + whole, last, rest);
  }
}

}  // namespace
}  // namespace fastconv
