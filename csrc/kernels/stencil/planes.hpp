// Depthwise 3x3 layers on channels-first planes, which are read in place. A patch is one vector of
// pixels in a few rows. At the image's sides a shift stands in for the load that would stick out,
// and both factors of its empty lane are zero, so that the padding adds nothing even to a NaN.
#pragma once

#include "kernels/epilogue.hpp"
#include "kernels/stencil/lanes.hpp"
#include "kernels/stencil/paces.hpp"
#include "kernels/zip.hpp"

namespace fastconv {
namespace {

// Moves the lanes up or down by one, and brings in a zero.
template <int By, typename V, int... Lane>
FASTCONV_INLINE V shifted(V value, std::integer_sequence<int, Lane...>) {
  constexpr int kWidth = sizeof...(Lane);
  return shuffle<(Lane - By >= 0 && Lane - By < kWidth ? Lane - By : kWidth + Lane)...>(value, V{});
}

// The sides of the image that a patch touches, as bits.
constexpr int kLeftSide = 1;
constexpr int kRightSide = 2;

// Reads the inputs that the three taps of a row meet. Under a stride they come in the order of
// unzip_within(), which costs one shuffle each.
template <typename T, Pace Way, int Sides>
FASTCONV_INLINE void read_row(const T* first, Vector<T> (&inputs)[kSquareTaps]) {
  constexpr Sequence<kLanes<T>> kAll;
  constexpr bool kLeft = (Sides & kLeftSide) != 0;
  constexpr bool kRight = (Sides & kRightSide) != 0;
  if constexpr (Way == Pace::kEven) {
    inputs[1] = load(first + 1);
    inputs[0] = kLeft ? shifted<1>(inputs[1], kAll) : load(first);
    inputs[2] = kRight ? shifted<-1>(inputs[1], kAll) : load(first + 2);
  } else {
    const Vector<T> later_low = load(first + 1);
    const Vector<T> high = load(first + kLanes<T>);
    const Vector<T> low = kLeft ? shifted<1>(later_low, kAll) : load(first);
    const Vector<T> later_high = kRight ? shifted<-1>(high, kAll) : load(first + kLanes<T> + 1);
    inputs[0] = unzip_within<T, 0>(low, high, kAll);
    inputs[1] = unzip_within<T, 1>(low, high, kAll);
    inputs[2] = unzip_within<T, 1>(later_low, later_high, kAll);
  }
}

// Zeroes the lane in which a tap meets the padding.
template <typename T, int Sides>
FASTCONV_INLINE Vector<T> without_padding(Vector<T> factor, int tap) {
  if (tap == 0 && (Sides & kLeftSide) != 0)
    return lanes_between<T>(1, kLanes<T>) ? factor : Vector<T>{};
  if (tap == 2 && (Sides & kRightSide) != 0)
    return lanes_between<T>(0, kLanes<T> - 1) ? factor : Vector<T>{};
  return factor;
}

// Works through a plane in bands of so many rows of outputs.
template <typename T, bool Gradient, Pace Way, int Rows>
class Bands {
 public:
  // Covers the rows [first, end). The last band may overlap the one before it, but not in a
  // gradient.
  static __attribute__((noinline)) void run(const Square& plane, Index first, Index end) {
    Bands bands(plane);
    const auto weight_at = [&](int tap) {
      return static_cast<T*>(plane.weights) + tap / kSquareTaps * plane.rows.weight_step +
             tap % kSquareTaps * plane.columns.weight_step;
    };
    // A gradient's chains start anew in each band.
    V totals[kTaps] = {};
    FASTCONV_UNROLL
    for (int tap = 0; tap < kTaps; ++tap)
      bands.taps_[tap] = Gradient ? V{} : broadcast(*weight_at(tap));
    for (Index row = first; row < end; row += Rows) {
      bands.run_band(plane, smaller(row, end - Rows));
      if constexpr (Gradient) {
        V* const in_memory = opaque(+totals);
        FASTCONV_UNROLL
        for (int tap = 0; tap < kTaps; ++tap) {
          in_memory[tap] += bands.taps_[tap];
          bands.taps_[tap] = V{};
        }
      }
    }
    if constexpr (Gradient) {
      for (int tap = 0; tap < kTaps; ++tap) *weight_at(tap) += sum_of_lanes<T>(totals[tap]);
    }
  }

 private:
  using V = Vector<T>;
  static constexpr int kTaps = kSquareTaps * kSquareTaps;
  static constexpr int kInputRows = inputs_read(Way, Rows);
  static constexpr int kVectors = Way == Pace::kDoubling ? 2 : 1;
  static constexpr int kColumns = kVectors * kLanes<T>;
  static constexpr Sequence<kLanes<T>> kAll{};

