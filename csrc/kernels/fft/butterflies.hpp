// Complex vectors, and the butterflies that split a block and join it again.
#pragma once

#include "kernels/vector.hpp"

namespace fastconv {
namespace {

template <typename T>
struct Complex {
  Vector<T> real;
  Vector<T> imaginary;

  static FASTCONV_INLINE Complex at(const T* address, Index imaginary_offset) {
    return {in_register(load(address)), in_register(load(address + imaginary_offset))};
  }
  // One number, which lies in a table as its two parts, for all lanes.
  static FASTCONV_INLINE Complex repeated(const T* number) {
    return {broadcast(number[0]), broadcast(number[1])};
  }
  FASTCONV_INLINE void put(T* address, Index imaginary_offset) const {
    store<T>(address, real);
    store<T>(address + imaginary_offset, imaginary);
  }

  FASTCONV_INLINE Complex operator+(const Complex& other) const {
    return {real + other.real, imaginary + other.imaginary};
  }
  FASTCONV_INLINE Complex operator-(const Complex& other) const {
    return {real - other.real, imaginary - other.imaginary};
  }
  FASTCONV_INLINE Complex operator*(const Complex& other) const {
    return {multiply_add(-imaginary, other.imaginary, real * other.real),
            multiply_add(real, other.imaginary, imaginary * other.real)};
  }
  FASTCONV_INLINE Complex times_conjugate(const Complex& other) const {
    return {multiply_add(imaginary, other.imaginary, real * other.real),
            multiply_add(-real, other.imaginary, imaginary * other.real)};
  }
  FASTCONV_INLINE Complex plus_i_times(const Complex& other) const {
    return {real - other.imaginary, imaginary + other.real};
  }
  FASTCONV_INLINE Complex minus_i_times(const Complex& other) const {
    return {real + other.imaginary, imaginary - other.real};
  }
};

// The inverse leaves out the division by the number of points.
enum class Direction { kForward, kInverse };

// Multiplies by a root of unity, or undoes that.
template <Direction Way, typename T>
FASTCONV_INLINE Complex<T> turned(const Complex<T>& value, const Complex<T>& root) {
  return Way == Direction::kForward ? value * root : value.times_conjugate(root);
}

// From the halves of a block modulo z^2m - 1 to its remainders modulo z^m - 1 and z^m + 1, or back.
template <typename T>
FASTCONV_INLINE void butterfly(Complex<T>& first, Complex<T>& second) {
  const Complex<T> sum = first + second;
  second = first - second;
  first = sum;
}

// From the quarters of a block modulo z^4m - 1 to its remainders modulo z^m - 1, z^m + 1, z^m + i
// and z^m - i, or back.
template <Direction Way, typename T>
FASTCONV_INLINE void butterfly(Complex<T> (&parts)[4]) {
  if constexpr (Way == Direction::kForward) {
    const Complex<T> even_sum = parts[0] + parts[2];
    const Complex<T> even_difference = parts[0] - parts[2];
    const Complex<T> odd_sum = parts[1] + parts[3];
    const Complex<T> odd_difference = parts[1] - parts[3];
    parts[0] = even_sum + odd_sum;
    parts[1] = even_sum - odd_sum;
    parts[2] = even_difference.minus_i_times(odd_difference);
    parts[3] = even_difference.plus_i_times(odd_difference);
  } else {
    const Complex<T> even_sum = parts[0] + parts[1];
    const Complex<T> odd_sum = parts[0] - parts[1];
    const Complex<T> even_difference = parts[2] + parts[3];
    const Complex<T> turned_difference = parts[2] - parts[3];
    parts[0] = even_sum + even_difference;
    parts[1] = odd_sum.plus_i_times(turned_difference);
    parts[2] = even_sum - even_difference;
    parts[3] = odd_sum.minus_i_times(turned_difference);
  }
}

// For a block modulo z^4m - s^4: s, s^2 and s^3, which reduce it to the case above.
template <typename T>
struct Twiddles {
  Complex<T> powers[3];

  FASTCONV_INLINE Twiddles(const T* table, Index block) {
    FASTCONV_UNROLL
    for (int index = 0; index < 3; ++index) {
      powers[index] = Complex<T>::repeated(table + 6 * block + 2 * index);
    }
  }
};

template <Direction Way, typename T>
FASTCONV_INLINE void butterfly(Complex<T> (&parts)[4], const Twiddles<T>& twiddles) {
  if constexpr (Way == Direction::kInverse) butterfly<Way>(parts);
  FASTCONV_UNROLL
  for (int index = 1; index < 4; ++index) {
    parts[index] = turned<Way>(parts[index], twiddles.powers[index - 1]);
  }
  if constexpr (Way == Direction::kForward) butterfly<Way>(parts);
}

}  // namespace
}  // namespace fastconv
