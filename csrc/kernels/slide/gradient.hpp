// The weights' gradient of a sliding filter: the same products, summed over positions.
#pragma once

#include "kernels/slide/columns.hpp"

namespace fastconv {
namespace {

// The sums of input times output gradient in one column of vectors, for each tap of a run.
template <typename T, int Taps>
class TapSums {
 public:
  FASTCONV_INLINE TapSums(const Slide& slide, const TapRun& run, Index column, Index first_line,
                          Index end_line)
      : inputs_(slide.input, slide.input_step, column),
        gradients_(slide.output, slide.output_step, column) {
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums_) sum = Vector<T>{};
    for (Index line = first_line; line < end_line; ++line) {
      input_ = slide.input_lines[line] + run.input;
      gradient_ = slide.output_lines[line];
      Index remaining = slide.positions;
      if constexpr (Taps == 3) {
        for (; remaining >= 6; remaining -= 6) advance<6>(slide);
      }
      for (; remaining >= 4; remaining -= 4) advance<4>(slide);

      for (; remaining > 0; --remaining) advance<1>(slide);
    }
  }

  FASTCONV_INLINE Vector<T> total(int tap) const {
    Vector<T> sum = sums_[tap];
    FASTCONV_UNROLL
    for (int chain = 1; chain < kChains; ++chain) sum += sums_[chain * Taps + tap];
    return sum;
  }

 private:
  // Short runs split each sum, to keep about eight multiplications in flight.
  static constexpr int kChains = Taps <= 2 ? 4 : (Taps == 3 ? 3 : (Taps <= 5 ? 2 : 1));

  template <int Positions>
  FASTCONV_INLINE void advance(const Slide& slide) {
    Vector<T> gradients[Positions];
    gradients_.seek(gradient_);
    FASTCONV_UNROLL
    for (int position = 0; position < Positions; ++position) {
      gradients[position] = gradients_.read(position);
    }
    inputs_.seek(input_);
    for_each_product<Positions, Taps>(inputs_, [&](int position, int tap, Vector<T> value) {
      Vector<T>& sum = sums_[position % kChains * Taps + tap];
      sum = add_product(sum, value, gradients[position]);
    });
    input_ += Positions * slide.input_step;
    gradient_ += Positions * slide.output_step;
  }

  Reader<T, false> inputs_;
  Reader<T, false> gradients_;
  Index input_ = 0;
  Index gradient_ = 0;
  Vector<T> sums_[kChains * Taps];
};

template <typename T, int Taps>
void add_run_gradient(const Slide& arguments, const TapRun& run, Index first_line, Index end_line) {
  const Slide slide = arguments;
  T* const weights = static_cast<T*>(slide.weights) + run.weight;
  Vector<T> totals[Taps] = {};
  for (Index column = 0; column < slide.width; column += kLanes<T>) {
    const LaneSpan<T> span(column, slide.width);
    const TapSums<T, Taps> sums(slide, run, span.column, first_line, end_line);
    FASTCONV_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      totals[tap] += span.select(sums.total(tap), Vector<T>{});
    }
  }
  FASTCONV_UNROLL
  for (int tap = 0; tap < Taps; ++tap)
    weights[tap * slide.weight_step] += sum_of_lanes<T>(totals[tap]);
}

template <typename T>
void slide_gradient(const Slide& slide) {
  assert_well_formed(slide);
  const Index together =
      slide.positions < kPositionsTogether ? kPositionsTogether / slide.positions : 1;
  for (Index line = 0; line < slide.lines; line += together) {
    for_each_run<T>(slide, [&]<int Taps>(const TapRun& run) {
      add_run_gradient<T, Taps>(slide, run, line, smaller(line + together, slide.lines));
    });
  }
}

}  // namespace
}  // namespace fastconv
