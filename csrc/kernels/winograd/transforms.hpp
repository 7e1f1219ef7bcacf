// Applies Winograd's rules to whole tiles and filters, with channels in the lanes.
#pragma once

#include "kernels/epilogue.hpp"
#include "kernels/winograd/kernels.hpp"
#include "kernels/winograd/rules.hpp"

// Half-transformed results stay in registers only if there are thirty-two.
#if FASTCONV_VECTOR_REGISTERS >= 32
#define FASTCONV_UNROLL_IF_ROOMY FASTCONV_UNROLL
#else
#define FASTCONV_UNROLL_IF_ROOMY _Pragma("GCC unroll 1")
#endif

namespace fastconv {
namespace {

constexpr int points_for(int size, int points) { return size == 1 ? 1 : points; }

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
template <template <typename, int, int> class Rule, typename T, int Rows, int Columns, int Points>
void to_points(const Transform& transform) {
  constexpr int kPointRows = points_for(Rows, Points);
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
        apply_rule<Rule, T, Rows, Points>(source, result);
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

template <typename T, int Taps, bool SkipsEnds, int Points>
void evaluate_axis(const AxisEvaluation& axis) {
  // A line is little work, so the fetches run several ahead. More push each other out of L1
  // where lines lie a power of two apart.
  constexpr Index kLinesAhead = 4;
  constexpr int kStored = points_for(Taps, Points) - (SkipsEnds ? 2 : 0);
  const auto [taps, present, point_count, skips_ends, lines, width, filter, tap_stride, line_stride,
              points, point_stride] = axis;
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

template <typename T, int Count>
FASTCONV_INLINE Vector<T> largest_point(const T* points, Index stride) {
  Vector<T> largest[3] = {};
  FASTCONV_UNROLL
  for (int point = 0; point < Count; ++point, points = opaque(points + stride)) {
    largest[point % 3] = larger<T>(absolute<T>(load(points)), largest[point % 3]);
  }
  return larger<T>(larger<T>(largest[0], largest[1]), largest[2]);
}

template <typename T, int Rows, int Columns, int Points>
bool from_points(const Transform& transform) {
  constexpr int kPointRows = points_for(Rows, Points);
  constexpr int kPointColumns = points_for(Columns, Points);
  const Index stride = transform.point_stride;
  const Index width = transform.width;
  assert(width % kLanes<T> == 0);
  const Epilogue epilogue = transform.epilogue;
  const auto noise = static_cast<T>(transform.noise);
  const bool zeroes_noise = transform.noise != 0;
  const T* const largest = static_cast<const T*>(transform.largest_points);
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
        apply_rule<Combine, T, Rows, Points>(source, result);
        FASTCONV_UNROLL
        for (int row = 0; row < Rows; ++row) halfway[row][column] = result[row];
      }
      Vector<T> floor{};
      if (zeroes_noise) {
        floor =
            noise * (largest != nullptr
                         ? load(largest + line * transform.point_line_stride + channel)
                         : largest_point<T, kPointRows * kPointColumns>(points + channel, stride));
        // An infinite point at 0 or infinity enters only some results, and says nothing of the
        // others.
        floor = floor < static_cast<T>(__builtin_inf()) ? floor : Vector<T>{};
      }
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

// Calls body<Rows, Columns, Points>(), where each axis has `Size` elements or just one.
template <int Size, int Points, typename Body>
FASTCONV_INLINE auto with_axes(const Transform& transform, const Body& body) {
  if (transform.rows == 1) return body.template operator()<1, Size, Points>();
  if (transform.columns == 1) return body.template operator()<Size, 1, Points>();
  return body.template operator()<Size, Size, Points>();
}

// The same for the outputs of a tile, or the taps of a piece.
template <typename Body>
FASTCONV_INLINE auto with_shape(const Transform& transform, const Body& body) {
  const Index size = transform.rows == 1 ? transform.columns : transform.rows;
  if (transform.points_per_axis == kManyWinogradPoints) {
    assert(size >= kSmallestTileOfMany && size <= kLargestTileOfMany);
    assert(transform.columns == size || transform.columns == 1);
    return with_constant<kSmallestTileOfMany, kLargestTileOfMany>(
        size, [&]<int Size>() { return with_axes<Size, kManyWinogradPoints>(transform, body); });
  }
  assert(transform.points_per_axis == kWinogradPoints || size == 1);
  assert(transform.rows >= 1 && transform.rows < kWinogradPoints);
  assert(transform.columns >= 1 && transform.columns < kWinogradPoints);
  return with_constant<1, kWinogradPoints - 1>(transform.rows, [&]<int Rows>() {
    return with_constant<1, kWinogradPoints - 1>(transform.columns, [&]<int Columns>() {
      return body.template operator()<Rows, Columns, kWinogradPoints>();
    });
  });
}

template <typename T>
void winograd_input(const Transform& transform) {
  const auto apply = [&]<int Rows, int Columns, int Points>() {
    to_points<Input, T, Rows, Columns, Points>(transform);
  };
  switch (transform.points_per_axis) {
    case kFewWinogradPoints:
      return to_points<Input, T, 1, kFewWinogradPoints, kFewWinogradPoints>(transform);
    case kWinogradPoints:
      return with_axes<kWinogradPoints, kWinogradPoints>(transform, apply);
    case kManyWinogradPoints:
      return with_axes<kManyWinogradPoints, kManyWinogradPoints>(transform, apply);
    default:  // With one point, every rule is a copy.
      return to_points<Evaluate, T, 1, 1, kWinogradPoints>(transform);
  }
}

template <typename T>
void winograd_evaluate(const Transform& transform) {
  with_shape(transform, [&]<int Rows, int Columns, int Points>() {
    to_points<Evaluate, T, Rows, Columns, Points>(transform);
  });
}

template <typename T, int Points, int FewestTaps>
FASTCONV_INLINE void evaluate_axis_at(const AxisEvaluation& axis) {
  assert(axis.taps >= FewestTaps && axis.taps < Points && axis.present <= axis.taps);
  assert(!axis.skips_ends || axis.present == axis.taps);
  with_constant<FewestTaps, Points - 1>(axis.taps, [&]<int Taps>() {
    if constexpr (Taps > 1) {
      if (axis.skips_ends) return evaluate_axis<T, Taps, true, Points>(axis);
    }
    evaluate_axis<T, Taps, false, Points>(axis);
  });
}

template <typename T>
void winograd_evaluate_axis(const AxisEvaluation& axis) {
  switch (axis.point_count) {
    case kFewWinogradPoints:
      return evaluate_axis_at<T, kFewWinogradPoints, 3>(axis);
    case kManyWinogradPoints:
      return evaluate_axis_at<T, kManyWinogradPoints, kSmallestTileOfMany>(axis);
    default:
      return evaluate_axis_at<T, kWinogradPoints, 1>(axis);
  }
}

template <typename T>
bool winograd_combine(const Transform& transform) {
  if (transform.rows == 1 && transform.columns == 2) {
    if (transform.points_per_axis == kFewWinogradPoints)
      return from_points<T, 1, 2, kFewWinogradPoints>(transform);
    if (transform.points_per_axis == kManyWinogradPoints)
      return from_points<T, 1, 2, kManyWinogradPoints>(transform);
  }
  return with_shape(transform, [&]<int Rows, int Columns, int Points>() {
    return from_points<T, Rows, Columns, Points>(transform);
  });
}

}  // namespace
}  // namespace fastconv
