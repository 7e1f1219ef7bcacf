#include "algorithms/guard/image_guard.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "algorithms/guard/floats.hpp"
#include "algorithms/guard/pixel_sums.hpp"
#include "algorithms/guard/values.hpp"

namespace fastconv {
namespace {

// Up to this many output channels, a GEMM would leave three quarters of the widest vector empty.
constexpr Index kFewOutputs = 4;

// The ratio that keeps a result within 1e-5 * sum(|w|) times its own peak. Below 1, every pixel is
// doubtful. The numbers come from Winograd's errors on images of steps, under filters of 2x2 to 9x9
// and 5x5x5 with normal, heavy-tailed, one-signed and dominant weights.
double allowed_ratio(const Context& context, const Tensor& filter) {
  const Rounding rounding = context.method().rounding(context.schedule);
  const double risk =
      rounding.factor * concentration_of(context.table, filter, rounding.end_weight);
  return 2 / std::max(risk, 2 / kLargestPeakRatio);
}

bool reads_padding_at(const Correlation& part, const Pixel& pixel) {
  return std::ranges::any_of(kSpatialAxes, [&](Axis axis) {
    return part.taps_inside(axis, pixel[axis]).count < part.filter.size[axis];
  });
}

}  // namespace

ImageGuard::ImageGuard(Team& team, const Context& context, const Correlation& whole,
                       bool distrusts_padding)
    : team_(team),
      context_(context),
      distrusts_padding_(distrusts_padding),
      has_few_outputs_(whole.filter.size[kFilterOutput] <= kFewOutputs) {
  const MethodTraits& traits = context.method().traits;
  if (!traits.is_plain_sum && whole.fewer_channels() >= traits.least_judged_channels) {
    ratio_ = allowed_ratio(context, whole.filter);
    // In a local tile each result is rounded at its own peak, so all are sound or none.
    if (context.schedule.has_local_tiles && *ratio_ >= 1) ratio_.reset();
  }
}

void ImageGuard::mend(const GuardedBlock& block) const {
  if (!ratio_ && !distrusts_padding_ && block.finite) return;
  const Extents& size = block.part.output.size;
  for (Index group = 0; group < size[kGroup]; ++group) {
    Correlation part = block.part;
    part.narrow_output(kGroup, {group, 1});
    mend_group({part,
                with_bias_moved(block.epilogue, context_.bytes(group * block.bias_group_stride)), 0,
                block.finite});
  }
}

void ImageGuard::mend_group(const GuardedBlock& block) const {
  Scratch scratch;
  Verdicts verdicts(block.part, scratch);
  if (ratio_) verdicts.judge_tiles(context_, *ratio_);
  with_floats(context_.type, [&]<typename T>() {
    if (!block.finite || distrusts_padding_) find_spoiled<T>(block, verdicts);
    if (verdicts.all_sound()) return;
    const Index outputs = block.part.output.size[kChannel];
    for (Index first = 0; first < outputs; first += kMostSummedOutputs) {
      Correlation part = block.part;
      part.narrow_output(kChannel, clip({first, kMostSummedOutputs}, outputs));
      replace<T>({part, with_bias_moved(block.epilogue, context_.bytes(first))}, verdicts);
    }
  });
}

template <typename T>
void ImageGuard::find_spoiled(const GuardedBlock& block, Verdicts& verdicts) const {
  const Tensor& output = block.part.output;
  for_each_pixel(output, [&](const Pixel& pixel) {
    const T* const sums = elements_of<T>(output) + offset_of(output, pixel);
    bool finite = true;
    for (Index channel = 0; channel < output.size[kChannel]; ++channel) {
      finite &= std::isfinite(sums[channel * output.stride[kChannel]]);
    }
    if (finite || (block.finite && !reads_padding_at(block.part, pixel))) return;
    const bool is_sound = verdicts.at(pixel) == Verdict::kSound;
    verdicts.set(pixel, is_sound ? Verdict::kSpoiled : Verdict::kDoubtful);
  });
}

template <typename T>
void ImageGuard::replace(const GuardedBlock& block, const Verdicts& verdicts) const {
  const Tensor& output = block.part.output;
  const Index channels = output.size[kChannel];
  const T* const bias = static_cast<const T*>(block.epilogue.bias);
  Scratch scratch;
  Pixel* const waiting = scratch.array<Pixel>(kMostSummedPixels);
  double* const sums = scratch.array<double>(kMostSummedPixels * channels);
  T* const results = scratch.array<T>(channels);
  T* const empty_results = scratch.array<T>(channels);

  // Null stands for sums of zero.
  const auto finish = [&](T* row, const double* row_sums) {
    for (Index channel = 0; channel < channels; ++channel) {
      row[channel] = row_sums == nullptr ? 0 : static_cast<T>(row_sums[channel]);
      if (bias != nullptr) row[channel] += bias[channel];
    }
    context_.kernels().activate(row, channels, block.epilogue.activation);
  };
  const auto store = [&](const Pixel& pixel, const T* row) {
    T* const destination = elements_of<T>(output) + offset_of(output, pixel);
    const Index step = output.stride[kChannel];
    const bool keeps_finite = verdicts.at(pixel) == Verdict::kSpoiled;
    if (!keeps_finite && step == 1)
      return static_cast<void>(std::copy_n(row, channels, destination));
    for (Index channel = 0; channel < channels; ++channel) {
      T& result = destination[channel * step];
      if (!(keeps_finite && std::isfinite(result))) result = row[channel];
    }
  };
  Index count = 0;
  const auto sum_waiting = [&] {
    sum_pixels(team_, context_, {block.part, {waiting, waiting + count}, has_few_outputs_, sums});
    for (Index index = 0; index < count; ++index) {
      finish(results, sums + index * channels);
      store(waiting[index], results);
    }
    count = 0;
  };

  finish(empty_results, nullptr);
  for_each_pixel(output, [&](const Pixel& pixel) {
    const Verdict verdict = verdicts.at(pixel);
    if (verdict == Verdict::kSound) return;
    if (verdict == Verdict::kEmpty) return store(pixel, empty_results);
    waiting[count++] = pixel;
    if (count == kMostSummedPixels) sum_waiting();
  });
  if (count > 0) sum_waiting();
}

}  // namespace fastconv
