// Depthwise 3x3 layers, whose nine products are too few to pay for the tables and tests of a
// general tile. A patch is one vector of channels at two rows of outputs, and is unrolled whole.
// A result's terms come in a general tile's order, so a block may take either kernel and get the
// same bits.
#pragma once

#include "kernels/stencil/paces.hpp"
#include "kernels/stencil/tiles.hpp"

namespace fastconv {
namespace {

constexpr int kPatchRows = 2;
// The sums leave room for a row of weights for each row of outputs, and one input.
constexpr int kPatchColumns = kVectorRegisters / 4;
constexpr int kPatchSizes[] = {8, 7, 4, 3, 2, 1};

template <typename T>
FASTCONV_INLINE void move_across(Square& part, Index outputs, Pace pace) {
  part.input =
      static_cast<const T*>(part.input) + inputs_passed(pace, outputs) * part.columns.input_step;
  part.output = static_cast<T*>(part.output) + outputs * part.columns.output_step;
}

// With `Inner`, all inputs and outputs exist, which saves the tests.
template <typename T, bool Gradient, Pace Way, int Rows, int Columns, bool Inner>
class Patch {
 public:
  // Computes so many patches side by side, all of which have the part's edges.
  static __attribute__((noinline)) void run(const Square& part, Index count) {
    // The copy tells the compiler that no store changes it.
    Square square = part;
    const Index step = square.walks_backwards ? -kLanes<T> : kLanes<T>;
    const Index first = square.walks_backwards ? square.channels + step : 0;
    const Index end = square.walks_backwards ? step : square.channels;
    for (; count > 0; --count) {
      for (Index channel = first; channel != end; channel += step) {
        if (square.fetches_ahead) fetch_next(square, channel);
        Patch patch(square, channel);
        if constexpr (Gradient) {
          patch.add_gradient();
        } else {
          patch.correlate();
        }
      }
      move_across<T>(square, Columns, Way);
    }
  }

 private:
  static constexpr int kInputRows = inputs_read(Way, Rows);
  static constexpr int kInputColumns = inputs_read(Way, Columns);
  // Under a stride a general tile takes the even taps of all rows, and then the odd ones.
  static constexpr int kRuns = Way == Pace::kHalving ? 2 : 1;

  FASTCONV_INLINE Patch(const Square& square, Index channel) : square_(square), channel_(channel) {}

  static FASTCONV_INLINE bool has_input(const SquareAxis& axis, int index, int count) {
    return Inner || input_exists(axis, index, count);
  }
  static FASTCONV_INLINE bool has_output(const SquareAxis& axis, int index, int count) {
    return Inner || output_exists(Way, axis, index, count);
  }

  FASTCONV_INLINE void correlate() {
    for_each_constant<kRuns * kInputRows>([&]<int Number>() __attribute__((always_inline)) {
      add_row<Number / kInputRows, Number % kInputRows>();
    });
    finish<T>(
        square_.epilogue,
        [&](const auto& body) __attribute__((always_inline)) { for_each_output(body); },
        [&](const T* biases) { return load(biases + channel_); });
  }

  template <int Run, int Row>
  FASTCONV_INLINE void add_row() {
    if (!has_input(square_.rows, Row, kInputRows)) return;
    Vector<T> weights[Rows][kSquareTaps] = {};
    FASTCONV_UNROLL
    for (int row = 0; row < Rows; ++row) {
      if (!is_tap(tap_between(Way, Row, row))) continue;
      const T* const line = weights_of<Row>(tap_between(Way, Row, row));
      FASTCONV_UNROLL
      for (int tap = Run; tap < kSquareTaps; tap += kRuns) {
        weights[row][tap] = load(line + tap * square_.columns.weight_step);
      }
    }
    for_each_product<Row, Run, kRuns>(
        [&](Vector<T>& sum, int row, int tap, Vector<T> value)
            __attribute__((always_inline)) { sum = add_product(sum, value, weights[row][tap]); });
  }

  // A row of taps is added to the weights as soon as its last input has passed, which frees its
  // registers.
  FASTCONV_INLINE void add_gradient() {
    for_each_output([&](Vector<T>& gradient, T* address) { gradient = load(address); });
    Vector<T> sums[kSquareTaps][kSquareTaps] = {};
    for_each_constant<kInputRows>([&]<int Row>() __attribute__((always_inline)) {
      if (has_input(square_.rows, Row, kInputRows)) {
        for_each_product<Row, 0, 1>([&](Vector<T>& gradient, int row, int tap, Vector<T> value)
                                        __attribute__((always_inline)) {
                                          Vector<T>& sum = sums[tap_between(Way, Row, row)][tap];
                                          sum = add_product(sum, value, gradient);
                                        });
      }
      if constexpr (constexpr int kDone = tap_between(Way, Row, Rows - 1); is_tap(kDone)) {
        T* weight = weights_of<Row>(kDone);
        FASTCONV_UNROLL
        for (const Vector<T>& sum : sums[kDone]) {
          store(weight, load(weight) + sum);
          weight += square_.columns.weight_step;
        }
      }
    });
  }

  // Each row of inputs hides the address in its own way. Otherwise the compiler would keep the
  // weights of an earlier row, and spill them.
  template <int Row>
  FASTCONV_INLINE T* weights_of(int row_of_taps) const {
    return opaque(static_cast<T*>(square_.weights) + channel_ + Row) - Row +
           row_of_taps * square_.rows.weight_step;
  }

