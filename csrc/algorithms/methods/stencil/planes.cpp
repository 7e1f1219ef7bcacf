// The direct sum for depthwise 3x3 layers on channels-first planes. Nine products for each pixel
// cannot pay for a padded or transposed copy, so the planes are read and written in place.
#include <algorithm>
#include <optional>
#include <string>

#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/sliding_method.hpp"
#include "algorithms/methods/stencil/inputs.hpp"
#include "algorithms/methods/stencil/paces.hpp"
#include "algorithms/methods/stencil/tables.hpp"

namespace fastconv {
namespace {

// The gradient adds up a band in one chain for each lane.
constexpr Index kMostGradientVectors = kLongestChain / kBandRows;
// A block has whole rows, and a copy of one band must fit the workspace.
constexpr Index kMostColumns = 1 << 14;

Correlation as_kernels_take(const Correlation& part) {
  return square_pace(part) == Pace::kEven ? phase(part, 0) : part;
}

bool has_rows(const Context& context, const Tensor& images) {
  return images.type == context.type && images.stride[kWidth] == 1;
}

class PlaneStencil final : public SlidingMethod {
 public:
  constexpr PlaneStencil()
      : SlidingMethod({.name = "plane_stencil",
                       .description = "a 3x3 window with pixels in the vector lanes",
                       .scatters = true,
                       .has_pixels_in_lanes = true}) {}

  std::optional<std::string> objection(const Scenario& scenario) const override {
    const Correlation& whole = scenario.correlation;
    const std::optional<Pace> pace = square_pace(whole);
    if (!pace || whole.filter.size[kChannel] * whole.filter.size[kFilterOutput] != 1 ||
        whole.sampling[kHeight].dilation * whole.sampling[kWidth].dilation != 1) {
      return "it takes only depthwise 3x3 windows, with a stride of 1 or 2";
    }
    if (is_integer(scenario.accumulator())) return "it takes only floats";
    const Correlation part = as_kernels_take(whole);
    const Index width = part.output.size[kWidth];
    const bool doubles = pace == Pace::kDoubling;
    if (!whole.border.is_zero() || !place(part, kHeight) || !place(part, kWidth) ||
        (doubles &&
         (width != 2 * part.input.size[kWidth] || part.sampling[kWidth].padding / 2 != 0 ||
          part.sampling[kWidth].padding < 0))) {
      return "it takes at most one ring of zeros as padding";
    }
    const Index most =
        scenario.is_filter_gradient ? kMostGradientVectors * scenario.lanes() : kMostColumns;
    if (width < (doubles ? 2 : 1) * scenario.lanes() ||
        std::max(width, part.input.size[kWidth] / 3) > most) {
      return "the rows are too short or too long for it";
    }
    return {};
  }

  bool is_candidate(const Scenario& scenario) const override {
    return scenario.correlation.input.stride[kWidth] == 1;
  }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    schedule.chunk = only(plain.filter.size, kReductionAxes);
    schedule.tile[kHeight] = kBandRows;
    schedule.tile[kWidth] = plain.output.size[kWidth];
    const Index cached = scenario.machine.caches.level2 / element_bytes(plain.output.type);
    schedule.fetch_ahead = plain.input.elements() > cached;
  }

  Extents granule(const Context& context) const override { return context.schedule.tile; }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  std::optional<double> unpacked_slowdown(const Context& context,
                                          const Tensor& filter) const override {
    return filter.type == context.type ? std::optional(1.0) : std::nullopt;
  }

