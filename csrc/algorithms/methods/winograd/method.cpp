// Winograd's method for image results. A block's input is transformed once; then, for one block
// of output channels after another, a GEMM per point is followed by the output transform, while
// all of it is still in cache.
#include <limits>

#include "algorithms/chunks.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/winograd/gradient.hpp"
#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {
namespace {

using Points = WinogradTiling::Points;

Points filter_points(const Context& context, const WinogradTiling& tiling, const Extents& size) {
  return tiling.points_for(tiling.pieces() * size[kChannel],
                           round_up(size[kFilterOutput], context.lanes()));
}

Points sum_points(const Context& context, const WinogradTiling& tiling, Index outputs) {
  return tiling.points_for(tiling.tiles(), round_up(outputs, context.lanes()));
}

// The products at one kind of point. Short pieces and partial tiles have no part at infinity.
struct PointProducts {
  Gemm product;
  Gemm zeros;  // For the tiles that are left out.
};

PointProducts products_at(int kind, const WinogradTiling& tiling, Index channels,
                          const std::array<Points, 3>& operands, Scratch& scratch) {
  const auto& [input, filter, sums] = operands;
  const Index tiles = tiling.tiles();
  auto* a_rows = scratch.array<Index>(2 * (tiles + tiling.pieces()));
  Index* c_rows = a_rows + tiles;
  Index* a_segments = c_rows + tiles;
  Index* b_segments = a_segments + tiling.pieces();
  Gemm gemm{.columns = sums.pitch,
            .depth = channels,
            .a_rows = a_rows,
            .a_segments = a_segments,
            .a_step = 1,
            .b_segments = b_segments,
            .b_step = filter.pitch,
            .c_rows = c_rows,
            .longest_chain = kWinogradChain};
  Gemm zeros = gemm;

  for (Index piece = 0; piece < tiling.pieces(); ++piece) {
    if (!tiling.piece_takes_part(piece, kind)) continue;
    a_segments[gemm.segments] = piece * tiling.input_channels();
    b_segments[gemm.segments++] = piece * channels * filter.pitch;
  }
  for (Index tile = 0; tile < tiles; ++tile) {
    // Tiles that take part fill the tables from the front, the others from the back.
    const bool takes_part = tiling.tile_takes_part(tile, kind);
    const Index row = takes_part ? gemm.rows : tiles - 1 - zeros.rows;
    ++(takes_part ? gemm : zeros).rows;
    a_rows[row] = tile * input.pitch;
    c_rows[row] = tile * sums.pitch;
  }
  zeros.c_rows += gemm.rows;
  return {gemm, zeros};
}

// sums[point] = input[point] @ filter[point]. Prefetching the next point's filter gains nothing.
void multiply_points(const Context& context, const WinogradTiling& tiling, Index channels,
                     const std::array<Points, 3>& operands) {
  const auto& [input, filter, sums] = operands;
  Scratch scratch;
  std::array<PointProducts, WinogradTiling::kPointKinds> by_kind;
  for (int kind = 0; kind < WinogradTiling::kPointKinds; ++kind) {
    by_kind[kind] = products_at(kind, tiling, channels, operands, scratch);
  }
  for (Index point = 0; point < tiling.points(); ++point) {
    auto& [product, zeros] = by_kind[tiling.kind_of(point)];
    for (Gemm* gemm : {&product, &zeros}) {
      if (gemm->rows == 0) continue;
      gemm->a = input.memory + context.bytes(point * input.stride);
      gemm->b = filter.memory + context.bytes(point * filter.stride);
      gemm->c = sums.memory + context.bytes(point * sums.stride);
      context.kernels().gemm(*gemm);
    }
  }
}

// The tile that needs the fewest multiplications along one axis, with partial tiles counted whole.
Index best_tile(const Prices& prices, const Correlation& plain, Axis axis, Index lattice) {
  const Index length = plain.output.size[axis] / lattice;
  const Index longer = plain.output.size[axis] % lattice;
  Index best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (Index tile = 2; tile < kWinogradPoints; ++tile) {
    const WinogradAxis tiling(plain, axis, tile);
    const Index tiles =
        longer * ceil_divide(length + 1, tile) + (lattice - longer) * ceil_divide(length, tile);
    const double transforms =
        prices.winograd.points_per_transform * static_cast<double>(tiling.pieces + 1);
    const double cost =
        static_cast<double>(tiles) * (static_cast<double>(tiling.products()) + transforms);
    if (cost < least) {
      least = cost;
      best = tile;
    }
  }
  return best;
}

class Winograd final : public Method {
 public:
  constexpr Winograd()
      : Method({.name = "winograd",
                .algorithm = "winograd",
                .description = "Winograd tiles",
                .is_plain_sum = false}) {}

