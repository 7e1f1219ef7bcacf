// Winograd's transforms along one axis. The points are 0, infinity and some pairs +-p.
//
// For m outputs y and r taps w, the sum of y[j] * w[t] * x[j + t] is the product of the polynomials
// y and w, paired with x coefficient by coefficient. That product is fixed by its values at
// m + r - 1 points p, so the sum equals that of y(p) * w(p) * X[p], where X[p] pairs x with the
// Lagrange polynomial of p. Three rules therefore serve every pass and tile size:
//   Input     x -> X
//   Evaluate  coefficients -> values: the filter, or the output's gradient
//   Combine   the transpose of Evaluate: gives the output, or the filter's gradient
#pragma once

#include "kernels/vector.hpp"
#include "kernels/winograd/kernels.hpp"

namespace fastconv {
namespace {

// The pairs +-p. Of the points that are symmetric about 1, these gave the least rounding error.
// All of this is worked out at compile time.
template <int Points>
struct Pairs {
  static constexpr int kCount = Points / 2 - 1;

  static constexpr double point(int pair) {
    constexpr double kPoints[][3] = {
        {1}, {0.70710678118654752440, 1.4142135623730950488}, {0.5, 1, 2}};
    return kPoints[kCount - 1][pair];
  }

  static constexpr double square(int pair) {
    constexpr double kSquares[][3] = {{1}, {0.5, 2}, {0.25, 1, 4}};
    return kSquares[kCount - 1][pair];
  }

  // Of z^(2 * power) in the product of z^2 - p^2 over all pairs but the skipped one.
  static constexpr double coefficient(int power, int skipped = -1, int pairs = kCount) {
    if (pairs == 0) return power == 0 ? 1 : 0;
    const double without = coefficient(power, skipped, pairs - 1);
    if (pairs - 1 == skipped) return without;
    return coefficient(power - 1, skipped, pairs - 1) - square(pairs - 1) * without;
  }

  // What a pair adds to a result: a power of p over the denominator of its Lagrange polynomial.
  static constexpr double weight(int pair, int result) {
    double value = 1 / (2 * square(pair));
    for (int other = 0; other < kCount; ++other) {
      if (other != pair) value /= square(pair) - square(other);
    }
    for (int power = 0; power < result; ++power) value *= point(pair);
    return value;
  }
};

// The factor is a constant wherever this is inlined. Zen has adders beside its multipliers, so an
// addition is cheaper than a product with 1.
template <typename T>
FASTCONV_INLINE Vector<T> scale_add(double factor, Vector<T> value, Vector<T> addend) {
  if (factor == 1) return addend + value;
  if (factor == -1) return addend - value;
  return multiply_add(broadcast(static_cast<T>(factor)), value, addend);
}

// The two points of a pair share the even and the odd part of a polynomial.
template <typename T>
FASTCONV_INLINE void at_both_signs(double point, Vector<T> even, Vector<T> odd, Vector<T>* pair) {
  pair[0] = scale_add<T>(point, odd, even);
  pair[1] = scale_add<T>(-point, odd, even);
}

template <typename T, int Size, int Points>
struct Input {
  using P = Pairs<Points>;

  // Pairs every other input with the product that skips a pair. Its leading coefficient is 1.
  template <int Skipped>
  static FASTCONV_INLINE Vector<T> paired(const Vector<T>* x) {
    constexpr int kDegree = P::kCount - (Skipped < 0 ? 0 : 1);
    Vector<T> sum = x[2 * kDegree];
    if constexpr (kDegree > 0) {
      for_each_constant<kDegree>([&]<int Power>() __attribute__((always_inline)) {
        constexpr double kFactor = P::coefficient(Power, Skipped);
        sum = scale_add<T>(kFactor, x[2 * Power], sum);
      });
    }
    return sum;
  }

  static FASTCONV_INLINE void apply(const Vector<T>* x, Vector<T>* points) {
    points[0] = paired<-1>(x);
    points[Points - 1] = paired<-1>(x + 1);
    for_each_constant<P::kCount>([&]<int Pair>() __attribute__((always_inline)) {
      constexpr double kPoint = P::point(Pair);
      at_both_signs<T>(kPoint, paired<Pair>(x + 2), paired<Pair>(x + 1), points + 1 + 2 * Pair);
    });
  }
};

template <typename T, int Size, int Points>
struct Evaluate {
  using P = Pairs<Points>;

  // Horner's rule over every other coefficient.
  template <int First>
  static FASTCONV_INLINE Vector<T> part(double square, const Vector<T>* coefficients) {
    if constexpr (First + 2 < Size) {
      return scale_add<T>(square, part<First + 2>(square, coefficients), coefficients[First]);
    } else {
      return coefficients[First];
    }
  }

  static FASTCONV_INLINE void apply(const Vector<T>* coefficients, Vector<T>* points) {
    points[0] = coefficients[0];
    points[Points - 1] = coefficients[Size - 1];
    for_each_constant<P::kCount>([&]<int Pair>() __attribute__((always_inline)) {
      constexpr double kPoint = P::point(Pair);
      constexpr double kSquare = P::square(Pair);
      at_both_signs<T>(kPoint, part<0>(kSquare, coefficients), part<1>(kSquare, coefficients),
                       points + 1 + 2 * Pair);
    });
  }
};

// The denominators of the Lagrange polynomials cost nothing extra here.
template <typename T, int Size, int Points>
struct Combine {
  using P = Pairs<Points>;

  static FASTCONV_INLINE void apply(const Vector<T>* points, Vector<T>* results) {
    // The denominator of the point 0 is 1 or -1.
    constexpr bool kIsNegative = P::coefficient(0) < 0;
    for_each_constant<Size>([&]<int Result>() __attribute__((always_inline)) {
      Vector<T> sum = Result > 0 ? points[Points - 1] : (kIsNegative ? -points[0] : points[0]);
      for_each_constant<P::kCount>([&]<int Step>() __attribute__((always_inline)) {
        constexpr int kPair = P::kCount - 1 - Step;
        constexpr double kWeight = P::weight(kPair, Result);
        constexpr bool kStarts = Step == 0 && Result > 0 && Result < Size - 1;
        const Vector<T>* const pair = points + 1 + 2 * kPair;
        const Vector<T> part = Result % 2 == 0 ? pair[0] + pair[1] : pair[0] - pair[1];
        sum = kStarts ? part * static_cast<T>(kWeight) : scale_add<T>(kWeight, part, sum);
      });
      results[Result] = sum;
    });
  }
};

// An axis of one element is left alone.
template <template <typename, int, int> class Rule, typename T, int Size, int Points>
FASTCONV_INLINE void apply_rule(const Vector<T>* source, Vector<T>* result) {
  if constexpr (Size == 1) {
    result[0] = source[0];
  } else {
    Rule<T, Size, Points>::apply(source, result);
  }
}

}  // namespace
}  // namespace fastconv