  bool accepts(const Context&, const Tensor& output) const override {
    return output.stride[kWidth] == 1;
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  bool compute(const Context& context, const Step& step) const override {
    Correlation part = step.part;
    part.filter = step.filter.tensor(0);
    run(context, as_kernels_take(part), {false, step.epilogue, step.bias_group_stride});
    return true;
  }

  void add_staged_gradient(const Context& context, Correlation part, Scratch&) const override {
    run(context, part, {.is_gradient = true});
  }

  Work work(const Context& context, const Correlation& whole) const override {
    // These count multiplications, as timed on a Zen 3.
    constexpr double kPerVector[] = {11, 16, 5};
    constexpr double kTilesPerBand = 1.3;
    constexpr double kTilesPerPlane = 2;
    const Correlation part = as_kernels_take(whole);
    const Extents& size = part.output.size;
    const Tensor input = most_inputs(part);
    const Layout staged = output_layout(context, input.size);
    const auto planes = static_cast<double>(size[kBatch] * size[kGroup]);
    Work work;
    work.add_traffic(input);
    // Scratch for a copy is counted even if none is expected, since the caller's strides may differ
    // from the planned ones.
    work.add_scratch(static_cast<double>(staged.bytes()));
    if (!has_rows(context, input)) {
      work.add_copy(context, staged.tensor, input);
      work.hot_bytes += static_cast<double>(staged.bytes());
    }
    work.multiplies +=
        planes * static_cast<double>(size[kHeight] * ceil_divide(size[kWidth], context.lanes())) *
        kPerVector[static_cast<int>(square_pace(whole).value_or(Pace::kEven))];
    work.tiles +=
        planes * (kTilesPerPlane + kTilesPerBand * static_cast<double>(size[kHeight] / kBandRows +
                                                                       size[kHeight] % kBandRows));
    work.calls += static_cast<double>(size[kBatch]);
    return work;
  }

  Work gradient_work(const Context& context, const Correlation& part) const override {
    Work total = work(context, part);
    // The lanes of nine sums are added up after the whole bands, and again after the other rows.
    constexpr double kTilesToSumLanes = 4;
    const Extents& size = part.output.size;
    total.tiles += kTilesToSumLanes * static_cast<double>(size[kBatch] * size[kGroup] *
                                                          (size[kHeight] % kBandRows == 0 ? 1 : 2));
    const Layout staged = output_layout(context, size);
    total.add_scratch(static_cast<double>(staged.bytes()));
    total.add_scratch(static_cast<double>(sums_layout(context, part.filter.size).bytes()));
    if (!reads_gradient_in_place(context, part))
      total.add_copy(context, staged.tensor, part.output);
    return total;
  }

 private:
  bool reads_gradient_in_place(const Context& context, const Correlation& part) const override {
    return has_rows(context, part.output);
  }

  void run(const Context& context, Correlation part, const StencilCall& call) const {
    Scratch scratch;
    if (!has_rows(context, part.input)) {
      crop_input(part);
      const Tensor staged = output_layout(context, part.input.size).in(scratch);
      copy(context.table, staged, part.input);
      part.input = staged;
    }
    const PlacedAxis rows = place(part, kHeight).value();
    PlacedAxis columns = place(part, kWidth).value();
    if (part.transposed) {
      // The kernel pairs the outputs from the row's start, whatever the padding.
      const Index padding = part.sampling[kWidth].padding;
      columns = {{part.output.size[kWidth], 1, 1, part.filter.stride[kWidth], padding == 1,
                  padding == 0, true, true},
                 padding - 1,
                 0};
    }
    for (Index image = 0; image < part.output.size[kBatch]; ++image) {
      Correlation one = part;
      one.narrow_output(kBatch, {image, 1});
      SquarePlanes planes{square_of(one, rows, columns), part.input.stride[kGroup],
                          part.output.stride[kGroup], part.filter.stride[kGroup],
                          call.bias_group_stride};
      planes.square.epilogue = call.epilogue;
      planes.square.fetches_ahead = context.schedule.fetch_ahead;
      const StencilTypeKernels& kernels = stencil_kernels(context);
      (call.is_gradient ? kernels.add_planes_gradient : kernels.correlate_planes)(planes);
    }
  }
};

constexpr PlaneStencil kPlaneStencil;

}  // namespace

const Method& plane_stencil_method() { return kPlaneStencil; }

}  // namespace fastconv