  const GradientMethod* gradient() const override { return &winograd_gradient(); }

  std::optional<std::string> objection(const Scenario& scenario) const override {
    const Correlation& correlation = scenario.correlation;
    if (correlation.windows_overlap(kHeight) || correlation.windows_overlap(kWidth)) return {};
    return "it saves nothing unless the windows of neighbouring outputs overlap along one of the "
           "last two spatial axes";
  }

  void order_sums(const Scenario& scenario, const Correlation& plain,
                  Schedule& schedule) const override {
    for (const Axis axis : {kHeight, kWidth}) {
      if (!plain.windows_overlap(axis)) continue;
      schedule.lattice[axis] = plain.sampling[axis].output_period();
      schedule.tile[axis] =
          best_tile(*scenario.machine.prices, plain, axis, schedule.lattice[axis]);
    }
    // A task holds a chunk of channels for each piece, so these two bound its scratch memory.
    constexpr Index kMostTaps = 128;
    constexpr Index kMostPieces = 32;
    const auto pieces = [&] {
      const Correlation chunk = plain.reduction_part(chunks_of(plain, schedule).box(0));
      return WinogradTiling(scenario.context(schedule), chunk).pieces();
    };
    schedule.chunk = chunk_of_taps(plain.filter, kMostTaps);
    shrink_taps(plain.filter, schedule.chunk, [&] { return pieces() > kMostPieces; });
    // With an L1 of 32 KiB, each GEMM then sums 256 terms. Sums of 64 to 512 were timed.
    const Index channels = plain.filter.size[kChannel];
    schedule.chunk[kChannel] = even_block(channels, scenario.level1_elements() / 32 / pieces(),
                                          std::min(channels, kChannelRun));
  }

  // The output channels between two output transforms. Blocks of 16 to 128 were timed.
  Index filter_block(const Scenario& scenario, const Schedule& schedule) const override {
    return scenario.is_bound_by_filter() ? Method::filter_block(scenario, schedule) : 64;
  }

  std::string describe(const Schedule& schedule) const override {
    return Method::describe(schedule) + " of " + std::to_string(schedule.tile[kHeight]) + "x" +
           std::to_string(schedule.tile[kWidth]) + " outputs";
  }

  Extents granule(const Context& context) const override { return channel_tile_granule(context); }

  Layout filter_layout(const Context& context, const Extents& size) const override {
    return winograd_filter_layout(context, size);
  }

  Index packed_bytes(const Context& context, const Correlation& part) const override {
    const WinogradTiling tiling(context, part);
    return part.filter.size[kGroup] *
           tiling.bytes_of(filter_points(context, tiling, part.filter.size));
  }

  void pack(const Context& context, const Correlation& part, std::byte* packed) const override {
    const WinogradTiling tiling(context, part);
    Scratch scratch;
    const Tensor filter =
        has_whole_vectors(context, part.filter, kFilterOutput)
            ? part.filter
            : padded_copy(context, filter_layout(context, part.filter.size), part.filter, scratch);
    Points points = filter_points(context, tiling, filter.size);
    for (Index group = 0; group < filter.size[kGroup]; ++group) {
      points.memory = packed + group * tiling.bytes_of(points);
      tiling.evaluate_filter(filter.slice(kGroup, {group, 1}), points);
    }
  }

