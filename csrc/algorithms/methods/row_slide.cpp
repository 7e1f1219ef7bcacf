// The direct sum for signals and for filters that are wider than tall: the lanes are the pixels of
// a row, and the filter slides along that row.
#include <algorithm>
#include <cstddef>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/window.hpp"

namespace fastconv {
namespace {

// How the taps along the width fall into runs. It follows from the taps and the sampling alone, so
// every block adds them in the same order.
struct RowRuns {
  Index taps;
  Index period;          // Between the taps of a run.
  Index input_step = 0;  // Between their inputs.

  RowRuns(const Context& context, const Correlation& part)
      : taps(part.filter.size[kWidth]), period(taps) {
    const Sampling& sampling = part.sampling[kWidth];
    const Index half = context.lanes() / 2;
    for (const Index halves : kRowRunHalves) {
      if (halves * half % sampling.output_period() != 0) continue;
      const Index apart = halves * half / sampling.output_period() * sampling.tap_period();
      // Taps that are whole vectors apart need no shuffles. So they are preferred to taps half a
      // vector apart, if the runs stay long.
      const bool replaces = halves * half == 2 * input_step && taps >= (kLongestRowRun - 1) * apart;
      if (input_step != 0 && !replaces) continue;
      period = std::min(apart, taps);
      input_step = halves * half;
    }
  }

  // Calls visit(first tap, length) for each run. Runs of one length mostly stay together.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (Index start = 0; start < taps; start += kLongestRowRun * period) {
      for (Index tap = start; tap < std::min(start + period, taps); ++tap) {
        const bool whole = tap + (kLongestRowRun - 1) * period < taps;
        visit(tap, whole ? kLongestRowRun : ceil_divide(taps - tap, period));
      }
    }
  }

  Index count() const {
    const Index span = kLongestRowRun * period;
    return taps / span * period + std::min(taps % span, period);
  }
};

Index long_tile_width(const Context& context) {
  return kShortRowTile * context.kernels().tile_columns;
}

class RowSlide final : public Method {
 public:
  using Method::Method;

