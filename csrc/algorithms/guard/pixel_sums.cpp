#include "algorithms/guard/pixel_sums.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <utility>

#include "algorithms/chunks.hpp"
#include "algorithms/guard/floats.hpp"
#include "algorithms/method.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// The terms of a chunk. For a GEMM its filter then takes half of a small L2, and for dot products
// it takes all of L1.
constexpr Index kGemmTerms = 1024;
constexpr Index kDotTerms = 8192;
// A dot product runs along the width, so it needs taps there for a vector.
constexpr Index kLeastDotTaps = 8;

// Which of a chunk's taps meet the input: the first and their number, along each spatial axis.
using Reach = std::array<Index, 6>;

Reach reach_of(const Correlation& chunk, const Pixel& pixel) {
  Reach reach{};
  for (const Axis axis : kSpatialAxes) {
    const Range taps = chunk.taps_inside(axis, pixel[axis]);
    reach[2 * (axis - kDepth)] = taps.first;
    reach[2 * (axis - kDepth) + 1] = taps.count;
  }
  return reach;
}

// Adds one chunk to the sums of all pixels.
class ChunkSums {
 public:
  ChunkSums(const Context& context, const PixelSums& task, const Correlation& chunk, bool by_dots)
      : context_(context), task_(task), chunk_(chunk), by_dots_(by_dots) {
    const Axis lanes = by_dots ? kWidth : kFilterOutput;
    const Tensor& filter = chunk.filter;
    if (filter.type == context.type && filter.stride[lanes] == 1 &&
        (by_dots || filter.size[lanes] % context.lanes() == 0)) {
      return;
    }
    const Layout layout = by_dots ? lay_out(context.type, filter.size, kPlanar)
                                  : whole_vector_filter(context, filter.size);
    chunk_.filter = layout.in(scratch_);
    copy(context.table, chunk_.filter, filter);
  }

  // Pixels whose taps meet the input alike share one call of a kernel.
  void add() {
    const Index count = std::ssize(task_.pixels);
    Reach* const reaches = scratch_.array<Reach>(count);
    Index* const order = scratch_.array<Index>(count);
    for (Index index = 0; index < count; ++index) {
      reaches[index] = reach_of(chunk_, task_.pixels[index]);
    }
    std::iota(order, order + count, 0);
    std::ranges::sort(order, order + count, {},
                      [&](Index index) { return std::pair(reaches[index], index); });
    for (Index first = 0, end = 0; first < count; first = end) {
      const Reach& reach = reaches[order[first]];
      const bool in_place = reads_in_place(reach);
      // A copy holds a stretch of one row.
      const auto joins = [&](Index place) {
        Pixel next = task_.pixels[order[place - 1]];
        ++next[kWidth];
        return reaches[order[place]] == reach && (in_place || task_.pixels[order[place]] == next);
      };
      for (++end; end < count && joins(end);) ++end;
      add_alike(within(reach), {order + first, order + end}, in_place);
    }
  }

 private:
  // The chunk without the taps that meet a padding of zeros.
  Correlation within(const Reach& reach) const {
    Correlation part = chunk_;
    if (!part.border.is_zero()) return part;
    for (const Axis axis : kSpatialAxes) {
      part.narrow_reduction(axis, {reach[2 * (axis - kDepth)], reach[2 * (axis - kDepth) + 1]});
    }
    return part;
  }

  bool reads_in_place(const Reach& reach) const {
    const Tensor& input = chunk_.input;
    const bool is_inside = reach[1] * reach[3] * reach[5] == chunk_.taps();
    return input.type == context_.type && (is_inside || chunk_.border.is_zero()) &&
           (!by_dots_ || chunk_.sampling[kWidth].dilation * input.stride[kWidth] == 1);
  }

