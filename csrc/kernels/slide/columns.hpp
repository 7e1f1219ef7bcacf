// Sliding filters, for sums with too few channels to fill a GEMM tile: each loaded input serves
// several taps and several outputs along one axis, while the lanes lie along another.
#pragma once

#include "kernels/epilogue.hpp"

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

// Reads vectors a step apart, or scalars that all lanes share. Four at a time are addressed from
// one base, since these loops are bound by the number of instructions.
template <typename T, bool Scalars>
class Reader {
 public:
  FASTCONV_INLINE Reader(const void* start, Index step, Index column)
      : start_(static_cast<const T*>(start) + (Scalars ? 0 : column)),
        step_(opaque(step * Index{sizeof(T)})),
        three_steps_(opaque(3 * step_)) {}

  FASTCONV_INLINE void seek(Index offset) {
    base_ = reinterpret_cast<const char*>(start_ + offset);
  }

  // The index is a constant that counts up from 0 after each seek.
  FASTCONV_INLINE Vector<T> read(int index) {
    if (index > 0 && index % 4 == 0) base_ = opaque(base_ + 4 * step_);
    const char* address = base_ + (index % 4 == 3 ? three_steps_ : index % 4 * opaque(step_));
    const auto* value = reinterpret_cast<const T*>(address);
    return Scalars ? broadcast(*value) : load(value);
  }

 private:
  const T* start_;
  const char* base_ = nullptr;
  Index step_;
  Index three_steps_;
};

FASTCONV_INLINE void assert_well_formed([[maybe_unused]] const Slide& slide) {
  assert(slide.positions > 0 && slide.width > 0);
  for (Index run = 0; run < slide.run_count; ++run) {
    assert(slide.runs[run].length >= 1 && slide.runs[run].length <= kLongestTapRun);
  }
}

// Calls body.operator()<Taps>(run) for each run. Integers take their taps one at a time, and so
// does a kernel whose longest run is 1.
template <typename T, int Longest = kLongestTapRun, typename Body>
FASTCONV_INLINE void for_each_run(const Slide& slide, const Body& body) {
  for (const TapRun *run = slide.runs, *end = run + slide.run_count; run != end;) {
    if constexpr (kIsFloating<T> && Longest > 1) {
      with_constant<1, Longest>(run->length, [&]<int Taps>() __attribute__((always_inline)) {
        do {
          body.template operator()<Taps>(*run);
        } while (++run != end && run->length == Taps);
      });
    } else {
      for (Index tap = 0; tap < run->length; ++tap) {
        body.template operator()<1>(
            {run->input + tap * slide.input_step, run->weight + tap * slide.weight_step, 1});
      }
      ++run;
    }
  }
}

// Calls body(position, tap, input) for each pair, with one load for all that share an input.
template <int Positions, int Taps, typename Inputs, typename Body>
FASTCONV_INLINE void for_each_product(Inputs& inputs, const Body& body) {
  FASTCONV_UNROLL
  for (int index = 0; index < Positions + Taps - 1; ++index) {
    const auto value = inputs.read(index);
    FASTCONV_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
      if (index - tap >= 0 && index - tap < Positions) body(index - tap, tap, value);
    }
  }
}

template <typename T, int Positions>
FASTCONV_INLINE void finish_positions(const Slide& slide, const LaneSpan<T>& span, T* output,
                                      Vector<T> (&sums)[Positions]) {
  const Index step = slide.output_step;
  const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
    T* address = output;
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) {
      body(sum, address);
      address = opaque(address + step);
    }
  };
  if (slide.epilogue.accumulate) {
    // Lanes that an earlier vector has covered must not be added again. Adding -0 changes nothing.
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) sum = span.select(sum, -Vector<T>{});
  }
  finish<T>(slide.epilogue, for_each_sum, [](const T* bias) { return broadcast(*bias); });
  // Each of the next tile's stores would wait for its cache line, which costs 15% at 3x3. The rows
  // of a plane may all share a cache set, so a line further along the row is fetched.
  constexpr Index kAside = 3 * kCacheLineBytes / sizeof(T);
  for_each_sum([&](Vector<T>&, T* address) { __builtin_prefetch(address + 8 * step + kAside, 1); });
}

template <typename T, int Positions>
void slide_across(const Slide& slide, const T* input, T* output) {
  for (Index column = 0; column < slide.width; column += kLanes<T>) {
    const LaneSpan<T> span(column, slide.width);
    Reader<T, false> inputs(input, slide.input_step, span.column);
    Reader<T, true> all_weights(slide.weights, slide.weight_step, span.column);
    Vector<T> sums[Positions];
    FASTCONV_UNROLL
    for (Vector<T>& sum : sums) sum = Vector<T>{};
    for_each_run<T>(slide, [&]<int Taps>(const TapRun& run) __attribute__((always_inline)) {
      Vector<T> weights[Taps];
      all_weights.seek(run.weight);
      FASTCONV_UNROLL
      for (int tap = 0; tap < Taps; ++tap) weights[tap] = all_weights.read(tap);
      inputs.seek(run.input);
      for_each_product<Positions, Taps>(inputs, [&](int position, int tap, Vector<T> value) {
        sums[position] = add_product(sums[position], value, weights[tap]);
      });
    });
    finish_positions<T, Positions>(slide, span, output + span.column, sums);
  }
}

template <typename T>
void slide(const Slide& slide) {
  assert_well_formed(slide);
  for (Index line = 0; line < slide.lines; ++line) {
    const T* input = static_cast<const T*>(slide.input) + slide.input_lines[line];
    T* output = static_cast<T*>(slide.output) + slide.output_lines[line];
    Index remaining = slide.positions;
    while (remaining > 0) {
      const auto advance = [&]<int Positions>() {
        slide_across<T, Positions>(slide, input, output);
        input += Positions * slide.input_step;
        output += Positions * slide.output_step;
        remaining -= Positions;
      };
      // Tiles of eight positions hide the latency best. Some tiles of seven among them let most
      // lengths come out with no remainder.
      if (remaining % 8 != 0 && remaining >= 7 * (8 - remaining % 8)) {
        advance.template operator()<7>();
      } else if (remaining >= 8) {
        advance.template operator()<8>();
      } else if (remaining >= 3) {
        advance.template operator()<3>();
      } else {
        advance.template operator()<1>();
      }
    }
  }
}

}  // namespace
}  // namespace fastconv
