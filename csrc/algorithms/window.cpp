#include "algorithms/window.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "algorithms/layout.hpp"
#include "algorithms/schedule.hpp"

namespace fastconv {
namespace {

// For runs shorter than this, zeroing the whole window is faster than filling each border
// separately.
constexpr Index kSmallRun = 4096;

struct AxisRuns {
  Index runs;
  Index length;
  Index input_step;
  // Distances within a run.
  Index per_tap;
  Index per_output;
};

// A window can hold an axis in three ways: all inputs in one run, one run for each phase of the
// stride, or one run for each tap. The last keeps the copy small however large the stride and
// dilation are.
AxisRuns choose_runs(const Correlation& part, Axis axis, WindowFormat format) {
  const Sampling& sampling = part.sampling[axis];
  const Index outputs = part.output.size[axis];
  const Index taps = part.filter.size[axis];
  const AxisRuns by_tap{taps, outputs, sampling.stride, 0, 1};
  if (format == WindowFormat::kColumns || taps == 1) return by_tap;

  const Index period = sampling.tap_period();
  const Index shift = sampling.output_period();
  const AxisRuns by_phase{std::min(taps, period), outputs + (taps - 1) / period * shift,
                          sampling.stride, shift, 1};
  const AxisRuns single{1, (outputs - 1) * period + (taps - 1) * shift + 1,
                        sampling.stride / period, shift, period};
  const auto size = [](const AxisRuns& choice) {
    return static_cast<double>(choice.runs) * static_cast<double>(choice.length);
  };
  const AxisRuns& best = size(by_phase) <= size(by_tap) ? by_phase : by_tap;
  const bool needs_unit_step = format == WindowFormat::kPlanar && axis == kWidth;
  return !needs_unit_step && size(single) <= size(best) ? single : best;
}

}  // namespace

bool reads_padding(const Correlation& part) {
  return std::any_of(kSpatialAxes.begin(), kSpatialAxes.end(), [&](Axis axis) {
    const auto [stride, dilation, padding] = part.sampling[axis];
    const Index last =
        (part.output.size[axis] - 1) * stride + (part.filter.size[axis] - 1) * dilation - padding;
    return padding > 0 || last >= part.input.size[axis];
  });
}

Window window_in_place(const Correlation& part) {
  Window window{part.input, kOnes, {}, part.input.stride};
  for (const Axis axis : kSpatialAxes) {
    const auto [stride, dilation, padding] = part.sampling[axis];
    const Index input_stride = part.input.stride[axis];
    window.first_tap.size[axis] = part.output.size[axis];
    window.first_tap.origin -= padding * input_stride;
    window.first_tap.stride[axis] = part.output.size[axis] > 1 ? stride * input_stride : 0;
    window.tap_stride[axis] = part.filter.size[axis] > 1 ? dilation * input_stride : 0;
  }
  return window;
}

WindowCopy::WindowCopy(const Correlation& part, WindowFormat format) : part_(part) {
  const DataType type = accumulator_type(part.input.type);
  std::array<AxisRuns, kAxes> choices{};
  Extents size = part.input.size;
  if (format == WindowFormat::kOneChannel) size[kChannel] = 1;
  window_.runs = kOnes;
  for (const Axis axis : kSpatialAxes) {
    choices[axis] = choose_runs(part, axis, format);
    size[axis] = choices[axis].length;
    steps_[axis] = choices[axis].input_step;
    window_.runs[axis] = choices[axis].runs;
  }

  // In a planar layout the runs lie within each channel's plane. Otherwise they are the outermost
  // axis.
  const Index runs = product(window_.runs, kSpatialAxes);
  const bool interleaved = format == WindowFormat::kInterleaved;
  const Index line = kCacheLineBytes / element_bytes(type);
  Extents room = size;
  // A filter that slides down a plane reads many rows at once, which must not share a cache set.
  if (format == WindowFormat::kPlanar && part.filter.size[kHeight] > 1 && size[kWidth] > 4 * line) {
    room[kWidth] = in_odd_lines(size[kWidth], element_bytes(type));
  }
  const Layout layout = interleaved ? lay_out(type, room, kInterleaved, {.skewed_axes = 2})
                                    : lay_out(type, room, kPlanar,
                                              {.multiple = line, .row_axes = 3, .skewed_axes = 3});
  run_ = layout.tensor;
  run_.size = size;
  elements_ = layout.elements * runs;
  Index run_stride = interleaved ? layout.elements : run_.stride[kChannel];
  if (!interleaved) {
    for (const Axis axis : {kBatch, kGroup, kChannel}) run_.stride[axis] *= runs;
  }

  window_.first_tap = run_;
  window_.tap_stride = run_.stride;
  for (const Axis axis : {kWidth, kHeight, kDepth}) {
    window_.first_tap.size[axis] = part.output.size[axis];
    window_.first_tap.stride[axis] *= choices[axis].per_output;
    window_.tap_stride[axis] *= choices[axis].per_tap;
    window_.run_stride[axis] = run_stride;
    run_stride *= choices[axis].runs;
  }
}

Window WindowCopy::make(const KernelTable& table, Scratch& scratch, Constant constant,
                        Transfer transfer) const {
  const Index bytes = elements_ * element_bytes(run_.type);
  Window window = window_;
  window.first_tap.memory = scratch.bytes(bytes);
  if (constant == Constant::kFill && run_.elements() <= kSmallRun && reads_padding(part_) &&
      part_.border.is_zero()) {
    std::memset(window.first_tap.memory, 0, bytes);
    constant = Constant::kSkip;
  }

  for (Index number = 0; number < product(window.runs, kSpatialAxes); ++number) {
    Tensor destination = run_;
    destination.memory = window.first_tap.memory;
    Box inputs;
    Index digits = number;
    for (const Axis axis : {kWidth, kHeight, kDepth}) {
      const Index run = take_digit(digits, window.runs[axis]);
      const Sampling& sampling = part_.sampling[axis];
      inputs[axis] = {run * sampling.dilation - sampling.padding, run_.size[axis], steps_[axis]};
      destination.origin += run * window.run_stride[axis];
    }
    copy_with_border(table, destination, part_, inputs, constant, transfer);
  }
  return window;
}

Window window_of(const Context& context, const Correlation& part, WindowFormat format,
                 bool in_place, Scratch& scratch) {
  return in_place ? window_in_place(part) : WindowCopy(part, format).make(context.table, scratch);
}

void WindowCopy::count(const Context& context, Work& work, bool in_place) const {
  const auto bytes = static_cast<double>(elements_ * element_bytes(run_.type));
  work.add_scratch(bytes);
  work.hot_bytes += bytes;
  // Several runs are taken to fill the gaps between one another's inputs.
  Tensor touched = part_.input;
  for (const Axis axis : kSpatialAxes) {
    const Index runs = window_.runs[axis];
    const Index span =
        (run_.size[axis] - 1) * steps_[axis] + (runs - 1) * part_.sampling[axis].dilation + 1;
    const Range inputs = runs == 1 ? Range{0, run_.size[axis], steps_[axis]}
                                   : Range{0, std::min(span, runs * run_.size[axis])};
    touched.narrow(axis, clip(inputs, touched.size[axis]));
  }
  work.add_traffic(touched);
  if (in_place) return;

  Tensor source = part_.input;
  Tensor destination = run_;
  for (const Axis axis : kSpatialAxes) {
    const Index count = std::min(run_.size[axis], ceil_divide(source.size[axis], steps_[axis]));
    source.narrow(axis, {0, count, steps_[axis]});
    destination.narrow(axis, {0, count});
  }
  Work per_run;
  per_run.add_copy(context, destination, source);
  if (reads_padding(part_)) per_run.calls += 1;
  work.add(per_run, static_cast<double>(product(window_.runs, kSpatialAxes)));
}

}  // namespace fastconv