  FASTCONV_INLINE explicit Bands(const Square& plane) : square_(plane) {}

  FASTCONV_INLINE void run_band(const Square& plane, Index row) {
    square_.rows = part_of(plane.rows, row, Rows);
    square_.input =
        static_cast<const T*>(plane.input) + inputs_passed(Way, row) * plane.rows.input_step;
    square_.output = static_cast<T*>(plane.output) + row * plane.rows.output_step;
    const Index last = square_.columns.outputs - kColumns;
    const bool left = !square_.columns.has_first_input;
    const bool right = !square_.columns.has_last_input;
    if constexpr (Way != Pace::kDoubling) {
      if (last == 0 && left && right) return patch<kLeftSide | kRightSide>(0, 0);
    }
    if (left) patch<kLeftSide>(0, 0);
    Index column = left ? kColumns : 0;
    for (; column < last + (right ? 0 : kColumns); column += kColumns) {
      patch<0>(smaller(column, last), column - last);
    }
    if (right) patch<kRightSide>(last, column - last);
  }

  // The last patch of a row may overlap the one before it, by `repeated` lanes if that is positive.
  template <int Sides>
  FASTCONV_INLINE void patch(Index column, Index repeated) {
    const T* const input = static_cast<const T*>(square_.input) + inputs_passed(Way, column);
    T* const output = static_cast<T*>(square_.output) + column;
    fetch_ahead(input, output);
    if constexpr (Way == Pace::kDoubling) {
      double_up<Sides>(input, output);
    } else if constexpr (!Gradient) {
      correlate<Sides>(input, output);
    } else if ((Sides & kLeftSide) == 0 && repeated > 0) {
      add_gradient<Sides, true>(input, output, repeated);
    } else {
      add_gradient<Sides, false>(input, output, 0);
    }
  }

  // Calls body(row of outputs, tap, input) for each product.
  template <int Sides, typename Body>
  FASTCONV_INLINE void for_each_product(const T* input, const Body& body) const {
    FASTCONV_UNROLL
    for (int line = 0; line < kInputRows; ++line, input = opaque(input + square_.rows.input_step)) {
      if (!input_exists(square_.rows, line, kInputRows)) continue;
      V inputs[kSquareTaps];
      read_row<T, Way, Sides>(input, inputs);
      FASTCONV_UNROLL
      for (int index = 0; index < kSquareTaps * Rows; ++index) {
        const int tap_row = tap_between(Way, line, index % Rows);
        if (is_tap(tap_row))
          body(index % Rows, tap_row * kSquareTaps + index / Rows, inputs[index / Rows]);
      }
    }
  }

  template <int Sides>
  FASTCONV_INLINE V weight(int tap) const {
    return without_padding<T, Sides>(taps_[tap], tap % kSquareTaps);
  }

  template <int Sides>
  FASTCONV_INLINE void correlate(const T* input, T* output) const {
    V sums[Rows] = {};
    for_each_product<Sides>(input, [&](int row, int tap, V value) __attribute__((always_inline)) {
      sums[row] = add_product(sums[row], value, weight<Sides>(tap));
    });
    if constexpr (Way == Pace::kHalving) {
      FASTCONV_UNROLL
      for (V& sum : sums) sum = in_order<T>(sum, kAll);
    }
    store_rows(sums, output);
  }

  template <int Sides, bool Overlaps>
  FASTCONV_INLINE void add_gradient(const T* input, const T* output, Index repeated) {
    const auto as_inputs = [](V value) {
      return Way == Pace::kHalving ? out_of_order<T>(value, kAll) : value;
    };
    const auto is_new = as_inputs(lane_numbers<T>(kAll)) >= static_cast<T>(repeated);
    const auto once = [&](V factor) { return Overlaps ? (is_new ? factor : V{}) : factor; };
    V gradients[Rows];
    FASTCONV_UNROLL
    for (V& gradient : gradients) {
      gradient = once(as_inputs(load(output)));
      output = opaque(output + square_.rows.output_step);
    }
    for_each_product<Sides>(input, [&](int row, int tap, V value) __attribute__((always_inline)) {
      taps_[tap] = add_product(taps_[tap], once(value), gradients[row]);
    });
  }

