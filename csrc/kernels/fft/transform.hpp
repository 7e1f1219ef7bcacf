// Transforms of a whole plane, and the products of spectra between them.
#pragma once

#include "kernels/fft/square.hpp"

namespace fastconv {
namespace {

// The points [first, first + count) of a plane.
template <typename T>
struct Stretch {
  T* plane;
  Index first;
  Index count;
};

template <Direction Way, typename T>
void run_stage(const FftShape& shape, const FftStage& stage, const Stretch<T>& stretch) {
  const Index imaginary = shape.imaginary;
  const Index length = stage.length;
  const Index mask = stage.block_mask;
  const auto* const table = static_cast<const T*>(shape.block_twiddles);
  assert(stretch.first % length == 0 && length >= stage.radix * kLanes<T>);
  T* block = stretch.plane + stretch.first;
  T* const end = block + stretch.count;
  if (stage.radix == 2) {
    assert(mask == 0);
    for (const Index half = length / 2; block < end; block += length) {
      for (T* point = block; point < block + half; point += kLanes<T>) {
        Complex<T> first = Complex<T>::at(point, imaginary);
        Complex<T> second = Complex<T>::at(point + half, imaginary);
        butterfly(first, second);
        first.put(point, imaginary);
        second.put(point + half, imaginary);
      }
    }
    return;
  }
  const Index quarter = length / 4;
  for (Index number = stretch.first >> __builtin_ctzll(length); block < end; block += length) {
    const Twiddles<T> twiddles(table, number++ & mask);
    for (T* point = block; point < block + quarter; point += kLanes<T>) {
      Complex<T> parts[4];
      FASTCONV_UNROLL
      for (int index = 0; index < 4; ++index) {
        parts[index] = Complex<T>::at(point + index * quarter, imaginary);
      }
      butterfly<Way>(parts, twiddles);
      FASTCONV_UNROLL
      for (int index = 0; index < 4; ++index) parts[index].put(point + index * quarter, imaginary);
    }
  }
}

// Runs the forward stages, a step on each square, and the inverse stages; the first or the last may
// be left out. It goes depth first, so that small blocks finish while they are in cache.
template <bool Forward, bool Inverse, typename T, typename Step>
void run_stages(const FftShape& shape, int stage, const Stretch<T>& stretch, const Step& step) {
  // A block of this size and its share of the filter's spectrum together fill an L1 of 32 KiB.
  constexpr Index kCachedBytes = 16 << 10;
  const bool is_cached = 2 * stretch.count * static_cast<Index>(sizeof(T)) <= kCachedBytes;
  const int end = is_cached ? shape.stage_count : stage + 1;
  for (int index = stage; Forward && index < end; ++index) {
    run_stage<Direction::kForward>(shape, shape.stages[index], stretch);
  }
  const Index part = is_cached ? Square<T>::kPoints : stretch.count / shape.stages[stage].radix;
  for (Index first = stretch.first; first < stretch.first + stretch.count; first += part) {
    if (is_cached) {
      step(Square<T>(shape, stretch.plane, first), first);
    } else {
      run_stages<Forward, Inverse>(shape, end, Stretch<T>{stretch.plane, first, part}, step);
    }
  }
  for (int index = end - 1; Inverse && index >= stage; --index) {
    run_stage<Direction::kInverse>(shape, shape.stages[index], stretch);
  }
}

// Fetches the share of the upcoming parts that lies where this square does.
template <typename T>
void fetch_upcoming(const FftFilter& task, Index square) {
  constexpr Index kLine = kCacheLineBytes / sizeof(T);
  constexpr Index kPoints = Square<T>::kPoints;
  if (kPoints < kLine && square % kLine != 0) return;
  const Index length = smaller(task.width, kPoints);
  const Index first = square & (task.width - 1);
  Index row = square >> __builtin_ctzll(task.width);
  for (Index done = 0; done < kPoints; done += length, ++row) {
    const Index y = row & (task.height - 1);
    const Index z = row >> __builtin_ctzll(task.height);
    for (int index = 0; index < task.upcoming_count; ++index) {
      const Upcoming& part = task.upcoming[index];
      if (y >= part.size[1] || z >= part.size[2]) continue;
      const T* start = static_cast<const T*>(part.start) + y * part.stride[1] + z * part.stride[2];
      const Index end = smaller(first + length, part.size[0]);
      for (Index x = first; x < end; x += kLine) __builtin_prefetch(start + x, 0, 2);
    }
  }
}

// Gives each vector of the spectrum the value at_point(value, offset) on the way through.
template <bool Forward, bool Inverse, typename T, typename AtPoint>
void transform(const FftShape& shape, void* plane, const AtPoint& at_point,
               const FftFilter* task = nullptr) {
  using Vectors = Square<T>;
  assert(shape.points >= Vectors::kPoints && shape.imaginary >= shape.points);
  const auto step = [at_point, task](const Vectors& square, Index offset) {
    if (task != nullptr) fetch_upcoming<T>(*task, offset);
    if (Forward) square.template outer_step<Direction::kForward>();
    FASTCONV_UNROLL
    for (int number = 0; number < Vectors::kOuter; ++number) {
      const int first = number * Vectors::kInner;
      typename Vectors::Part part{};
      FASTCONV_UNROLL
      for (int index = 0; index < Vectors::kInner; ++index) {
        if (Forward) part[index] = square.get(first + index);
      }
      if (Forward) square.template inner_step<Direction::kForward>(part, number);
      FASTCONV_UNROLL
      for (int index = 0; index < Vectors::kInner; ++index) {
        part[index] = at_point(part[index], offset + (first + index) * kLanes<T>);
      }
      if (Inverse) square.template inner_step<Direction::kInverse>(part, number);
      FASTCONV_UNROLL
      for (int index = 0; index < Vectors::kInner; ++index) square.put(first + index, part[index]);
    }
    if (Inverse) square.template outer_step<Direction::kInverse>();
  };
  run_stages<Forward, Inverse>(shape, 0, Stretch<T>{static_cast<T*>(plane), 0, shape.points}, step);
}

template <typename T>
void fft_forward(const FftShape& shape, void* plane, double scale) {
  const auto factor = static_cast<T>(scale);
  transform<true, false, T>(shape, plane, [factor](const Complex<T>& value, Index) {
    return Complex<T>{value.real * factor, value.imaginary * factor};
  });
}

// The conjugate of a real filter's spectrum is that of the filter read backwards, which makes the
// product a correlation.
template <typename T>
void fft_filter(const FftShape& shape, const FftFilter& task) {
  const auto* const spectrum = static_cast<const T*>(task.filter);
  const Index imaginary = shape.imaginary;
  const auto product = [=](const Complex<T>& value, Index offset) {
    return value.times_conjugate(Complex<T>::at(spectrum + offset, imaginary));
  };
  transform<true, true, T>(shape, task.plane, product, &task);
}

template <typename T>
void fft_correlate(const FftShape& shape, const FftCorrelation& sums) {
  assert(sums.channels >= 1 && sums.channels <= kLongestChain);
  const Index imaginary = shape.imaginary;
  transform<false, true, T>(shape, sums.result, [=](Complex<T> sum, Index offset) {
    const T* input = static_cast<const T*>(sums.inputs) + offset;
    const T* filter = static_cast<const T*>(sums.filters) + offset;
    for (Index channel = 0; channel < sums.channels; ++channel) {
      sum = sum +
            Complex<T>::at(input + channel * sums.input_step, imaginary)
                .times_conjugate(Complex<T>::at(filter + channel * sums.filter_step, imaginary));
    }
    return sum;
  });
}

}  // namespace
}  // namespace fastconv
