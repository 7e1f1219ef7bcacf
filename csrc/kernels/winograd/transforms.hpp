// Winograd's transforms at the six points 0, +-1/sqrt(2), +-sqrt(2) and infinity.
//
// For m outputs y and r taps w with m + r = 7, the sum of y[j] * w[t] * x[j + t] is the product
// of the polynomials y and w, paired with x coefficient by coefficient. That product is fixed by
// its values at six points p, so the sum equals that of y(p) * w(p) * X[p], where X[p] pairs x
// with the Lagrange polynomial of p. Three transforms therefore serve every pass and tile size:
//   Input     x -> X
//   Evaluate  coefficients -> values: the filter, or the output's gradient
//   Combine   the transpose of Evaluate: gives the output, or the filter's gradient
// For two outputs and three taps, the four points 0, +-1 and infinity serve in the same way.
#pragma once

#include "kernels/epilogue.hpp"
#include "kernels/winograd/kernels.hpp"

// Half-transformed results stay in registers only if there are thirty-two.
#if FASTCONV_VECTOR_REGISTERS >= 32
#define FASTCONV_UNROLL_IF_ROOMY FASTCONV_UNROLL
#else
#define FASTCONV_UNROLL_IF_ROOMY _Pragma("GCC unroll 1")
#endif

namespace fastconv {
namespace {

constexpr double kNearPoint = 0.70710678118654752440;
constexpr double kFarPoint = 1.41421356237309504880;

constexpr int points_for(int size, int points = kWinogradPoints) { return size == 1 ? 1 : points; }

template <typename T>
FASTCONV_INLINE Vector<T> scale_add(double factor, Vector<T> value, Vector<T> addend) {
  return multiply_add(broadcast(static_cast<T>(factor)), value, addend);
}

// Points come in pairs +-p, which share the even and the odd part of a polynomial.
template <typename T>
FASTCONV_INLINE void at_both_signs(double point, Vector<T> even, Vector<T> odd, Vector<T>* pair) {
  pair[0] = scale_add<T>(point, odd, even);
  pair[1] = scale_add<T>(-point, odd, even);
}

template <typename T, int Size>
struct Input {
  static FASTCONV_INLINE void apply(const Vector<T>* x, Vector<T>* points) {
    points[0] = scale_add<T>(-2.5, x[2], x[0] + x[4]);
    points[5] = scale_add<T>(-2.5, x[3], x[1] + x[5]);
    at_both_signs<T>(kNearPoint, scale_add<T>(-2, x[2], x[4]), scale_add<T>(-2, x[1], x[3]),
                     points + 1);
    at_both_signs<T>(kFarPoint, scale_add<T>(-0.5, x[2], x[4]), scale_add<T>(-0.5, x[1], x[3]),
                     points + 3);
  }

  static FASTCONV_INLINE void apply_to_few(const Vector<T>* x, Vector<T>* points) {
    points[0] = x[0] - x[2];
    points[1] = x[2] + x[1];
    points[2] = x[2] - x[1];
    points[3] = x[3] - x[1];
  }
};

template <typename T, int Size>
struct Evaluate {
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
    at_both_signs<T>(kNearPoint, part<0>(0.5, coefficients), part<1>(0.5, coefficients),
                     points + 1);
    at_both_signs<T>(kFarPoint, part<0>(2, coefficients), part<1>(2, coefficients), points + 3);
    points[5] = coefficients[Size - 1];
  }

  static FASTCONV_INLINE void apply_to_few(const Vector<T>* coefficients, Vector<T>* points) {
    const Vector<T> even = coefficients[0] + coefficients[2];
    points[0] = coefficients[0];
    points[1] = even + coefficients[1];
    points[2] = even - coefficients[1];
    points[3] = coefficients[2];
  }
};

template <typename T, int Size>
struct Combine {
  static FASTCONV_INLINE void apply(const Vector<T>* points, Vector<T>* results) {
    const Vector<T> near[] = {points[1] + points[2], points[1] - points[2]};
    const Vector<T> far[] = {points[3] + points[4], points[3] - points[4]};
    // The denominators of the Lagrange polynomials, -3/2 and 6, cost nothing extra here.
    double near_power = -2.0 / 3;
    double far_power = 1.0 / 6;
    results[0] = scale_add<T>(near_power, near[0], scale_add<T>(far_power, far[0], points[0]));
    FASTCONV_UNROLL
    for (int index = 1; index < Size; ++index) {
      near_power *= kNearPoint;
      far_power *= kFarPoint;
      const Vector<T> rest = index == Size - 1 ? scale_add<T>(far_power, far[index % 2], points[5])
                                               : far[index % 2] * static_cast<T>(far_power);
      results[index] = scale_add<T>(near_power, near[index % 2], rest);
    }
  }