  // Calls body(output, its row, tap, input) for every Step-th input of a row, from the First on.
  template <int Row, int First, int Step, typename Body>
  FASTCONV_INLINE void for_each_product(const Body& body) {
    const SquareAxis& columns = square_.columns;
    const T* address = static_cast<const T*>(square_.input) + channel_ +
                       Row * square_.rows.input_step + First * columns.input_step;
    FASTCONV_UNROLL
    for (int input = First; input < kInputColumns; input += Step) {
      if (has_input(columns, input, kInputColumns)) {
        const Vector<T> value = load(address);
        FASTCONV_UNROLL
        for (int index = 0; index < Rows * Columns; ++index) {
          const int row = index / Columns;
          const int tap = tap_between(Way, input, index % Columns);
          if (is_tap(tap_between(Way, Row, row)) && is_tap(tap))
            body(outputs_[index], row, tap, value);
        }
      }
      address = opaque(address + Step * columns.input_step);
    }
  }

  template <typename Body>
  FASTCONV_INLINE void for_each_output(const Body& body) {
    FASTCONV_UNROLL
    for (int row = 0; row < Rows; ++row) {
      if (!has_output(square_.rows, row, Rows)) continue;
      T* address = static_cast<T*>(square_.output) + channel_ + row * square_.rows.output_step;
      FASTCONV_UNROLL
      for (int column = 0; column < Columns; ++column) {
        if (has_output(square_.columns, column, Columns)) {
          body(outputs_[row * Columns + column], address);
        }
        address = opaque(address + square_.columns.output_step);
      }
    }
  }

  // Each vector fetches its share of what the next patch will be the first to touch.
  static FASTCONV_INLINE void fetch_next(const Square& square, Index channel) {
    const auto fetch = [&](const T* row, int pixels) __attribute__((always_inline)) {
      const T* const share = row + (square.channels + channel) * pixels;
      FASTCONV_UNROLL
      for (int done = 0; done < pixels * kVectorBytes; done += kCacheLineBytes) {
        __builtin_prefetch(share + done / sizeof(T));
      }
    };
    constexpr int kNewRows = inputs_passed(Way, Rows);
    constexpr int kNewColumns = inputs_passed(Way, Columns);
    const T* const input =
        static_cast<const T*>(square.input) + (kInputColumns - kNewColumns) * square.channels;
    FASTCONV_UNROLL
    for (int row = kInputRows - kNewRows; row < kInputRows; ++row)
      fetch(input + row * square.rows.input_step, kNewColumns);
    FASTCONV_UNROLL
    for (int row = 0; row < Rows; ++row)
      fetch(static_cast<const T*>(square.output) + row * square.rows.output_step, Columns);
  }

  const Square& square_;
  Index channel_;
  Vector<T> outputs_[Rows * Columns] = {};  // Their sums, or their gradients.
};

template <typename T, bool Gradient, Pace Way>
void run_patches(const Square& part, Index count) {
  if (part.rows.outputs == kPatchRows && part.columns.outputs == kPatchColumns &&
      is_inner(part.rows) && is_inner(part.columns)) {
    return Patch<T, Gradient, Way, kPatchRows, kPatchColumns, true>::run(part, count);
  }
  with_constant<1, kPatchRows>(part.rows.outputs, [&]<int Rows>() {
    with_size<kPatchSizes, kPatchColumns>(part.columns.outputs, [&]<int Columns>() {
      if constexpr (Way != Pace::kDoubling || (Rows % 2 == 0 && Columns % 2 == 0)) {
        Patch<T, Gradient, Way, Rows, Columns, false>::run(part, count);
      }
    });
  });
}

template <typename T, bool Gradient, Pace Way>
void along_rows(const Square& square) {
  const SquareAxis& rows = square.rows;
  const SquareAxis& columns = square.columns;
  Square part = square;
  for (Index row = 0; row < rows.outputs; row += kPatchRows) {
    part.rows = part_of(rows, row, smaller(kPatchRows, rows.outputs - row));
    part.input = static_cast<const T*>(square.input) + inputs_passed(Way, row) * rows.input_step;
    part.output = static_cast<T*>(square.output) + row * rows.output_step;
    for (Index column = 0; column < columns.outputs;) {
      const Index left = columns.outputs - column;
      const Index width = left == 5 || left == 6 ? 4 : smaller(kPatchColumns, left);
      // The patches between the first and the last are alike.
      const Index count = column > 0 && left > kPatchColumns ? (left - 1) / width : 1;
      part.columns = part_of(columns, column, width);
      run_patches<T, Gradient, Way>(part, count);
      move_across<T>(part, count * width, Way);
      column += count * width;
    }
  }
}

template <typename T, bool Gradient>
void run_square(const Square& square) {
  assert(kIsTuned<T> && square.channels % kLanes<T> == 0);
  assert(square.pace != Pace::kDoubling ||
         (square.rows.outputs % 2 == 0 && square.columns.outputs % 2 == 0));
  if constexpr (kIsTuned<T>) {
    with_constant<0, Gradient ? 1 : 2>(static_cast<int>(square.pace), [&]<int Way>() {
      along_rows<T, Gradient, Pace{Way}>(square);
    });
  }
}

}  // namespace
}  // namespace fastconv