  // Each input is the only one of an output, and shares another with the input before it. That one
  // is missing on the left, or else the row starts with a lone input and one is missing on the
  // right.
  template <int Sides>
  FASTCONV_INLINE void double_up(const T* input, T* output) const {
    const bool starts_lone = square_.columns.has_first_input;
    V shared[Rows] = {};
    V lone[Rows] = {};
    FASTCONV_UNROLL
    for (int line = 0; line < kInputRows; ++line, input = opaque(input + square_.rows.input_step)) {
      if (!input_exists(square_.rows, line, kInputRows)) continue;
      const V earlier = Sides == kLeftSide ? shifted<1>(load(input + 1), kAll) : load(input);
      const V later = Sides == kRightSide ? shifted<-1>(earlier, kAll) : load(input + 1);
      const V own = starts_lone ? earlier : later;
      FASTCONV_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const int first = tap_between(Way, line, row) * kSquareTaps;
        if (!is_tap(tap_between(Way, line, row))) continue;
        shared[row] =
            add_product(shared[row], earlier, without_padding<T, Sides>(taps_[first + 2], 0));
        shared[row] = add_product(shared[row], later, without_padding<T, Sides>(taps_[first], 2));
        lone[row] = add_product(lone[row], own, taps_[first + 1]);
      }
    }
    V sums[2 * Rows];
    FASTCONV_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const V pair[] = {starts_lone ? lone[row] : shared[row],
                        starts_lone ? shared[row] : lone[row]};
      sums[2 * row] = zipped<0>(pair, kAll);
      sums[2 * row + 1] = zipped<1>(pair, kAll);
    }
    store_rows(sums, output);
  }

  FASTCONV_INLINE void store_rows(V (&sums)[Rows * kVectors], T* output) const {
    const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
      T* line = output;
      FASTCONV_UNROLL
      for (int row = 0; row < Rows; ++row, line = opaque(line + square_.rows.output_step)) {
        if (!output_exists(Way, square_.rows, row, Rows)) continue;
        FASTCONV_UNROLL
        for (int number = 0; number < kVectors; ++number)
          body(sums[row * kVectors + number], line + number * kLanes<T>);
      }
    };
    const Epilogue epilogue{false, square_.epilogue.bias, square_.epilogue.activation};
    finish<T>(epilogue, for_each_sum, [](const T* bias) { return broadcast(*bias); });
  }

  // A band walks along several short rows at once, which the hardware prefetcher follows poorly.
  FASTCONV_INLINE void fetch_ahead(const T* input, const T* output) const {
    if (!square_.fetches_ahead) return;
    constexpr int kBandsAhead = 2;
    constexpr int kNewRows = inputs_passed(Way, Rows);
    input += (kBandsAhead * kNewRows + kInputRows - kNewRows) * square_.rows.input_step;
    output += kBandsAhead * Rows * square_.rows.output_step;
    FASTCONV_UNROLL
    for (int row = 0; row < kNewRows; ++row, input = opaque(input + square_.rows.input_step))
      __builtin_prefetch(input);
    FASTCONV_UNROLL
    for (int row = 0; row < Rows; ++row, output = opaque(output + square_.rows.output_step))
      __builtin_prefetch(output);
  }

  Square square_;  // Of one band. As a copy, it tells the compiler that no store changes it.
  V taps_[kTaps];  // The weights, or the sums of their gradient.
};

template <typename T, bool Gradient, Pace Way>
void run_plane(const Square& plane) {
  const Index rows = plane.rows.outputs;
  Index done = 0;
  if constexpr (kIsTuned<T>) {
    if (rows >= kBandRows) {
      done = Gradient ? rows - rows % kBandRows : rows;
      Bands<T, Gradient, Way, kBandRows>::run(plane, 0, done);
    }
  }
  if (done < rows) Bands<T, Gradient, Way, Way == Pace::kDoubling ? 2 : 1>::run(plane, done, rows);
}

template <typename T, bool Gradient>
void run_planes(const SquarePlanes& planes) {
  Square square = planes.square;
  assert(square.columns.outputs >= (square.pace == Pace::kDoubling ? 2 : 1) * kLanes<T>);
  assert(!square.epilogue.accumulate && !(Gradient && square.pace == Pace::kDoubling));
  for (Index channel = 0; channel < square.channels; ++channel) {
    square.input = static_cast<const T*>(planes.square.input) + channel * planes.input_step;
    square.output = static_cast<T*>(planes.square.output) + channel * planes.output_step;
    square.weights = static_cast<T*>(planes.square.weights) + channel * planes.weight_step;
    if (const void* const biases = planes.square.epilogue.bias) {
      square.epilogue.bias = static_cast<const T*>(biases) + channel * planes.bias_step;
    }
    with_constant<0, Gradient ? 1 : 2>(static_cast<int>(square.pace), [&]<int Way>() {
      run_plane<T, Gradient, Pace{Way}>(square);
    });
  }
}

}  // namespace
}  // namespace fastconv