  static FASTCONV_INLINE void apply_to_few(const Vector<T>* points, Vector<T>* results) {
    results[0] = scale_add<T>(0.5, points[1] + points[2], points[0]);
    results[1] = scale_add<T>(0.5, points[1] - points[2], points[3]);
  }
};

template <template <typename, int> class Rule, typename T, int Size, int Points = kWinogradPoints>
FASTCONV_INLINE void apply_rule(const Vector<T>* source, Vector<T>* result) {
  if constexpr (Size == 1) {
    result[0] = source[0];
  } else if constexpr (Points == kFewWinogradPoints) {
    Rule<T, Size>::apply_to_few(source, result);
  } else {
    Rule<T, Size>::apply(source, result);
  }
}

// Where each element of a tile is. Those outside point at a spare row, so that tiles on the
// border run the same code as the others.
template <typename T, int Rows, int Columns>
class TileAddresses {
 public:
  FASTCONV_INLINE TileAddresses(const Transform& transform, Index line) {
    const Vector<Index> tile = broadcast(reinterpret_cast<Index>(transform.tile));
    const Vector<Index> outside = broadcast(reinterpret_cast<Index>(transform.outside));
    const Index* const columns = transform.column_offsets[line * transform.offsets_line_stride].at;
    FASTCONV_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Index start = transform.row_offsets->at[row] + line * transform.tile_line_stride;
      FASTCONV_UNROLL
      for (int column = 0; column < Columns; column += kLanes<Index>) {
        const Vector<Index> offsets = load(columns + column) + start;
        store(at_[row] + column,
              offsets < kOutside / 2 ? outside : tile + offsets * Index{sizeof(T)});
      }
    }
    // Otherwise the compiler takes the addresses out of the vectors lane by lane.
    asm("" : "+m"(at_));
  }

