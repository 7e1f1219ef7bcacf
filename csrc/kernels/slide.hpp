// Sliding filters, for sums with too few channels to fill a GEMM tile. Depthwise layers put
// channels in the lanes and slide along the width; planes put the width there and slide down.
#pragma once

#include "kernels/vector.hpp"

namespace fastconv {
namespace {

// The vector that starts at `column`, or the last one within `width` if that would stick out.
// Its lanes [first, end) are those that exist and that no earlier vector has covered.
template <typename T>
struct LaneSpan {
  Index column;
  Index first;
  Index end;

  FASTCONV_INLINE LaneSpan(Index wanted, Index width)
      : column(width < kLanes<T> ? 0 : smaller(wanted, width - kLanes<T>)),
        first(wanted - column),
        end(smaller(width, kLanes<T>)) {}

  FASTCONV_INLINE Vector<T> select(Vector<T> inside, Vector<T> outside) const {
    if (first == 0 && end == kLanes<T>) return inside;
    return lanes_between<T>(first, end) ? inside : outside;
  }
};

// Calls body.operator()<Taps>(run) for each run. Integers take their taps one at a time.
template <typename T, typename Body>
FASTCONV_INLINE void for_each_run(const Slide& slide, const Body& body) {
  for (const TapRun *run = slide.runs, *end = run + slide.run_count; run != end; ++run) {
    if constexpr (kIsFloating<T>) {
      with_constant<1, kLongestTapRun>(run->length, [&]<int Taps>() __attribute__((always_inline)) {
        body.template operator()<Taps>(*run);
      });
    } else {
      for (Index tap = 0; tap < run->length; ++tap) {
        body.template operator()<1>(
            {run->input + tap * slide.input_step, run->weight + tap * slide.weight_step, 1});
      }
    }
  }
}

template <typename T, bool Shared>
FASTCONV_INLINE Vector<T> load_weight(const T* weight) {
  return Shared ? broadcast(*weight) : load(weight);
}

// Positions + Taps - 1 loads feed Positions * Taps multiplications.
template <typename T, bool Shared, int Positions, int Taps>
FASTCONV_INLINE void add_tap_run(Vector<T> (&sums)[Positions], const T* input, Index input_step,
                                 const T* weight, Index weight_step) {
  Vector<T> weights[Taps];
  FASTCONV_UNROLL
  for (int tap = 0; tap < Taps; ++tap, weight = opaque(weight + weight_step)) {
    weights[tap] = load_weight<T, Shared>(weight);
  }
  FASTCONV_UNROLL
  for (int index = 0; index < Positions + Taps - 1; ++index, input = opaque(input + input_step)) {
    const Vector<T> value = load(input);
    FASTCONV_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      const int position = index - tap;
      if (position >= 0 && position < Positions) {
        sums[position] = add_product(sums[position], value, weights[tap]);
      }
    }
  }
}

template <typename T, bool Shared, int Positions>
FASTCONV_INLINE void finish_positions(const Slide& slide, const LaneSpan<T>& span, T* output,
                                      Vector<T> (&sums)[Positions]) {
  const Epilogue epilogue = slide.epilogue;
  const Index step = slide.output_step;
  if (epilogue.accumulate) {
    FASTCONV_UNROLL
    for (int position = 0; position < Positions; ++position) {
      const Vector<T> held = load(output + position * step);
      sums[position] = span.select(held + sums[position], held);
    }
  } else if (epilogue.bias != nullptr) {
    const Vector<T> bias =
        load_weight<T, Shared>(static_cast<const T*>(epilogue.bias) + (Shared ? 0 : span.column));
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) sum += bias;
  }
  if (epilogue.activation != Activation::kNone) {
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) sum = activate(sum, epilogue.activation);
  }
  FASTCONV_UNROLL
  for (int position = 0; position < Positions; ++position, output = opaque(output + step)) {
    store(output, sums[position]);
  }
}

template <typename T, bool Shared, int Positions>
void slide_across(const Slide& slide, const T* input, T* output) {
  for (Index column = 0; column < slide.width; column += kLanes<T>) {
    const LaneSpan<T> span(column, slide.width);
    const T* weights = static_cast<const T*>(slide.weights) + (Shared ? 0 : span.column);
    Vector<T> sums[Positions];
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) sum = Vector<T>{};
    for_each_run<T>(slide, [&]<int Taps>(const TapRun& run) __attribute__((always_inline)) {
      add_tap_run<T, Shared, Positions, Taps>(sums, input + span.column + run.input,
                                              slide.input_step, weights + run.weight,
                                              slide.weight_step);
    });
    finish_positions<T, Shared, Positions>(slide, span, output + span.column, sums);
  }
}