  Work packing_work(const Context& context, const Correlation& part) const override {
    const WinogradTiling tiling(context, part);
    const Extents& size = part.filter.size;
    Work work = has_whole_vectors(context, part.filter, kFilterOutput)
                    ? Work{}
                    : Method::packing_work(context, part);
    work.add_scratch(2 * static_cast<double>(filter_layout(context, size).bytes()));
    const Index vectors =
        size[kGroup] * size[kChannel] * ceil_divide(size[kFilterOutput], context.lanes());
    work.moves += static_cast<double>(vectors * tiling.pieces()) *
                  tiling.transform_moves(part.taps() / tiling.pieces());
    return work;
  }

  bool accepts(const Context& context, const Tensor& output) const override {
    return has_whole_vectors(context, output, kChannel);
  }

  Layout output_layout(const Context& context, const Extents& size) const override {
    return winograd_image_layout(context, size);
  }

  bool compute(const Context& context, const Step& step) const override {
    const Correlation& part = step.part;
    const WinogradTiling tiling(context, part);
    Scratch scratch;
    const Window window = tiling.window(scratch);
    Points input = tiling.input_points();
    input.memory = scratch.bytes(tiling.bytes_of(input));
    bool finite = true;

    for (Index group = 0; group < part.output.size[kGroup]; ++group) {
      tiling.transform_input(window, group, input);
      for (Index index = 0; index < step.filter.count(); ++index) {
        const auto block = step.filter[index];
        Points filter = filter_points(context, tiling, block.size);
        filter.memory = const_cast<std::byte*>(block.data) + group * tiling.bytes_of(filter);
        Scratch block_memory;
        Points sums = sum_points(context, tiling, block.outputs.count);
        sums.memory = block_memory.bytes(tiling.bytes_of(sums));
        multiply_points(context, tiling, block.size[kChannel], {input, filter, sums});

        const Epilogue epilogue = step.epilogue_in_lanes(
            context, group, block.outputs.first,
            {kChannel, block.outputs.count, block_memory.bytes(context.bytes(sums.pitch))});
        const Tensor output = part.output.slice(kGroup, {group, 1}).slice(kChannel, block.outputs);
        finite &= tiling.combine_image(sums, output, epilogue);
      }
    }
    return finite;
  }

  Work work(const Context& context, const Correlation& part) const override {
    const WinogradTiling tiling(context, part);
    const Extents& size = part.filter.size;
    const Index outputs = std::min(size[kFilterOutput], context.schedule.filter_block);
    const Points sums = sum_points(context, tiling, outputs);
    const double blocks =
        static_cast<double>(size[kGroup] * size[kFilterOutput]) / static_cast<double>(outputs);

    Work work = tiling.input_work();
    work.add_scratch(static_cast<double>(tiling.bytes_of(sums) + context.bytes(2 * sums.pitch)));
    work.add_scratch(static_cast<double>(8 * (tiling.tiles() + tiling.pieces()) + 256) *
                     sizeof(Index));
    work.hot_bytes += static_cast<double>(tiling.bytes_of(sums));
    work.add_products(
        context,
        {tiling.tiles(), sums.pitch, size[kChannel] * tiling.products() / tiling.points(), 1},
        blocks * static_cast<double>(tiling.points()));
    const double transforms = blocks * static_cast<double>(tiling.tiles());
    work.moves += transforms * static_cast<double>(sums.pitch / context.lanes()) *
                  tiling.transform_moves(tiling.tile_outputs());
    const Prices::Winograd& prices = context.prices.winograd;
    work.calls += transforms * prices.calls_per_transform +
                  blocks * static_cast<double>(tiling.points()) * prices.calls_per_point +
                  prices.calls_per_step;
    return work;
  }
};

constexpr Winograd kMethod;

}  // namespace

const Method& winograd_method() { return kMethod; }

}  // namespace fastconv
