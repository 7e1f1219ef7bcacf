// The last part of a transform, in which a block is one vector. A square of such vectors is
// transposed, so that each lane holds one block, and is then transformed across its vectors.
#pragma once

#include "kernels/fft/butterflies.hpp"
#include "kernels/fft/kernels.hpp"
#include "kernels/zip.hpp"

namespace fastconv {
namespace {

// Trades one bit of a row's number for a bit of a lane's number.
template <int Bit, typename T>
FASTCONV_INLINE void trade_bit(Vector<T> (&rows)[kLanes<T>]) {
  constexpr Sequence<kLanes<T>> kEachLane;
  FASTCONV_UNROLL
  for (int pair = 0; pair < kLanes<T> / 2; ++pair) {
    const int row = pair / Bit * 2 * Bit + pair % Bit;
    const Vector<T> first = rows[row];
    const Vector<T> second = rows[row + Bit];
    if constexpr (Bit < kSubvectorLanes<T>) {
      rows[row] = zip_subvectors<T, 0>(first, second, kEachLane);
      rows[row + Bit] = zip_subvectors<T, 1>(first, second, kEachLane);
    } else {
      rows[row] = unzip_subvectors<T, 0>(first, second, kEachLane);
      rows[row + Bit] = unzip_subvectors<T, 1>(first, second, kEachLane);
    }
  }
}

// A zip takes the highest bit of a lane's place in its subvector, so those bits go from high to
// low. An unzip takes the lowest bit of the subvector's number.
template <typename T>
FASTCONV_INLINE void transpose_square(T* values) {
  constexpr int kSize = kSubvectorLanes<T>;
  Vector<T> rows[kLanes<T>];
  FASTCONV_UNROLL
  for (int row = 0; row < kLanes<T>; ++row) rows[row] = load(values + row * kLanes<T>);
  if constexpr (kSize == 4) trade_bit<2, T>(rows);
  trade_bit<1, T>(rows);
  if constexpr (kLanes<T> >= 2 * kSize) trade_bit<kSize, T>(rows);
  if constexpr (kLanes<T> == 4 * kSize) trade_bit<2 * kSize, T>(rows);
  FASTCONV_UNROLL
  for (int row = 0; row < kLanes<T>; ++row) store<T>(values + row * kLanes<T>, rows[row]);
}

// The registers hold only a part of a square, so it is transformed in two steps through memory.
// The outer step splits each block into parts of four points, and the inner step splits those.
template <typename T>
class Square {
 public:
  static constexpr int kSide = kLanes<T>;
  static constexpr Index kPoints = kSide * kSide;
  static constexpr int kInner = kSide < 4 ? kSide : 4;
  static constexpr int kOuter = kSide / kInner;
  using Part = Complex<T>[kInner];

  FASTCONV_INLINE Square(const FftShape& shape, T* plane, Index offset)
      : values_(plane + offset),
        imaginary_(shape.imaginary),
        twiddles_(static_cast<const T*>(shape.block_twiddles)),
        lane_twists_(static_cast<const T*>(shape.lane_twists)),
        square_twists_(static_cast<const T*>(shape.square_twists)),
        number_((offset / kPoints) & shape.square_mask) {}

  template <Direction Way>
  FASTCONV_INLINE void outer_step() const {
    if constexpr (Way == Direction::kForward) transpose();
    number_ == 0 ? twist_and_split<Way, false>() : twist_and_split<Way, true>();
    if constexpr (Way == Direction::kInverse) transpose();
  }

  template <Direction Way>
  FASTCONV_INLINE void inner_step(Part& part, int number) const {
    if constexpr (kInner == 2) {
      butterfly(part[0], part[1]);
    } else if (number == 0) {
      butterfly<Way>(part);
    } else {
      butterfly<Way>(part, Twiddles<T>(twiddles_, number));
    }
  }

  FASTCONV_INLINE Complex<T> get(int row) const {
    return Complex<T>::at(values_ + row * kSide, imaginary_);
  }
  FASTCONV_INLINE void put(int row, const Complex<T>& value) const {
    value.put(values_ + row * kSide, imaginary_);
  }

 private:
  FASTCONV_INLINE void transpose() const {
    transpose_square(values_);
    transpose_square(values_ + imaginary_);
  }

  // A lane holds a block modulo z^n - t^n. Multiplying point k by t^k, its twist, makes that
  // z^n - 1, so that all lanes need the same twiddles. The twist is the product of one factor for
  // the lane and one for the square, which keeps the tables small. The first square's is 1.
  template <Direction Way, bool HasOwnTwist>
  FASTCONV_INLINE Complex<T> twisted(Complex<T> value, int row) const {
    if (row == 0) return value;
    value = turned<Way>(value, Complex<T>::at(lane_twists_ + 2 * row * kSide, kSide));
    if (!HasOwnTwist) return value;
    return turned<Way>(value, Complex<T>::repeated(square_twists_ + 2 * (number_ * kSide + row)));
  }

  template <Direction Way, bool HasOwnTwist>
  FASTCONV_INLINE void twist_and_split() const {
    FASTCONV_UNROLL
    for (int first = 0; first < kInner; ++first) {
      Complex<T> parts[kOuter];
      FASTCONV_UNROLL
      for (int index = 0; index < kOuter; ++index) {
        const int row = first + index * kInner;
        parts[index] = get(row);
        if (Way == Direction::kForward) parts[index] = twisted<Way, HasOwnTwist>(parts[index], row);
      }
      if constexpr (kOuter == 2) butterfly(parts[0], parts[1]);
      if constexpr (kOuter == 4) butterfly<Way>(parts);
      FASTCONV_UNROLL
      for (int index = 0; index < kOuter; ++index) {
        const int row = first + index * kInner;
        if (Way == Direction::kInverse) parts[index] = twisted<Way, HasOwnTwist>(parts[index], row);
        put(row, parts[index]);
      }
    }
  }

  T* const values_;
  const Index imaginary_;
  const T* const twiddles_;
  const T* const lane_twists_;
  const T* const square_twists_;
  const Index number_;
};

}  // namespace
}  // namespace fastconv