  FASTCONV_INLINE T* at(int row, int column) const {
    return reinterpret_cast<T*>(at_[row][column]);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  alignas(kVectorBytes) Index at_[Rows][kTileOffsets];
};

// Applies a rule down the columns of a tile and then along its rows.
template <template <typename, int> class Rule, typename T, int Rows, int Columns,
          int Points = kWinogradPoints>
void to_points(const Transform& transform) {
  constexpr int kPointRows = points_for(Rows);
  constexpr int kPointColumns = points_for(Columns, Points);
  const Index stride = transform.point_stride;
  const Index width = transform.width;
  assert(width % kLanes<T> == 0);
  for (Index line = 0; line < transform.lines; ++line) {
    const TileAddresses<T, Rows, Columns> tile(transform, line);
    T* const points = static_cast<T*>(transform.points) + line * transform.point_line_stride;
    for (Index channel = 0; channel < width; channel += kLanes<T>) {
      // A tile reads more rows than the hardware prefetcher can follow, so the next tile's are
      // prefetched.
      const Index ahead = opaque(channel + transform.tile_ahead);
      Vector<T> halfway[kPointRows][Columns];
      FASTCONV_UNROLL
      for (int column = 0; column < Columns; ++column) {
        Vector<T> source[Rows];
        Vector<T> result[kPointRows];
        FASTCONV_UNROLL
        for (int row = 0; row < Rows; ++row) {
          const T* const element = tile.at(row, column);
          source[row] = in_register(load(element + channel));
          __builtin_prefetch(element + ahead);
        }
        apply_rule<Rule, T, Rows>(source, result);
        FASTCONV_UNROLL
        for (int row = 0; row < kPointRows; ++row) halfway[row][column] = result[row];
      }
      T* point = points + channel;
      FASTCONV_UNROLL
      for (int row = 0; row < kPointRows; ++row) {
        Vector<T> result[kPointColumns];
        apply_rule<Rule, T, Columns, Points>(halfway[row], result);
        FASTCONV_UNROLL
        for (const Vector<T>& value : result) {
          store(point, value);
          point = opaque(point + stride);
        }
      }
    }
  }
}

template <typename T, int Taps, bool SkipsEnds, int Points = kWinogradPoints>
void evaluate_axis(const AxisEvaluation& axis) {
  // A line is little work, so the fetches run several ahead. More push each other out of L1
  // where lines lie a power of two apart.
  constexpr Index kLinesAhead = 4;
  constexpr int kStored = points_for(Taps, Points) - (SkipsEnds ? 2 : 0);
  const auto [taps, present, has_few_points, skips_ends, lines, width, filter, tap_stride,
              line_stride, points, point_stride] = axis;
  assert(width % kLanes<T> == 0);
  const T* line = static_cast<const T*>(filter);
  T* point = static_cast<T*>(points);
  for (Index left = lines; left > 0; --left, line += line_stride) {
    for (const T* tap = line; tap != line + width; tap += kLanes<T>, point += kLanes<T>) {
      Vector<T> source[Taps] = {};
      Vector<T> result[points_for(Taps, Points)];
      FASTCONV_UNROLL
      for (int index = 0; index < Taps; ++index) {
        if (!SkipsEnds && index >= present) continue;
        source[index] = in_register(load(tap + index * tap_stride));
        if (!SkipsEnds) __builtin_prefetch(tap + index * tap_stride + kLinesAhead * line_stride);
      }
      apply_rule<Evaluate, T, Taps, Points>(source, result);
      FASTCONV_UNROLL
      for (int index = 0; index < kStored; ++index) {
        store(point + index * point_stride, result[index + (SkipsEnds ? 1 : 0)]);
      }
    }
  }
}

template <typename T, int Columns>
FASTCONV_INLINE Vector<T> zeros_if_finite(const Vector<T> (&values)[Columns]) {
  Vector<T> total = values[0];
  FASTCONV_UNROLL
  for (int column = 1; column < Columns; ++column) total += values[column];
  return total - total;
}

// Stores a row of results, and returns zeros if they are finite. What they are added to need not
// be finite, unless there is an activation.
template <typename T, int Columns>
FASTCONV_INLINE Vector<T> finish_row(const Epilogue& epilogue, T* const* addresses, Index channel,
                                     Vector<T> (&values)[Columns]) {
  const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
    FASTCONV_UNROLL
    for (int column = 0; column < Columns; ++column) {
      body(values[column], addresses[column] + channel);
    }
  };
  const Vector<T> residue = zeros_if_finite<T>(values);
  finish<T, kLanes<T>, Infinities::kMark>(epilogue, for_each_sum,
                                          [&](const T* biases) { return load(biases + channel); });
  return epilogue.activation == Activation::kNone ? residue : zeros_if_finite<T>(values);
}

// Where no product of two channels meets at a tap, its gradient is exactly zero, but the points
// cancel only up to rounding. An optimiser that divides by the gradient's size would magnify that
// noise. Returns the size below which a result is taken for it.
template <typename T, int Count>
FASTCONV_INLINE Vector<T> noise_floor(const T* points, Index stride) {
  // In units of the last place of the largest point. Eight covers the noise of sparse and chequered
  // gradients.
  constexpr T kNoise = 8 * (sizeof(T) == 4 ? __FLT_EPSILON__ : __DBL_EPSILON__);
  Vector<T> largest[3] = {};
  FASTCONV_UNROLL
  for (int point = 0; point < Count; ++point, points = opaque(points + stride)) {
    largest[point % 3] = larger<T>(absolute<T>(load(points)), largest[point % 3]);
  }
  const Vector<T> floor = larger<T>(larger<T>(largest[0], largest[1]), largest[2]) * kNoise;
  // An infinite point at 0 or infinity enters only some results, and says nothing of the others.
  return floor < static_cast<T>(__builtin_inf()) ? floor : Vector<T>{};
}

