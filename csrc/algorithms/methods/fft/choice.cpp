#include "algorithms/methods/fft/choice.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "algorithms/drivers/correlate.hpp"
#include "algorithms/methods/fft/tiling.hpp"

namespace fastconv {
namespace {

// One way to cut one axis.
struct Cut {
  Index points;
  Index taps;
  Index chunks;
  Index tiles;
};

// For each useful size of transform, finds the tile and chunk that need the fewest transforms.
std::vector<Cut> cuts_of(Index outputs, Index taps, Index least_points, Index most_points) {
  std::vector<Cut> cuts;
  for (Index points = least_points; points <= most_points; points *= 2) {
    Cut best{};
    const Index half = ceil_divide(points, 2);
    // Three chunks are tried: half the points, as many as leave room for just the outputs, and the
    // whole filter.
    for (const Index limit : {half, points + 1 - std::min(outputs, half), std::min(taps, points)}) {
      const Index chunk = even_block(taps, limit);
      const Cut cut{points, chunk, ceil_divide(taps, chunk),
                    ceil_divide(outputs, points - chunk + 1)};
      const auto count = [](const Cut& of) { return static_cast<double>(of.chunks) * of.tiles; };
      if (best.points == 0 || count(cut) < count(best)) best = cut;
    }
    cuts.push_back(best);
  }
  return cuts;
}

// Whether the smallest possible task, one pair of tiles for one output channel, fits the workspace.
bool fits_workspace(const Scenario& scenario, const Schedule& schedule, Index chunks) {
  const Context context = scenario.context(schedule);
  const FftTiling tiling(context);
  const Index channels = schedule.chunk[kChannel];
  // The driver's buffers of outputs: three for a complex sum, and one for each level of its tree.
  Index buffers = scenario.is_complex() ? 3 : 1;
  for (Index covered = kLongestSeries; covered < chunks; covered *= kLongestSeries) ++buffers;
  const Index elements = plane_count(schedule.chunk) * tiling.plane_elements() +
                         channels * tiling.filter_elements(product(schedule.chunk, kSpatialAxes)) +
                         buffers * product(schedule.tile, kSpatialAxes);
  // The planner allows a task half of the workspace. The last MiB is for tables and outliers.
  return context.bytes(elements) <= kWorkspaceLimitBytes / 2 - (1 << 20);
}

}  // namespace

void choose_transform(const Scenario& scenario, const Correlation& plain, Schedule& schedule) {
  // No larger plane fits the workspace beside its filter.
  const Index most_points = (Index{1} << 20) / element_bytes(scenario.accumulator());
  const Index lanes = scenario.lanes();
  const Extents& filter = plain.filter.size;
  std::array<std::vector<Cut>, kAxes> cuts;
  for (const Axis axis : kSpatialAxes) {
    schedule.lattice[axis] = filter[axis] > 1 ? plain.sampling[axis].dilation : 1;
    const Index outputs = ceil_divide(plain.output.size[axis], schedule.lattice[axis]);
    const Index whole = 2 * (outputs + filter[axis] - 1) - 1;
    const Index least = axis == kWidth ? lanes : 1;
    cuts[axis] =
        cuts_of(outputs, filter[axis], least, std::clamp(whole, least * least, most_points));
  }

  Schedule candidate = schedule;
  const Context context = scenario.context(candidate);
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](const std::array<Cut, kAxes>& cut) {
    double tiles = 1;
    Index chunks = 1;
    Axis paired = kWidth;
    // The number of planes for each tile, if tiles are paired along this axis. An odd count leaves
    // one tile without a partner.
    const auto share = [&](Axis axis) {
      return static_cast<double>(ceil_divide(cut[axis].tiles, 2)) / cut[axis].tiles;
    };
    for (const Axis axis : {kWidth, kHeight, kDepth}) {
      candidate.transform[axis] = cut[axis].points;
      candidate.chunk[axis] = cut[axis].taps;
      candidate.tile[axis] = cut[axis].points - cut[axis].taps + 1;
      tiles *= static_cast<double>(cut[axis].tiles);
      chunks *= cut[axis].chunks;
      if (share(axis) < share(paired)) paired = axis;
    }
    candidate.tile[paired] *= 2;
    const FftTiling tiling(context);
    // The spectra of a chunk's channels are read once for each output, so they should stay in L2.
    const Index cached = scenario.machine.caches.level2 / 2 / context.bytes(2 * tiling.points());
    const Index inputs =
        even_block(filter[kChannel], std::clamp<Index>(cached, 1, kLongestChain / 4));
    candidate.chunk[kChannel] = inputs;
    chunks *= ceil_divide(filter[kChannel], inputs);

    // The extra pair stands for the time that threads wait for each other.
    const Index outputs = filter[kFilterOutput];
    const double moves = static_cast<double>(chunks) *
                         ((tiles * share(paired) + 1) * tiling.pair_moves(inputs, outputs) +
                          static_cast<double>(inputs * outputs) * tiling.transform_moves());
    if (moves < least && fits_workspace(scenario, candidate, chunks)) {
      least = moves;
      schedule = candidate;
    }
  };
  for (const Cut& depth : cuts[kDepth]) {
    for (const Cut& height : cuts[kHeight]) {
      for (const Cut& width : cuts[kWidth]) {
        const Index points = depth.points * height.points * width.points;
        if (points > most_points) break;
        if (points >= lanes * lanes) consider({{{}, {}, {}, depth, height, width}});
      }
    }
  }
}

}  // namespace fastconv
