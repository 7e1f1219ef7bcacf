// Correlation by FFT, with overlap-save. For each pair of tiles the input channels are transformed
// once. Each output channel is then the inverse transform of a sum of products of spectra.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>
#include <new>
#include <optional>
#include <span>
#include <string>

#include "algorithms/border.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/fft/choice.hpp"
#include "algorithms/methods/fft/outliers.hpp"

namespace fastconv {
namespace {

template <typename T>
double sum_of_magnitudes(const std::byte* values, Index count) {
  // Four sums at a time, since each addition waits for the one before it.
  std::array<double, 4> sums{};
  for (Index index = 0; index < count; ++index) {
    sums[index % 4] += std::abs(reinterpret_cast<const T*>(values)[index]);
  }
  return sums[0] + sums[1] + sums[2] + sums[3];
}

// Computes the pairs of one step, one after another in the same memory.
class Pairs {
 public:
  Pairs(const Context& context, const Step& step)
      : context_(context),
        step_(step),
        tiling_(context),
        shape_(tiling_.shape()),
        filter_(step.filter[0]),
        channels_(filter_.size[kChannel]),
        taps_(only(filter_.size, kSpatialAxes)),
        filter_elements_(tiling_.filter_elements(step.part.taps())),
        planes_(
            scratch_.bytes(context.bytes(plane_count(filter_.size) * tiling_.plane_elements()))),
        sums_(plane(plane_count(filter_.size) - 1)),
        outliers_(scratch_.array<Outliers>(channels_), channels_) {
    for (Outliers& outliers : outliers_) new (&outliers) Outliers(context, tiling_, scratch_);
  }

  // Returns false if it left results for the guard. The box has one image and one group.
  bool compute(const Box& pair) {
    const FftTypeKernels& kernels = tiling_.kernels();
    const std::array tiles = {step_.part.output_part(tiling_.tile(pair, 0)),
                              step_.part.output_part(tiling_.tile(pair, 1))};
    const Index outputs = filter_.outputs.count;
    const bool in_place = sums_ == planes_;
    double largest = 0;
    for (Index channel = 0; channel < channels_; ++channel) {
      for (const Index half : {0, 1}) load(tiles[half], channel, half);
      largest = std::max(largest, outliers_[channel].take_from(plane(channel)));
      if (!in_place) kernels.forward(shape_, plane(channel), 1);
    }

    bool finite = true;
    for (Index output = 0; output < outputs; ++output) {
      const std::byte* filters =
          filter_.data +
          context_.bytes((pair[kGroup].first * outputs + output) * channels_ * filter_elements_);
      if (may_overflow(largest, filters)) {
        finite = false;
        // All bits set is a NaN in both types.
        std::memset(sums_, 0xFF, context_.bytes(tiling_.plane_elements()));
      } else if (!in_place) {
        kernels.correlate(shape_, {channels_, planes_, tiling_.plane_elements(), filters,
                                   filter_elements_, sums_});
      } else if (largest > 0) {
        kernels.filter(shape_, filter_task(tiles, filters));
      }
      for (Index channel = 0; channel < channels_; ++channel) {
        const Index offset = channel * filter_elements_ + tiling_.taps_offset();
        outliers_[channel].add_products(filters + context_.bytes(offset), taps_, sums_);
      }
      const Epilogue epilogue = step_.epilogue_at(pair[kGroup].first, output);
      for (const Index half : {0, 1}) {
        store(tiles[half].output.slice(kChannel, {output, 1}), half, epilogue);
      }
    }
    return finite;
  }

 private:
  std::byte* plane(Index index) const {
    return planes_ + context_.bytes(index * tiling_.plane_elements());
  }

  // Copies the window of a tile, and fills the rest of its half with zeros.
  void load(Correlation tile, Index channel, Index half) const {
    Tensor rest = tiling_.half(plane(channel), half, context_.schedule.transform);
    Box positions{};
    for (const Axis axis : kSpatialAxes) {
      const Index count = tile.output.empty() ? 0 : tile.output.size[axis] + taps_[axis] - 1;
      // On the lattice, neighbouring outputs lie as far apart as neighbouring taps.
      positions[axis] = {-tile.sampling[axis].padding, count, context_.schedule.lattice[axis]};
      const Tensor beyond = rest.slice(axis, {count, rest.size[axis] - count});
      copy(context_.table, beyond, zeros(context_.type, beyond.size));
      rest.size[axis] = count;
    }
    if (rest.empty()) return;
    tile.input.narrow(kChannel, {channel, 1});
    copy_with_border(context_.table, rest, tile, positions);
  }

