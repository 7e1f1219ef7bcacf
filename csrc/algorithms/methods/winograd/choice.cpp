#include "algorithms/methods/winograd/choice.hpp"

#include <algorithm>
#include <array>

#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {
namespace {

struct AxisTile {
  Index outputs;
  Index points;
};

void set_tile(Schedule& schedule, Axis axis, const AxisTile& tile) {
  schedule.tile[axis] = tile.outputs;
  schedule.transform[axis] = tile.points;
}

// The multiplications along one axis of a schedule, with partial tiles counted whole.
double cost_along(const Correlation& plain, Axis axis, const Schedule& schedule) {
  const Index lattice = schedule.lattice[axis];
  const Index length = plain.output.size[axis] / lattice;
  const Index longer = plain.output.size[axis] % lattice;
  const WinogradAxis tiling(plain, axis, schedule);
  const Index tiles = longer * ceil_divide(length + 1, tiling.tile) +
                      (lattice - longer) * ceil_divide(length, tiling.tile);
  // At 64 channels, a transform to six points takes half as long as one point's products.
  const double transforms = static_cast<double>((tiling.pieces + 1) * tiling.points()) / 12;
  // Eight points round more, so they must save enough to be worth it.
  const double handicap = tiling.points() == kManyWinogradPoints ? 1.05 : 1;
  return handicap * static_cast<double>(tiles) *
         (static_cast<double>(tiling.products()) + transforms);
}

void keep_cheaper(const Correlation& plain, const Schedule& trial, Schedule& best) {
  const auto cost = [&](const Schedule& schedule) {
    return cost_along(plain, kHeight, schedule) * cost_along(plain, kWidth, schedule);
  };
  if (cost(trial) < cost(best)) best = trial;
}

// Tries a tile along one axis.
void consider(const Correlation& plain, Axis axis, const AxisTile& tile, Schedule& best) {
  Schedule trial = best;
  set_tile(trial, axis, tile);
  if (best.tile[axis] == 1 || cost_along(plain, axis, trial) < cost_along(plain, axis, best)) {
    best = trial;
  }
}

// Eight points save half the products of a 5x5 filter. On a Zen 3 they gave 3x3 filters at most 5%.
// Under other filters of two axes they round more than the guard can vouch for.
bool may_take_many_points(const Scenario& scenario, const Correlation& plain,
                          const Schedule& best) {
  if (best.tile[kHeight] == 1 || best.tile[kWidth] == 1) return true;
  return best.tile[kDepth] == 1 && std::ranges::all_of(std::array{kHeight, kWidth}, [&](Axis axis) {
           return scenario.correlation.filter.size[axis] == 5 && plain.filter.size[axis] == 5 &&
                  plain.sampling[axis].tap_period() == 1;
         });
}

void consider_many_points(const Correlation& plain, Schedule& best) {
  const bool has_two_axes = best.tile[kHeight] > 1 && best.tile[kWidth] > 1;
  const Index largest = has_two_axes ? kSmallestTileOfMany : kLargestTileOfMany;
  for (Index outputs = kSmallestTileOfMany; outputs <= largest; ++outputs) {
    Schedule trial = best;
    bool fills_pieces = true;
    for (const Axis axis : {kHeight, kWidth}) {
      if (best.tile[axis] == 1) continue;
      set_tile(trial, axis, {outputs, kManyWinogradPoints});
      fills_pieces &= WinogradAxis(plain, axis, trial).full_pieces > 0;
    }
    if (fills_pieces) keep_cheaper(plain, trial, best);
  }
}

}  // namespace

Index fewest_taps(const Correlation& whole) {
  return whole.filter.size[kWidth] / (whole.transposed ? whole.sampling[kWidth].tap_period() : 1);
}

void choose_tiles(const Scenario& scenario, const Correlation& plain, Schedule& schedule) {
  schedule.has_local_tiles = scenario.must_stay_local;
  if (schedule.has_local_tiles) {
    schedule.lattice[kWidth] = plain.sampling[kWidth].output_period();
    for (const Index points : {kFewWinogradPoints, kWinogradPoints, kManyWinogradPoints}) {
      if (fewest_taps(scenario.correlation) >= points - 1)
        consider(plain, kWidth, {2, points}, schedule);
    }
    return;
  }
  for (const Axis axis : {kHeight, kWidth}) {
    if (!plain.windows_overlap(axis)) continue;
    schedule.lattice[axis] = plain.sampling[axis].output_period();
    for (Index outputs = 2; outputs < kWinogradPoints; ++outputs) {
      consider(plain, axis, {outputs, kWinogradPoints}, schedule);
    }
  }
  if (may_take_many_points(scenario, plain, schedule)) consider_many_points(plain, schedule);
}

}  // namespace fastconv