template <typename T, bool Shared>
void slide_lines(const Slide& slide) {
  for (Index line = 0; line < slide.lines; ++line) {
    const T* input = static_cast<const T*>(slide.input) + slide.input_lines[line];
    T* output = static_cast<T*>(slide.output) + slide.output_lines[line];
    for (Index remaining = slide.positions; remaining > 0;) {
      const auto advance = [&]<int Positions>() {
        slide_across<T, Shared, Positions>(slide, input, output);
        input += Positions * slide.input_step;
        output += Positions * slide.output_step;
        remaining -= Positions;
      };
      // Eights hide the FMA latency best; sevens among them leave most lengths no remainder.
      if (remaining % 8 != 0 && remaining >= 7 * (8 - remaining % 8)) {
        advance.template operator()<7>();
      } else if (remaining >= 8) {
        advance.template operator()<8>();
      } else if (remaining >= 4) {
        advance.template operator()<4>();
      } else {
        advance.template operator()<1>();
      }
    }
  }
}

template <typename T>
void slide(const Slide& slide) {
  slide.lanes_share_weights ? slide_lines<T, true>(slide) : slide_lines<T, false>(slide);
}

// The sums of input times output gradient along one line, for each tap of a run.
template <typename T, int Taps>
class TapSums {
 public:
  FASTCONV_INLINE TapSums(const Slide& slide, const T* input, const T* gradient)
      : input_(input), gradient_(gradient) {
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums_) sum = Vector<T>{};
    Index remaining = slide.positions;
    for (; remaining >= 4; remaining -= 4) advance<4>(slide.input_step, slide.output_step);
    for (; remaining > 0; --remaining) advance<1>(slide.input_step, slide.output_step);
  }

  FASTCONV_INLINE Vector<T> total(int tap) const {
    Vector<T> sum = sums_[tap];
    FASTCONV_UNROLL
    for (int chain = 1; chain < kChains; ++chain) sum += sums_[chain * Taps + tap];
    return sum;
  }

 private:
  // Short runs split each sum, to keep about eight multiplications in flight.
  static constexpr int kChains = Taps <= 2 ? 4 : (Taps <= 5 ? 2 : 1);

  template <int Positions>
  FASTCONV_INLINE void advance(Index input_step, Index gradient_step) {
    Vector<T> gradients[Positions];
    FASTCONV_UNROLL
    for (int position = 0; position < Positions; ++position, gradient_ += gradient_step) {
      gradients[position] = load(gradient_);
    }
    const T* input = input_;
    FASTCONV_UNROLL
    for (int index = 0; index < Positions + Taps - 1; ++index, input = opaque(input + input_step)) {
      const Vector<T> value = load(input);
      FASTCONV_UNROLL
      for (int tap = 0; tap < Taps; ++tap) {
        const int position = index - tap;
        if (position >= 0 && position < Positions) {
          Vector<T>& sum = sums_[position % kChains * Taps + tap];
          sum = add_product(sum, value, gradients[position]);
        }
      }
    }
    input_ += Positions * input_step;
  }

  const T* input_;
  const T* gradient_;
  Vector<T> sums_[kChains * Taps];
};

template <typename T, int Taps>
FASTCONV_INLINE TapSums<T, Taps> sum_line(const Slide& slide, const TapRun& run, Index line,
                                          Index column) {
  return {slide, static_cast<const T*>(slide.input) + slide.input_lines[line] + run.input + column,
          static_cast<const T*>(slide.output) + slide.output_lines[line] + column};
}

template <typename T, int Taps>
void add_shared_gradient(const Slide& slide, const TapRun& run) {
  Vector<T> totals[Taps] = {};
  for (Index line = 0; line < slide.lines; ++line) {
    for (Index column = 0; column < slide.width; column += kLanes<T>) {
      const LaneSpan<T> span(column, slide.width);
      const auto sums = sum_line<T, Taps>(slide, run, line, span.column);
      FASTCONV_UNROLL
      for (int tap = 0; tap < Taps; ++tap) totals[tap] += span.select(sums.total(tap), Vector<T>{});
    }
  }
  FASTCONV_UNROLL
  for (int tap = 0; tap < Taps; ++tap) {
    static_cast<T*>(slide.weights)[run.weight + tap * slide.weight_step] +=
        sum_of_lanes<T>(totals[tap]);
  }
}

template <typename T, int Taps>
void add_lane_gradient(const Slide& slide, const TapRun& run, Index line) {
  for (Index column = 0; column < slide.width; column += kLanes<T>) {
    const LaneSpan<T> span(column, slide.width);
    const auto sums = sum_line<T, Taps>(slide, run, line, span.column);
    T* weight = static_cast<T*>(slide.weights) + run.weight + span.column;
    FASTCONV_UNROLL
    for (int tap = 0; tap < Taps; ++tap, weight += slide.weight_step) {
      store(weight, load(weight) + span.select(sums.total(tap), Vector<T>{}));
    }
  }
}

template <typename T>
void slide_gradient(const Slide& slide) {
  // Lanes with their own weights go line by line, so that all runs find the line in cache.
  for (Index line = 0; line < (slide.lanes_share_weights ? 1 : slide.lines); ++line) {
    for_each_run<T>(slide, [&]<int Taps>(const TapRun& run) {
      slide.lanes_share_weights ? add_shared_gradient<T, Taps>(slide, run)
                                : add_lane_gradient<T, Taps>(slide, run, line);
    });
  }
}

}  // namespace
}  // namespace fastconv