  bool is_candidate(const Scenario& scenario) const override {
    const Correlation& correlation = scenario.correlation;
    return scenario.has_few_channels() && correlation.filter.size[kWidth] > 1 &&
           correlation.output.size[kWidth] >= kShortRowTile * scenario.lanes();
  }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    // A chunk is one chain. Each of its rows of taps reads a tile's width, which stays in L1.
    const Index rows = scenario.level1_elements() / long_tile_width(scenario.context(schedule));
    const Index width = std::min(plain.filter.size[kWidth], kLongestChain);
    schedule.chunk =
        chunk_of_products(plain.filter, std::clamp(rows * width, width, kLongestChain));
  }

  Extents granule(const Context& context) const override {
    Extents granule = kOnes;
    granule[kWidth] = long_tile_width(context);
    return granule;
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  bool accepts(const Context& context, const Tensor& output) const override {
    return output.stride[kWidth] == 1 && output.size[kWidth] >= context.lanes();
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar, {.multiple = context.lanes()});
  }

  bool compute(const Context& context, const Step& step) const override {
    const Correlation& part = step.part;
    Scratch scratch;
    const Window window =
        window_of(context, part, WindowFormat::kPlanar, reads_in_place(context, part), scratch);
    const Tensor& input = window.first_tap;
    const Tensor& output = part.output;

    Slide slide{};
    slide.lines = part.pixels() / output.size[kWidth];
    slide.positions = 1;
    slide.width = output.size[kWidth];
    slide.input_lines = offset_table(scratch, {kBatch, kDepth, kHeight}, input);
    slide.output_lines = offset_table(scratch, {kBatch, kDepth, kHeight}, output);
    list_runs(RowRuns(context, part), part.filter.size, window, scratch, slide);

    for (Index index = 0; index < step.filter.count(); ++index) {
      const Tensor filter = step.filter.tensor(index);
      const Range outputs = step.filter.outputs(index);
      for (Index group = 0; group < filter.size[kGroup]; ++group) {
        slide.input = input.address(group * input.stride[kGroup]);
        for (Index member = 0; member < outputs.count; ++member) {
          const Index channel = outputs.first + member;
          slide.output =
              output.address(group * output.stride[kGroup] + channel * output.stride[kChannel]);
          slide.weights =
              filter.address(group * filter.stride[kGroup] + member * filter.stride[kFilterOutput]);
          slide.epilogue = step.epilogue_at(group, channel);
          context.kernels().slide_row(slide);
        }
      }
    }
    return true;
  }

  Work work(const Context& context, const Correlation& part) const override {
    // A run of a tile is as slow as its multiplications or its loads. A shuffle takes a port that
    // also multiplies.
    constexpr double kPerProduct = 1.08;
    constexpr double kPerShuffle = 0.75;
    const double per_load = 1.35 * context.prices.unaligned_load;
    const Extents& size = part.output.size;
    const auto terms = static_cast<double>(product(part.filter.size, kReductionAxes));
    Work work;
    WindowCopy(part, WindowFormat::kPlanar).count(context, work, reads_in_place(context, part));
    work.add_table(terms * sizeof(TapRun) / sizeof(Index));
    work.add_table(terms);
    work.add_table(2 * static_cast<double>(part.pixels() / size[kWidth]));

    const RowRuns runs(context, part);
    const Index tile_width = long_tile_width(context);
    const auto vectors = static_cast<double>(tile_width / context.lanes());
    const auto length = static_cast<double>(runs.taps) / static_cast<double>(runs.count());
    const double loads = vectors + (length - 1) * static_cast<double>(runs.input_step) /
                                       static_cast<double>(context.lanes());
    const double shuffles = length > 1 && runs.input_step % context.lanes() != 0 ? loads : 0;
    const double arithmetic = kPerProduct * vectors * length + kPerShuffle * shuffles;
    const double per_run = 0.6 + std::max(arithmetic, per_load * loads);
    const Index rest = ceil_divide(size[kWidth] % tile_width, context.lanes());
    const auto long_tiles = static_cast<double>(size[kWidth] / tile_width);
    const auto short_tiles = static_cast<double>(rest / kShortRowTile + rest % kShortRowTile);
    const double per_short_tap =
        std::max(context.prices.latency * short_tiles, per_load * static_cast<double>(rest));
    const auto lines = static_cast<double>(part.output.elements() / size[kWidth]);
    work.multiplies += lines * terms * (long_tiles * per_run / length + per_short_tap);
    work.tiles += lines * (long_tiles + short_tiles);
    work.calls += 1;
    return work;
  }

 private:
  bool reads_in_place(const Context& context, const Correlation& part) const {
    return part.input.type == context.type && !reads_padding(part) &&
           accepts(context, window_in_place(part).first_tap);
  }

  static void list_runs(const RowRuns& row, const Extents& taps, const Window& window,
                        Scratch& scratch, Slide& slide) {
    const Index rows = product(taps, kReductionAxes) / row.taps;
    const Index* starts =
        offset_table(scratch, {kChannel, kDepth, kHeight}, taps,
                     [&](Axis axis, Index tap) { return window.offset(axis, tap); });
    auto* const runs = scratch.array<TapRun>(rows * row.taps);
    Index count = 0;
    row.for_each([&](Index tap, Index length) {
      const Index offset = window.offset(kWidth, tap);
      for (Index index = 0; index < rows; ++index) {
        runs[count++] = {starts[index] + offset, index * row.taps + tap, length};
      }
    });
    slide.runs = runs;
    slide.run_count = count;
    slide.weight_step = row.period;
    // With few outputs, the window may copy the inputs of each tap separately. Taps then share no
    // loads, so the spacing is read from the window.
    slide.input_step = window.offset(kWidth, row.period);
  }
};

constexpr RowSlide kRowSlide({.name = "row_slide",
                              .description = "a filter sliding along the row in the vector lanes",
                              .has_pixels_in_lanes = true});

}  // namespace

const Method& row_slide_method() { return kRowSlide; }

}  // namespace fastconv
