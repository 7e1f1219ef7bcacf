// The direct sum as filter times im2col: rows are output channels and lanes are pixels, so
// channels-first results are written where they belong.
#include <optional>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// The distance between the terms of one output channel's sum, if they are evenly spaced.
std::optional<Index> step_between_terms(const Tensor& filter) {
  std::optional<Index> step;
  Index terms = 1;
  for (const Axis axis : {kWidth, kHeight, kDepth, kChannel}) {
    if (filter.size[axis] == 1) continue;
    if (!step) step = filter.stride[axis];
    if (filter.stride[axis] != terms * *step) return std::nullopt;
    terms *= filter.size[axis];
  }
  return step.value_or(1);
}

class PixelGemm final : public Method {
 public:
  constexpr PixelGemm()
      : Method({.name = "pixel_gemm",
                .description = "a GEMM with pixels in the vector lanes",
                .has_pixels_in_lanes = true}) {}

  // The columns under one tile, two vectors of pixels wide, take half of L1.
  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    schedule.chunk = chunk_of_products(plain.filter, scenario.level1_elements() / 32);
  }

  // Its filter is read row by row, in a block of any size.
  Index filter_block(const Scenario& scenario, const Schedule& schedule) const override {
    return outputs_in_cache(scenario, schedule);
  }

  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[kChannel] = context.kernels().tile_rows;
    return granule;
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, {kGroup, kFilterOutput, kChannel, kDepth, kHeight, kWidth},
                   {.skewed_axes = 4});
  }

  std::optional<double> unpacked_slowdown(const Context& context,
                                          const Tensor& filter) const override {
    const std::optional<Index> step = step_between_terms(filter);
    if (filter.type != context.type || !step) return std::nullopt;
    const bool crowded = skewed(*step, context.type) != *step;
    return 1 + kSlowdownOfUnpackedScalars + (crowded ? kSlowdownOfCrowdedRows : 0);
  }

  // Each channel's pixels must follow each other without a gap.
  bool accepts(const Context&, const Tensor& output) const override {
    Index expected = 1;
    for (const Axis axis : {kWidth, kHeight, kDepth}) {
      if (output.size[axis] > 1 && output.stride[axis] != expected) return false;
      expected *= output.size[axis];
    }
    return true;
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar,
                   {.multiple = context.lanes(), .row_axes = 3, .skewed_axes = 3});
  }

  bool compute(const Context& context, const Step& step) const override {
    const Correlation& part = step.part;
    const Tensor& output = part.output;
    Scratch scratch;
    const Window window = WindowCopy(part, WindowFormat::kColumns).make(context.table, scratch);
    const Tensor& columns = window.first_tap;

    Gemm gemm{};
    gemm.columns = product(output.size, kSpatialAxes);
    gemm.segments = 1;
    gemm.depth = product(part.filter.size, kReductionAxes);
    gemm.a_segments = gemm.b_segments = kNoOffset;
    gemm.b_step = window.run_stride[kWidth];
    gemm.bias_by_row = true;

    for (Index index = 0; index < step.filter.count(); ++index) {
      const Tensor filter = step.filter.tensor(index);
      const Range outputs = step.filter.outputs(index);
      Scratch tables;
      gemm.rows = outputs.count;
      gemm.a_step = step_between_terms(filter).value_or(1);
      gemm.a_rows = evenly_spaced(tables, gemm.rows, filter.stride[kFilterOutput]);
      gemm.c_rows = evenly_spaced(tables, gemm.rows, output.stride[kChannel]);
      for (Index image = 0; image < output.size[kBatch]; ++image) {
        for (Index group = 0; group < output.size[kGroup]; ++group) {
          gemm.a = filter.address(group * filter.stride[kGroup]);
          gemm.b = columns.address(image * columns.stride[kBatch] + group * columns.stride[kGroup]);
          gemm.c = output.address(image * output.stride[kBatch] + group * output.stride[kGroup] +
                                  outputs.first * output.stride[kChannel]);
          gemm.epilogue = step.epilogue_at(group, outputs.first);
          context.kernels().gemm(gemm);
        }
      }
    }
    return true;
  }

  Work work(const Context& context, const Correlation& part) const override {
    const Extents& size = part.output.size;
    Work work;
    WindowCopy(part, WindowFormat::kColumns).count(context, work, false);
    work.add_table(2 * static_cast<double>(size[kChannel]));
    work.add_products(
        context,
        {size[kChannel], product(size, kSpatialAxes), product(part.filter.size, kReductionAxes), 1},
        static_cast<double>(size[kBatch] * size[kGroup]));
    // A band's first tile waits for its weights, so narrow blocks lose: up to 8% on a Zen 3.
    constexpr double kMovesPerWeight = 0.15;
    work.moves += kMovesPerWeight * static_cast<double>(part.filter.elements() * size[kBatch]);
    work.multiplies *= 1.05;  // Its operands lie further apart than those of channel_gemm.
    return work;
  }
};

constexpr PixelGemm kPixelGemm;

}  // namespace

const Method& pixel_gemm_method() { return kPixelGemm; }

}  // namespace fastconv
