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
  // Transforming a piece or a tile costs about as much as half a point, at 64 channels.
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

// The most terms in a chunk: products for the direct methods, pieces times channels for Winograd,
// and channels for col2im.
Index most_terms(const Subject& subject, const Schedule& schedule) {
  const Index level1 =
      std::min<Index>(subject.machine.caches.level1, 64 << 10) / subject.context(schedule).bytes(1);
  switch (schedule.method) {
    case MethodKind::kChannelGemm:
      return level1 / 6;  // A band of six rows stays in L1.
    case MethodKind::kChannelDot:
      return std::min(level1 / 6, kLongestChain * subject.context(schedule).lanes());
    case MethodKind::kPixelGemm:
    case MethodKind::kWinograd:
      return level1 / 32;  // 256 floats; Winograd was timed from 64 to 512.
    case MethodKind::kCol2im:
      return level1 / 16;
    default:  // A sliding filter's chunk is one chain.
      return std::min(level1 / (schedule.method == MethodKind::kPixelSlide ? 32 : 16),
                      kLongestChain);
  }
}

// Winograd holds a block of channels for each piece, and col2im for each pixel that the taps span.
bool holds_too_much(const Subject& subject, const Correlation& plain, const Schedule& schedule) {
  constexpr Index kMostPieces = 32;
  constexpr double kMostSpannedPixels = 1024;
  if (schedule.method == MethodKind::kWinograd) {
    const Correlation chunk = plain.reduction_part(chunks_of(plain, schedule).box(0));
    return WinogradTiling(subject.context(schedule), chunk).pieces() > kMostPieces;
  }
  double pixels = 1;
  for (const Axis axis : kSpatialAxes) {
    const Sampling& sampling = plain.sampling[axis];
    const Index span = (schedule.chunk[axis] - 1) * sampling.dilation / sampling.stride + 1;
    pixels *= static_cast<double>(std::min(span, plain.input.size[axis]));
  }
  return schedule.method == MethodKind::kCol2im && pixels > kMostSpannedPixels;
}

void choose_chunk(const Subject& subject, const Correlation& plain, Schedule& schedule) {
  // Channels that lie side by side are kept together in multiples of this: the widest vector.
  constexpr Index kChannelRun = 16;
  // For the methods whose terms are pieces or channels, not taps.
  constexpr Index kMostTaps = 128;
  const MethodKind method = schedule.method;
  const Extents& size = plain.filter.size;
  const bool direct = static_cast<int>(method) < kDirectMethods;
  const bool in_runs = method == MethodKind::kChannelGemm || method == MethodKind::kChannelDot ||
                       method == MethodKind::kWinograd;
  const Index run = in_runs ? std::min(size[kChannel], kChannelRun) : 1;
  const Index terms = most_terms(subject, schedule);

  Index room = direct ? terms / run : kMostTaps;
  // col2im adds tap after tap, so its chain of taps shares the error with that of its channels.
  if (scatters(method)) {
    room = std::min(room, kLongestChain + kLongestSeries - std::min(size[kChannel], kLongestChain));
  }
  for (const Axis axis : {kWidth, kHeight, kDepth}) {
    schedule.chunk[axis] = even_block(size[axis], room);
    room /= schedule.chunk[axis];
  }
  for (const Axis axis : kSpatialAxes) {
    Index& taps = schedule.chunk[axis];
    while (taps > 1 && holds_too_much(subject, plain, schedule))
      taps = even_block(size[axis], taps / 2);
  }

  Index per_channel = direct ? product(schedule.chunk, kSpatialAxes) : 1;
  if (method == MethodKind::kWinograd) {
    const Correlation chunk = plain.reduction_part(chunks_of(plain, schedule).box(0));
    per_channel = WinogradTiling(subject.context(schedule), chunk).pieces();
  }
  schedule.chunk[kChannel] = even_block(size[kChannel], terms / per_channel, run);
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
  if (subject.is_filter_gradient && entry_for(method).gradient == nullptr) {
    return "it does not compute filter gradients";
  }
  if (method == MethodKind::kGroupSlide && correlation.filter.size[kChannel] > 1) {
    return "its sums take one channel per group";
  }
  if (method == MethodKind::kChannelDot &&
      correlation.filter.size[kChannel] % subject.context({}).lanes() != 0) {
    return "its sums take whole vectors of channels";
  }
  if (method != MethodKind::kWinograd) return std::nullopt;
  if (is_integer(correlation.output.type)) {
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
        is_sliding(method) && (axis == kHeight) == (method == MethodKind::kPixelSlide);
    // A sliding filter needs a few positions on each lattice to gain from it.
    if (slides && plain.output.size[axis] >= 4 * period) schedule.lattice[axis] = period;
    if (method == MethodKind::kWinograd) {
      schedule.lattice[axis] = period;
      schedule.tile[axis] = best_tile(plain, axis, period);
    }
  }
  choose_chunk(subject, plain, schedule);
  return schedule;
}

}  // namespace fastconv
