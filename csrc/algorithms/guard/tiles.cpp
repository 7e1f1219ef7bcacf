#include "algorithms/guard/tiles.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "algorithms/guard/floats.hpp"
#include "algorithms/layout.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// The channels that are read at a time, and the elements that are converted at a time. Both only
// bound the scratch memory.
constexpr Index kMostChannels = 1024;
constexpr Index kConvertedElements = 8 * kMostChannels;

// Gives each pixel of the destination the largest magnitude among the source's channels.
void take_peaks(const KernelTable& table, const Tensor& destination, const Tensor& source) {
  Scratch scratch;
  const bool channels_adjoin = source.size[kChannel] > 1 && source.stride[kChannel] == 1;
  if (source.type != destination.type || !(channels_adjoin || source.contiguous_along(kWidth))) {
    const BlockGrid parts(source.size, block_of(source.size, kConvertedElements, kInterleaved));
    for (Index index = 0; index < parts.count(); ++index) {
      const Box box = parts.box(index);
      const Tensor part = part_of(source, box);
      const bool planar = std::abs(source.stride[kWidth]) < std::abs(source.stride[kChannel]);
      Scratch inner;
      const Tensor converted =
          lay_out(destination.type, part.size, planar ? kPlanar : kInterleaved).in(inner);
      copy(table, converted, part);
      take_peaks(table, part_of(destination, box), converted);
    }
    return;
  }
  Peaks peaks{.rows = source.size[kHeight],
              .width = source.size[kWidth],
              .terms = source.size[kChannel],
              .input_step = channels_adjoin ? source.stride[kWidth] : 1,
              .input_row_stride = source.stride[kHeight],
              .output_row_stride = destination.stride[kHeight]};
  if (!channels_adjoin) {
    peaks.term_offsets = evenly_spaced(scratch, peaks.terms, source.stride[kChannel]);
  }
  Extents planes = source.size;
  planes[kHeight] = planes[kWidth] = 1;
  for_each_pixel({}, planes, kOnes, [&](const Pixel& plane) {
    peaks.input = source.address(offset_of(source, plane));
    peaks.output = destination.address(offset_of(destination, plane));
    table.by_type[static_cast<int>(destination.type)].peaks(peaks);
  });
}

// The peaks of a chunk's pixels. A window of one channel first takes the peak of each input pixel.
// Then, axis by axis, each of its elements takes the peak of those that the taps from there read.
Tensor peaks_of_chunk(const Context& context, const Correlation& chunk, Scratch& scratch) {
  const WindowCopy copy(chunk, WindowFormat::kOneChannel);
  const Window window = copy.make(context.table, scratch, Constant::kFill, take_peaks);
  Peaks peaks{.rows = 1, .width = copy.elements(), .input_step = 1};
  peaks.input = peaks.output = window.first_tap.memory;
  for (const Axis axis : {kWidth, kHeight, kDepth}) {
    peaks.terms = chunk.filter.size[axis];
    // The first step also takes the sign off a constant border.
    if (peaks.terms == 1 && axis != kWidth) continue;
    Scratch inner;
    Index* const offsets = inner.array<Index>(peaks.terms);
    for (Index tap = 0; tap < peaks.terms; ++tap) offsets[tap] = window.offset(axis, tap);
    peaks.term_offsets = offsets;
    peaks.width -= *std::max_element(offsets, offsets + peaks.terms);
    context.kernels().peaks(peaks);
  }
  return window.first_tap;
}

template <typename T>
Tensor peaks_of(const Context& context, const Correlation& part, Scratch& scratch) {
  Extents chunk = context.schedule.chunk;
  chunk[kChannel] = kMostChannels;
  const BlockGrid chunks(only(part.filter.size, kReductionAxes), chunk);
  const Tensor peaks = peaks_of_chunk(context, part.reduction_part(chunks.box(0)), scratch);
  for (Index index = 1; index < chunks.count(); ++index) {
    Scratch inner;
    const Tensor others = peaks_of_chunk(context, part.reduction_part(chunks.box(index)), inner);
    for_each_pixel(peaks, [&](const Pixel& pixel) {
      T& peak = elements_of<T>(peaks)[offset_of(peaks, pixel)];
      peak = std::max(peak, elements_of<T>(others)[offset_of(others, pixel)]);
    });
  }
  return peaks;
}

// Whether no peak is `ratio` times another, so that no tile needs a look of its own. Magnitudes
// have the order of their bits, and the compiler makes vector loops of comparisons between
// integers.
template <typename T>
bool is_level(const Tensor& peaks, T ratio) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  Bits lowest = std::numeric_limits<Bits>::max();
  Bits highest = 0;
  Extents rows = peaks.size;
  rows[kWidth] = 1;
  const Index step = peaks.stride[kWidth];
  // Under a stride, what lies between two peaks is the peak of a window between theirs.
  const Index width = (peaks.size[kWidth] - 1) * step + 1;
  for_each_pixel({}, rows, kOnes, [&](const Pixel& first) {
    const T* const row = elements_of<T>(peaks) + offset_of(peaks, first);
    for (Index index = 0; index < width; ++index) {
      lowest = std::min(lowest, std::bit_cast<Bits>(row[index]));
      highest = std::max(highest, std::bit_cast<Bits>(row[index]));
    }
  });
  return std::bit_cast<T>(highest) <= ratio * std::bit_cast<T>(lowest);
}

}  // namespace

Verdicts::Verdicts(const Correlation& part, Scratch& scratch)
    : part_(part), verdicts_(scratch.array<Verdict>(part.pixels())) {
  std::fill_n(verdicts_, part.pixels(), Verdict::kSound);
}

void Verdicts::judge_tiles(const Context& context, double ratio) {
  with_floats(context.type, [&]<typename T>() {
    Scratch scratch;
    judge_tiles(peaks_of<T>(context, part_, scratch), context.schedule.tile, static_cast<T>(ratio));
  });
}

template <typename T>
void Verdicts::judge_tiles(const Tensor& peaks, const Extents& tile, T ratio) {
  const T* const values = elements_of<T>(peaks);
  if (is_level(peaks, ratio)) return;
  for_each_pixel({}, peaks.size, tile, [&](const Pixel& first) {
    const Extents end = end_of_tile(peaks, first, tile);
    T lowest = std::numeric_limits<T>::infinity();
    T highest = 0;
    for_each_pixel(first, end, kOnes, [&](const Pixel& pixel) {
      lowest = std::min(lowest, values[offset_of(peaks, pixel)]);
      highest = std::max(highest, values[offset_of(peaks, pixel)]);
    });
    if (highest <= ratio * lowest) return;
    for_each_pixel(first, end, kOnes, [&](const Pixel& pixel) {
      const T peak = values[offset_of(peaks, pixel)];
      if (highest > ratio * peak) set(pixel, peak == 0 ? Verdict::kEmpty : Verdict::kDoubtful);
    });
  });
}

}  // namespace fastconv