template <typename T, int Rows, int Columns, int Points = kWinogradPoints>
bool from_points(const Transform& transform) {
  constexpr int kPointRows = points_for(Rows);
  constexpr int kPointColumns = points_for(Columns, Points);
  const Index stride = transform.point_stride;
  const Index width = transform.width;
  assert(width % kLanes<T> == 0);
  const Epilogue epilogue = transform.epilogue;
  const bool zeroes_noise = transform.zeroes_noise;
  Vector<T> residue{};
  for (Index line = 0; line < transform.lines; ++line) {
    const TileAddresses<T, Rows, Columns> tile(transform, line);
    const T* points = static_cast<const T*>(transform.points) + line * transform.point_line_stride;
    for (Index channel = 0; channel < width; channel += kLanes<T>) {
      Vector<T> halfway[Rows][kPointColumns];
      FASTCONV_UNROLL_IF_ROOMY
      for (int column = 0; column < kPointColumns; ++column) {
        Vector<T> source[kPointRows];
        Vector<T> result[Rows];
        const T* point = points + channel + column * stride;
        FASTCONV_UNROLL
        for (int row = 0; row < kPointRows; ++row) {
          source[row] = in_register(load(point + row * kPointColumns * stride));
        }
        apply_rule<Combine, T, Rows>(source, result);
        FASTCONV_UNROLL
        for (int row = 0; row < Rows; ++row) halfway[row][column] = result[row];
      }
      Vector<T> floor{};
      if (zeroes_noise)
        floor = noise_floor<T, kPointRows * kPointColumns>(points + channel, stride);
      FASTCONV_UNROLL_IF_ROOMY
      for (int row = 0; row < Rows; ++row) {
        Vector<T> result[Columns];
        apply_rule<Combine, T, Columns, Points>(halfway[row], result);
        if (zeroes_noise) {
          FASTCONV_UNROLL
          for (Vector<T>& value : result) value = absolute<T>(value) < floor ? Vector<T>{} : value;
        }
        T* addresses[Columns];
        FASTCONV_UNROLL
        for (int column = 0; column < Columns; ++column) addresses[column] = tile.at(row, column);
        residue += finish_row<T, Columns>(epilogue, addresses, channel, result);
      }
    }
  }
  return sum_of_lanes<T>(residue) == 0;
}

template <typename Body>
FASTCONV_INLINE auto with_tile_size(const Transform& transform, const Body& body) {
  assert(transform.rows >= 1 && transform.rows < kWinogradPoints);
  assert(transform.columns >= 1 && transform.columns < kWinogradPoints);
  return with_constant<1, kWinogradPoints - 1>(transform.rows, [&]<int Rows>() {
    return with_constant<1, kWinogradPoints - 1>(transform.columns, [&]<int Columns>() {
      return body.template operator()<Rows, Columns>();
    });
  });
}

template <typename T>
void winograd_input(const Transform& transform) {
  if (transform.has_few_points)
    return to_points<Input, T, 1, kFewWinogradPoints, kFewWinogradPoints>(transform);
  with_constant<0, 3>(
      (transform.rows > 1 ? 2 : 0) + (transform.columns > 1 ? 1 : 0), [&]<int Axes>() {
        to_points<Input, T, points_for(Axes / 2 + 1), points_for(Axes % 2 + 1)>(transform);
      });
}

template <typename T>
void winograd_evaluate(const Transform& transform) {
  with_tile_size(transform, [&]<int Rows, int Columns>() {
    to_points<Evaluate, T, Rows, Columns>(transform);
  });
}

template <typename T>
void winograd_evaluate_axis(const AxisEvaluation& axis) {
  assert(axis.taps >= 1 && axis.taps < kWinogradPoints && axis.present <= axis.taps);
  assert(!axis.skips_ends || axis.present == axis.taps);
  if (axis.has_few_points) {
    return axis.skips_ends ? evaluate_axis<T, 3, true, kFewWinogradPoints>(axis)
                           : evaluate_axis<T, 3, false, kFewWinogradPoints>(axis);
  }
  with_constant<1, kWinogradPoints - 1>(axis.taps, [&]<int Taps>() {
    if constexpr (Taps > 1) {
      if (axis.skips_ends) return evaluate_axis<T, Taps, true>(axis);
    }
    evaluate_axis<T, Taps, false>(axis);
  });
}

template <typename T>
bool winograd_combine(const Transform& transform) {
  if (transform.has_few_points) return from_points<T, 1, 2, kFewWinogradPoints>(transform);
  return with_tile_size(
      transform, [&]<int Rows, int Columns>() { return from_points<T, Rows, Columns>(transform); });
}

}  // namespace
}  // namespace fastconv
