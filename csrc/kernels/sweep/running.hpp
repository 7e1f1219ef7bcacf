// SciPy's box: one sum runs along each line, and carries its rounding to the end. Each step waits
// for the one before it, so the lanes hold different lines.
#pragma once

#include "kernels/sweep/lines.hpp"

namespace fastconv {
namespace {

// Inputs this far apart in size cost the small ones half of their digits.
constexpr double kSpoilingRatio = 0x1p26;

// One running sum, or a vector of them. Compilers keep a vector of one lane in an integer register,
// so a single sum has an idle lane beside it.
template <int Lanes>
using Running = Vector<double, Lanes == 1 ? 2 : Lanes>;

template <int Lanes>
FASTCONV_INLINE Running<Lanes> load_running(const double* address) {
  if constexpr (Lanes == 1) {
    return Running<1>{*address, 0};
  } else {
    return load(address);
  }
}

template <int Lanes>
FASTCONV_INLINE void store_running(double* address, Running<Lanes> value) {
  if constexpr (Lanes == 1) {
    *address = value[0];
  } else {
    store(address, value);
  }
}

// Calls body.operator()<Lanes, Vectors>(column) to cover a width of one element or whole vectors.
template <int Vectors, typename Body>
FASTCONV_INLINE void for_each_running_group(Index width, const Body& body) {
  assert(width == 1 || width % kLanes<double> == 0);
  if (width == 1) return body.template operator()<1, 1>(0);
  for_each_group<double, Vectors>(width,
                                  [&]<int Count>(Index column) __attribute__((always_inline)) {
                                    body.template operator()<kLanes<double>, Count>(column);
                                  });
}

// The state of one vector of running sums, in registers.
template <int Lanes, bool MaySpoil>
class Runner {
 public:
  using V = Running<Lanes>;

  FASTCONV_INLINE void fetch(const double* state, Index stride) {
    FASTCONV_UNROLL
    for (int row = 0; row < kRows; ++row) rows_[row] = load_running<Lanes>(state + row * stride);
  }
  FASTCONV_INLINE void put_back(double* state, Index stride) const {
    FASTCONV_UNROLL
    for (int row = 0; row < kRows; ++row) store_running<Lanes>(state + row * stride, rows_[row]);
  }

  // Returns the mean of the window, and moves it on by one.
  FASTCONV_INLINE V advance(V entering, V leaving, double size, bool keeps_flat) {
    V mean;
    if constexpr (MaySpoil) {
      watch(entering);
      mean = rows_[kSum] / size;
      if (keeps_flat) {
        mean = rows_[kRepeats] >= size ? rows_[kLatest] : mean;
        rows_[kRepeats] = (entering == rows_[kLatest] ? rows_[kRepeats] : V{}) + 1;
      }
      rows_[kLatest] = entering;
    } else {
      mean = rows_[kSum] / size;
    }
    rows_[kSum] += entering - leaving;
    return mean;
  }

  FASTCONV_INLINE bool is_spoiled() const { return any_lane(rows_[kSum] * 0 != 0); }

 private:
  static constexpr int kRows = MaySpoil ? kRunningRows : 1;
  using Mask = decltype(V{} < V{});

  static FASTCONV_INLINE V size_of(V value) {
    return same_bits<V>(same_bits<Mask>(value) & __LONG_LONG_MAX__);
  }

  // A single input is tiny wherever a signal crosses zero, so neighbours are judged together.
  FASTCONV_INLINE void watch(V entering) {
    const V pair = size_of(entering) + size_of(rows_[kLatest]);
    rows_[kPeak] = pair > rows_[kPeak] ? pair : rows_[kPeak];
    // All bits set make a NaN, which no comparison prefers.
    const V nonzero = same_bits<V>(same_bits<Mask>(pair) | (pair == 0));
    rows_[kFloor] = nonzero < rows_[kFloor] ? nonzero : rows_[kFloor];
    rows_[kSum] = same_bits<V>(same_bits<Mask>(rows_[kSum]) |
                               (rows_[kFloor] * kSpoilingRatio < rows_[kPeak]));
  }

  V rows_[kRows];
};

// At the start nothing leaves the window, and there are no results.
template <bool MaySpoil, bool Starts>
bool run_sums(const RunningSums sums) {
  bool spoiled = false;
  const auto group = [&]<int Lanes, int Vectors>(Index column) __attribute__((always_inline)) {
    using V = Running<Lanes>;
    Runner<Lanes, MaySpoil> runners[Vectors];
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      runners[vector].fetch(sums.state + column + vector * Lanes, sums.stride);
    }
    const Index gap = Starts ? 0 : sums.gap * sums.stride;
    double* row = sums.inputs + column;
    for (Index position = 0; position < sums.count; ++position, row += sums.stride) {
      FASTCONV_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        double* const place = row + vector * Lanes;
        const V mean = runners[vector].advance(load_running<Lanes>(place + gap),
                                               Starts ? V{} : load_running<Lanes>(place), sums.size,
                                               sums.keeps_flat);
        if constexpr (!Starts) store_running<Lanes>(place, mean);
      }
    }
    FASTCONV_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) {
      runners[vector].put_back(sums.state + column + vector * Lanes, sums.stride);
      spoiled |= runners[vector].is_spoiled();
    }
  };
  for_each_running_group<MaySpoil ? 2 : 4>(sums.width, group);
  return spoiled;
}

inline void start_running(const RunningSums& sums) {
  (sums.may_spoil ? run_sums<true, true> : run_sums<false, true>)(sums);
}

inline bool running_means(const RunningSums& sums) {
  return (sums.may_spoil ? run_sums<true, false> : run_sums<false, false>)(sums);
}

// Cut into blocks of `gap` rows, every window is a suffix of one block, the shared inputs and a
// prefix of the next block. So nothing is subtracted. The suffixes are written over the inputs.
inline void mend_means(const RunningSums& given, double* results) {
  const RunningSums sums = given;
  const auto group = [&]<int Lanes, int>(Index column) __attribute__((always_inline)) {
    using V = Running<Lanes>;
    const auto row = [&](Index index) { return sums.inputs + index * sums.stride + column; };
    for (Index first = 0; first < sums.count; first += sums.gap) {
      V suffix = load_running<Lanes>(sums.state + column);
      for (Index index = first + sums.gap - 1; index >= first; --index) {
        suffix += load_running<Lanes>(row(index));
        store_running<Lanes>(row(index), suffix);
      }
      V prefix{};
      for (Index index = first; index < smaller(first + sums.gap, sums.count); ++index) {
        double* const place = results + index * sums.stride + column;
        const V result = load_running<Lanes>(place);
        const V mean = (load_running<Lanes>(row(index)) + prefix) / sums.size;
        store_running<Lanes>(place, result * 0 == 0 ? result : mean);
        prefix += load_running<Lanes>(row(index + sums.gap));
      }
    }
  };
  for_each_running_group<1>(sums.width, group);
}

}  // namespace
}  // namespace fastconv