  void add_alike(Correlation part, std::span<const Index> members, bool in_place) const {
    if (part.filter.empty()) return;
    const Index count = std::ssize(members);
    const Index outputs = part.filter.size[kFilterOutput];
    if (!in_place) {
      const Pixel& first = task_.pixels[members.front()];
      for (const Axis axis : kPixelAxes) {
        part.narrow_output(axis, {first[axis], axis == kWidth ? count : 1});
      }
    }
    Scratch scratch;
    const Window window =
        window_of(context_, part, by_dots_ ? WindowFormat::kPlanar : WindowFormat::kInterleaved,
                  in_place, scratch);
    const Tensor& input = window.first_tap;
    Index* const rows = scratch.array<Index>(count);
    for (Index row = 0; row < count; ++row) {
      // The window's origin may lie in the padding, so it joins the offsets and not the pointer.
      rows[row] = input.origin + (in_place ? offset_of(input, task_.pixels[members[row]])
                                           : row * input.stride[kWidth]);
    }
    const Tensor results =
        lay_out(context_.type, {count, 1, outputs, 1, 1, 1}, kPlanar).in(scratch);
    by_dots_ ? sum_by_dots(part.filter, window, rows, results)
             : sum_by_gemm(part.filter, window, rows, results);
    with_floats(context_.type, [&]<typename T>() {
      const T* result = elements_of<T>(results);
      for (const Index member : members) {
        double* const sums = task_.sums + member * outputs;
        for (Index output = 0; output < outputs; ++output) sums[output] += *result++;
      }
    });
  }

  void sum_by_gemm(const Tensor& filter, const Window& window, const Index* rows,
                   const Tensor& results) const {
    Scratch scratch;
    const auto input_offset = [&](Axis axis, Index tap) { return window.offset(axis, tap); };
    context_.kernels().gemm(
        {.rows = results.size[kBatch],
         .columns = results.size[kChannel],
         .segments = product(filter.size, kSpatialAxes),
         .depth = filter.size[kChannel],
         .a = window.first_tap.memory,
         .a_rows = rows,
         .a_segments = offset_table(scratch, {kDepth, kHeight, kWidth}, filter.size, input_offset),
         .a_step = window.tap_stride[kChannel],
         .b = filter.address(),
         .b_segments = offset_table(scratch, {kDepth, kHeight, kWidth}, filter),
         .b_step = filter.stride[kChannel],
         .c = results.memory,
         .c_rows = offset_table(scratch, {kBatch}, results)});
  }

  void sum_by_dots(const Tensor& filter, const Window& window, const Index* rows,
                   const Tensor& results) const {
    Scratch scratch;
    const auto input_offset = [&](Axis axis, Index tap) { return window.offset(axis, tap); };
    Lags lags{.lines = results.size[kBatch],
              .width = 1,
              .columns = 1,
              .segments = product(filter.size, kReductionAxes) / filter.size[kWidth],
              .depth = filter.size[kWidth],
              .input = window.first_tap.memory,
              .input_lines = rows,
              .input_segments =
                  offset_table(scratch, {kChannel, kDepth, kHeight}, filter.size, input_offset),
              .weight_segments = offset_table(scratch, {kChannel, kDepth, kHeight}, filter),
              .output_lines = offset_table(scratch, {kBatch}, results)};
    for (Index output = 0; output < results.size[kChannel]; ++output) {
      lags.weights = filter.address(output * filter.stride[kFilterOutput]);
      lags.output = results.address(output);
      context_.kernels().dot_lags(lags);
    }
  }

  const Context& context_;
  const PixelSums& task_;
  Correlation chunk_;  // Its filter is in the form that the kernel reads.
  bool by_dots_;
  Scratch scratch_;
};

}  // namespace

void sum_pixels(Team& team, const Context& context, const PixelSums& task) {
  const Correlation& part = task.part;
  const Tensor& filter = part.filter;
  // Only where neighbouring taps lie as far apart as neighbouring outputs does a window put them
  // side by side.
  const bool by_dots = task.has_few_outputs && filter.size[kWidth] >= kLeastDotTaps &&
                       part.sampling[kWidth].stride == part.sampling[kWidth].dilation;
  const BlockGrid chunks(only(filter.size, kReductionAxes),
                         by_dots ? chunk_of_products(filter, kDotTerms)
                                 : chunk_of_products(filter, kGemmTerms, kChannelRun));
  std::fill_n(task.sums, std::ssize(task.pixels) * filter.size[kFilterOutput], 0.0);
  for (Index index = 0; index < chunks.count(); ++index) {
    team.checkpoint();
    ChunkSums(context, task, part.reduction_part(chunks.box(index)), by_dots).add();
  }
}

}  // namespace fastconv
