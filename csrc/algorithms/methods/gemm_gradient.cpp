#include "algorithms/methods/gemm_gradient.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "algorithms/chunks.hpp"
#include "algorithms/lookahead.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// The kernel broadcasts the input element by element, so its layout is left as it is, unless
// planes would be too small to fill a cache line.
WindowFormat format_for(const Correlation& part, bool planar) {
  constexpr Index kSmallestPlane = 16;
  return planar && product(part.output.size, kSpatialAxes) >= kSmallestPlane
             ? WindowFormat::kPlanar
             : WindowFormat::kInterleaved;
}

bool is_planar(const Tensor& input) {
  return std::abs(input.stride[kChannel]) > std::abs(input.stride[kWidth]);
}

// Copying the input pays only if its pixels would crowd into a few sets of the cache.
bool is_spread(const Context& context, const Tensor& images) {
  const Index pixel = images.stride[kWidth];
  return images.type == context.type && images.contiguous_along(kChannel) && pixel > 0 &&
         skewed(pixel, context.type) == pixel;
}

bool reads_input_in_place(const Context& context, const Correlation& part) {
  return !reads_padding(part) && is_spread(context, window_in_place(part).first_tap);
}

bool reads_gradient_in_place(const Context& context, const Tensor& gradient) {
  return is_spread(context, gradient) && gradient.size[kChannel] % context.lanes() == 0;
}

// A gradient that must be copied anyway is cut into panels. That copy is slower, so it needs enough
// rows of the product to pay: on a Zen 3, 27 rows lost 8% and 256 gained 7%.
bool takes_panels(const Context& context, const Correlation& part) {
  constexpr Index kLeastRows = 96;
  const Extents& size = part.filter.size;
  return size[kGroup] == 1 && size[kFilterOutput] % context.kernels().tile_columns == 0 &&
         product(size, kReductionAxes) >= kLeastRows;
}

Layout panel_layout(const Context& context, const Tensor& panels) {
  return lay_out(context.type, panels.size, {kGroup, kBatch, kDepth, kHeight, kWidth, kChannel},
                 {.skewed_axes = 5});
}

// Where the next box of pixels most likely lies.
Tensor following(Tensor images) {
  const auto axis =
      std::ranges::find_if(kPixelAxes, [&](Axis one) { return images.size[one] > 1; });
  if (axis != kPixelAxes.end()) images.origin += images.size[*axis] * images.stride[*axis];
  return images;
}

class GemmGradient final : public GradientMethod {
 public:
  Extents granule(const Context& context) const override { return channel_tile_granule(context); }

  Layout sums_layout(const Context& context, const Extents& size) const override {
    return whole_vector_filter(context, size);
  }

  bool add_gradient(const Context& context, const Correlation& part, bool first) const override {
    Scratch scratch;
    const Window window = window_of(context, part, format_for(part, is_planar(part.input)),
                                    reads_input_in_place(context, part), scratch);
    Tensor input = window.first_tap;
    Tensor gradient = part.output;
    Gemm gemm{};
    if (!reads_gradient_in_place(context, gradient)) {
      const bool panels = takes_panels(context, part);
      const Tensor source =
          panels ? in_panels(gradient, kChannel, context.kernels().tile_columns) : gradient;
      gradient = (panels ? panel_layout(context, source) : whole_vector_image(context, source.size))
                     .in(scratch);
      copy(context.table, gradient, source);
      if (panels) gemm.b_panel_stride = gradient.stride[kGroup];
    }
    const Tensor& sums = part.filter;

    // A segment is a row of pixels, or several where they follow each other.
    gemm.depth = 1;
    gemm.a_step = input.stride[kWidth];
    gemm.b_step = gradient.stride[kWidth];
    for (const Axis axis : {kWidth, kHeight, kDepth, kBatch}) {
      if (input.size[axis] > 1 && (input.stride[axis] != gemm.depth * gemm.a_step ||
                                   gradient.stride[axis] != gemm.depth * gemm.b_step)) {
        break;
      }
      gradient.size[axis] = 1;
      gemm.depth *= std::exchange(input.size[axis], 1);
    }
    gemm.segments = part.pixels() / gemm.depth;
    gemm.a_segments = offset_table(scratch, {kBatch, kDepth, kHeight}, input);
    gemm.b_segments = offset_table(scratch, {kBatch, kDepth, kHeight}, gradient);

    gemm.rows = product(sums.size, kReductionAxes);
    gemm.columns = round_up(sums.size[kFilterOutput], context.lanes());
    gemm.a_rows = offset_table(scratch, {kDepth, kHeight, kWidth, kChannel}, sums.size,
                               [&](Axis axis, Index tap) { return window.offset(axis, tap); });
    gemm.c_rows = offset_table(scratch, {kDepth, kHeight, kWidth, kChannel}, sums);
    gemm.epilogue.accumulate = !first;
    // With few rows and many columns, the wait for the gradient is a large share of the time. Below
    // one tile of rows there is too little arithmetic to hide it.
    constexpr Index kFewRows = 64;
    Lookahead lookahead(scratch);
    if (gemm.rows >= kNarrowTileRows && gemm.rows <= std::min(kFewRows, gemm.columns / 2)) {
      lookahead.add(following(part.output));
    }
    gemm.fetches = lookahead.deal_all();
    for (Index group = 0; group < sums.size[kGroup]; ++group) {
      gemm.a = input.address(group * input.stride[kGroup]);
      gemm.b = gradient.address(group * gradient.stride[kGroup]);
      gemm.c = sums.address(group * sums.stride[kGroup]);
      context.kernels().gemm(gemm);
    }
    return true;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    const Extents& size = part.filter.size;
    const Index rows = product(size, kReductionAxes);
    const Index depth = part.taps() == 1 ? part.pixels() : part.output.size[kWidth];
    const Layout gradient = whole_vector_image(context, part.output.size);
    Work work;
    WindowCopy(part, format_for(part, is_planar(part.input)))
        .count(context, work, reads_input_in_place(context, part));
    // The array may turn out to have the other layout.
    Work other;
    WindowCopy(part, format_for(part, !is_planar(part.input))).count(context, other, true);
    work.scratch_bytes = std::max(work.scratch_bytes, other.scratch_bytes);
    if (!reads_gradient_in_place(context, part.output)) {
      work.add_copy(context, gradient.tensor, part.output);
    }
    // Each panel may be skewed by a cache line.
    work.add_scratch(static_cast<double>(
        gradient.bytes() + size[kFilterOutput] / context.kernels().tile_columns * kCacheLineBytes));
    work.hot_bytes += static_cast<double>(gradient.bytes());
    work.add_scratch(Lookahead::kScratchBytes);
    work.add_table(2 * static_cast<double>(rows));
    work.add_table(2 * static_cast<double>(part.pixels() / part.output.size[kWidth]));
    const Index columns = round_up(size[kFilterOutput], context.lanes());
    work.add_products(context, {rows, columns, depth, part.pixels() / depth},
                      static_cast<double>(size[kGroup]));
    // With channels last, a tile reads a cache line of each operand for each pixel. More pixels
    // than this overflow L1, which cost 7% on a Zen 3.
    constexpr Index kMostPixels = 128;
    if (!is_planar(part.input) && size[kChannel] >= kChannelRun && part.pixels() > kMostPixels)
      work.multiplies *= 1.07;
    work.moves += 2 * static_cast<double>(size[kGroup] * rows * columns / context.lanes());
    return work;
  }
};

constexpr GemmGradient kGemmGradient;

}  // namespace

const GradientMethod& gemm_gradient() { return kGemmGradient; }

}  // namespace fastconv