  // While it transforms, the kernel fetches these tiles' outputs and the inputs of the next pair
  // along the width. This thread is likely to take that pair, even if it belongs to another task.
  FftFilter filter_task(const std::array<Correlation, 2>& tiles, const std::byte* filter) const {
    const Schedule& schedule = context_.schedule;
    FftFilter task{sums_, filter, schedule.transform[kWidth], schedule.transform[kHeight]};
    const auto announce = [&](const Tensor& part) {
      if (part.empty() || part.type != context_.type || part.stride[kWidth] != 1) return;
      task.upcoming[task.upcoming_count++] = {
          part.address(),
          {part.size[kWidth], part.size[kHeight], part.size[kDepth]},
          {1, part.stride[kHeight], part.stride[kDepth]}};
    };
    for (const Correlation& tile : tiles) {
      if (tile.output.empty() || schedule.lattice != kOnes) continue;
      announce(tile.output);
      Tensor next = tile.input;
      for (const Axis axis : kSpatialAxes) {
        const Index first =
            (axis == kWidth ? schedule.tile[axis] : 0) - tile.sampling[axis].padding;
        const Range inside = positions_inside({first, schedule.transform[axis]}, next.size[axis]);
        next.narrow(axis, {first + inside.first, inside.count});
      }
      announce(next);
    }
    return task;
  }

  // No value in a transform exceeds the sum of its inputs' magnitudes, so this test finds every
  // possible overflow. It also catches a filter that is not finite.
  bool may_overflow(double largest, const std::byte* filters) const {
    double norm = 1;
    for (Index channel = 0; channel < channels_; ++channel) {
      const Index offset = channel * filter_elements_ + tiling_.norm_offset();
      norm += *reinterpret_cast<const double*>(filters + context_.bytes(offset));
    }
    const double limit = context_.type == DataType::kFloat32 ? std::numeric_limits<float>::max()
                                                             : std::numeric_limits<double>::max();
    return !(norm * std::max(1.0, 4 * static_cast<double>(shape_.points) * largest) < limit);
  }

  void store(const Tensor& output, Index half, const Epilogue& epilogue) const {
    const Tensor sums = tiling_.half(sums_, half, output.size);
    for (Index slice = 0; !output.empty() && slice < output.size[kDepth]; ++slice) {
      tiling_.kernels().store(
          {sums.address(slice * sums.stride[kDepth]), output.address(slice * output.stride[kDepth]),
           output.size[kWidth], output.size[kHeight], sums.stride[kHeight], output.stride[kHeight]},
          epilogue);
    }
  }

  const Context& context_;
  const Step& step_;
  const FftTiling tiling_;
  const FftShape shape_;
  const FilterBlocks::Block filter_;
  const Index channels_;
  const Extents taps_;
  const Index filter_elements_;
  Scratch scratch_;
  std::byte* const planes_;
  std::byte* const sums_;
  const std::span<Outliers> outliers_;
};

class Fft final : public Method {
 public:
  constexpr Fft()
      : Method({.name = "fft",
                .algorithm = "fft",
                .description = "overlap-save with FFTs",
                .is_plain_sum = false,
                // Signals are not guarded. The guard would give a long plain sum to every quiet
                // passage beside a loud one, and the caller named the FFT to avoid such sums.
                .least_judged_channels = kLeastLayerChannels,
                .has_pixels_in_lanes = true}) {}

  std::optional<std::string> objection(const Scenario& scenario) const override {
    for (const Axis axis : kSpatialAxes) {
      if (scenario.correlation.sampling[axis].stride != 1) return "it needs a stride of 1";
    }
    return std::nullopt;
  }

  // A transform costs as much as a few dozen taps, so filters up to 3x3x3 are not worth pricing.
  bool is_candidate(const Scenario& scenario) const override {
    return scenario.correlation.taps() > 27;
  }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    choose_transform(scenario, plain, schedule);
  }

  Extents granule(const Context& context) const override { return context.schedule.tile; }

  // Each pair needs all of a task's output channels, so they are packed as one block.
  Index filter_block(const Scenario&, const Schedule& schedule) const override {
    return schedule.block[kChannel];
  }

