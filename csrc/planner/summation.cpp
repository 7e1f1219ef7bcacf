#include "planner/summation.hpp"

#include <limits>

#include "algorithms/correlate.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/methods/winograd_tiling.hpp"

namespace fastconv {
namespace {

bool has_winograd_pieces(const Correlation& plain, Axis axis) {
  return plain.filter.size[axis] > plain.sampling[axis].tap_period();
}

// The tile that needs the fewest multiplications along one axis, with partial tiles counted whole.
Index best_tile(const Correlation& plain, Axis axis, Index lattice) {
  // Transforming a piece or a tile costs about as much as one more point, at 64 channels.
  constexpr double kTransformPoints = 0.5;
  const Index length = plain.output.size[axis] / lattice;
  const Index longer = plain.output.size[axis] % lattice;
  Index best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (Index tile = 2; tile < kWinogradPoints; ++tile) {
    const WinogradAxis tiling(plain, axis, tile);
    const Index tiles =
        longer * ceil_divide(length + 1, tile) + (lattice - longer) * ceil_divide(length, tile);
    const double cost =
        static_cast<double>(tiles) * (static_cast<double>(tiling.products()) +
                                      kTransformPoints * static_cast<double>(tiling.pieces + 1));
    if (cost < least) {
      least = cost;
      best = tile;
    }
  }
  return best;
}

// The most terms in a chunk, as a multiple of what fits L1. From sweeps of each method.
Index most_terms(const Subject& subject, const Schedule& schedule) {
  const CacheSizes& caches = subject.machine.caches;
  const Index bytes = subject.context(schedule).bytes(1);
  const Index level1 = std::min<Index>(caches.level1, 64 << 10) / bytes;
  switch (schedule.method) {
    case MethodKind::kChannelGemm:  // A band of six rows stays in L1.
      return knob("terms", level1 / 6);
    case MethodKind::kPixelGemm:  // A few hundred pixels of columns stay in L2.
    case MethodKind::kPixelSlide:
      return knob("terms", level1 / 32);
    case MethodKind::kWinograd:  // A few dozen tiles of 36 points stay in L2.
      return knob("terms", std::min<Index>(caches.level2, 1 << 20) / bytes / 1024);
    case MethodKind::kChannelSlide:
    case MethodKind::kCol2im:
      break;
  }
  return knob("terms", level1 / 16);
}

void choose_chunk(const Subject& subject, const Correlation& plain, Schedule& schedule) {
  // Taps are cut only to keep at least this many channels, which lie side by side in memory.
  constexpr Index kLeastChannels = 16;
  // Winograd and col2im hold a block of channels for each piece or tap.
  constexpr Index kMostHeldTaps = 128;
  const MethodKind method = schedule.method;
  const Extents& size = plain.filter.size;
  const bool channels_in_lanes =
      method == MethodKind::kChannelGemm || method == MethodKind::kWinograd;
  const Index terms = std::max<Index>(most_terms(subject, schedule), 1);

  Index room =
      method == MethodKind::kWinograd || method == MethodKind::kCol2im
          ? kMostHeldTaps
          : std::max<Index>(
                1, terms / (channels_in_lanes ? std::min(size[kChannel], kLeastChannels) : 1));
  for (const Axis axis : {kWidth, kHeight, kDepth}) {
    schedule.chunk[axis] = even_block(size[axis], room);
    room = std::max<Index>(1, room / schedule.chunk[axis]);
  }

  Index per_channel = method == MethodKind::kCol2im ? 1 : product(schedule.chunk, kSpatialAxes);
  if (method == MethodKind::kWinograd) {
    const Correlation chunk = plain.reduction_part(chunks_of(plain, schedule).box(0));
    per_channel = WinogradTiling(subject.context(schedule), chunk).pieces();
  }
  schedule.chunk[kChannel] =
      even_block(size[kChannel], terms / per_channel, channels_in_lanes ? kLeastChannels : 1);
}

}  // namespace

Index even_block(Index size, Index limit, Index granule) {
  if (limit >= size) return size;
  const Index count = ceil_divide(size, std::max<Index>(limit / granule, 1) * granule);
  return std::min(size, round_up(ceil_divide(size, count), granule));
}

std::optional<std::string> objection(const Subject& subject, MethodKind method) {
  const Correlation& correlation = subject.correlation;
  if (method == MethodKind::kCol2im && !correlation.transposed) {
    return "it computes only conv_backprop_input and conv_transpose";
  }
  if (method == MethodKind::kPixelGemm && subject.is_filter_gradient) {
    return "it does not compute filter gradients";
  }
  if (method == MethodKind::kChannelSlide && correlation.filter.size[kChannel] > 1) {
    return "its sums take one channel per group";
  }
  if (method != MethodKind::kWinograd) return std::nullopt;
  if (correlation.output.type == DataType::kInt32 || correlation.output.type == DataType::kInt64) {
    return "it rounds, and integer results must be exact";
  }
  if (!has_winograd_pieces(correlation, kHeight) && !has_winograd_pieces(correlation, kWidth)) {
    return "it saves nothing unless the windows of neighbouring outputs overlap along one of the "
           "last two spatial axes";
  }
  return std::nullopt;
}

Schedule order_sums(const Subject& subject, MethodKind method) {
  Schedule schedule{.method = method};
  Correlation plain = scheduled_phase(subject.correlation, schedule, 0);
  plain.output.size = task_space(subject.correlation, schedule);
  for (const Axis axis : {kHeight, kWidth}) {
    if (!has_winograd_pieces(plain, axis)) continue;
    const Index period = plain.sampling[axis].output_period();
    const bool slides =
        method == (axis == kWidth ? MethodKind::kChannelSlide : MethodKind::kPixelSlide);
    // A sliding filter needs a few positions on each lattice to gain from it.
    if (slides && plain.output.size[axis] >= 4 * period) schedule.lattice[axis] = period;
    if (method == MethodKind::kWinograd) {
      schedule.lattice[axis] = period;
      schedule.tile[axis] = knob("tile", best_tile(plain, axis, period));
    }
  }
  choose_chunk(subject, plain, schedule);
  return schedule;
}

}  // namespace fastconv