  std::string describe(const Schedule& schedule) const override {
    std::string sizes;
    for (const Axis axis : kSpatialAxes) {
      if (sizes.empty() && schedule.transform[axis] == 1) continue;
      if (!sizes.empty()) sizes += 'x';
      sizes += std::to_string(schedule.transform[axis]);
    }
    return Method::describe(schedule) + " of " + sizes + " points";
  }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  Index packed_bytes(const Context& context, const Correlation& part) const override {
    return context.bytes(part.filter.elements() / part.taps() *
                         FftTiling(context).filter_elements(part.taps()));
  }

  void pack(const Context& context, const Correlation& part, std::byte* packed) const override {
    const FftTiling tiling(context);
    const FftShape shape = tiling.shape();
    const Extents& size = part.filter.size;
    for (Index number = 0; number < part.filter.elements() / part.taps(); ++number) {
      Index digits = number;
      const Index input = take_digit(digits, size[kChannel]);
      const Index output = take_digit(digits, size[kFilterOutput]);
      Tensor taps = part.filter.slice(kFilterOutput, {output, 1})
                        .slice(kGroup, {digits, 1})
                        .slice(kChannel, {input, 1});
      std::byte* const plane = packed + context.bytes(number * tiling.filter_elements(part.taps()));
      std::memset(plane, 0, context.bytes(tiling.plane_elements()));
      copy(context.table, tiling.half(plane, 0, size), taps);
      tiling.kernels().forward(shape, plane, 1 / static_cast<double>(shape.points));

      std::byte* const reversed = plane + context.bytes(tiling.taps_offset());
      for (const Axis axis : kSpatialAxes) taps.narrow(axis, {size[axis] - 1, size[axis], -1});
      copy(context.table, filter_layout(context, taps.size).at(reversed), taps);
      const auto sum =
          context.type == DataType::kFloat32 ? sum_of_magnitudes<float> : sum_of_magnitudes<double>;
      new (plane + context.bytes(tiling.norm_offset())) double(sum(reversed, part.taps()));
    }
  }

  Work packing_work(const Context& context, const Correlation& part) const override {
    const FftTiling tiling(context);
    const auto filters = static_cast<double>(part.filter.elements() / part.taps());
    Work work;
    work.moves = filters * (tiling.pair_moves(1, 0) + static_cast<double>(part.taps()));
    return work;
  }

  bool accepts(const Context&, const Tensor& output) const override {
    return output.contiguous_along(kWidth);
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return lay_out(context.type, size, kPlanar);
  }

  bool compute(const Context& context, const Step& step) const override {
    const BlockGrid grid = pairs_of(context, step.part);
    Pairs pairs(context, step);
    bool finite = true;
    for (Index index = 0; index < grid.count(); ++index) finite &= pairs.compute(grid.box(index));
    return finite;
  }

  Work work(const Context& context, const Correlation& part) const override {
    const FftTiling tiling(context);
    const Index inputs = part.filter.size[kChannel];
    const auto pairs = static_cast<double>(pairs_of(context, part).count());
    Work work;
    work.moves = pairs * tiling.pair_moves(inputs, part.filter.size[kFilterOutput]);
    work.calls = 1;
    Tensor window = part.input;
    for (const Axis axis : kSpatialAxes) {
      window.size[axis] = part.output.size[axis] + part.filter.size[axis] - 1;
    }
    work.add_traffic(window);
    if (!window.contiguous_along(kWidth) || context.schedule.lattice[kWidth] > 1) {
      work.copied[static_cast<int>(CopyPattern::kScattered)] =
          static_cast<double>(window.elements());
    }
    work.add_scratch(static_cast<double>(
        context.bytes(plane_count(part.filter.size) * tiling.plane_elements())));
    work.add_scratch(
        static_cast<double>(inputs * (Outliers::scratch_bytes(tiling) + sizeof(Outliers))));
    return work;
  }

 private:
  static BlockGrid pairs_of(const Context& context, const Correlation& part) {
    Extents pair = context.schedule.tile;
    pair[kChannel] = part.output.size[kChannel];
    return {part.output.size, pair};
  }
};

constexpr Fft kFft;

}  // namespace

const Method& fft_method() { return kFft; }

}  // namespace fastconv
