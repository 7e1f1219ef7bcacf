// Any rank of a large window, for keys of any size.
//
// A block's samples are sorted once, and replaced by their ordinals. Those fit in 16 bits, so a
// window of moderate size can bisect them. A larger one snakes through the block as a set of
// ordinals: along a row, one row down, and back.
#include <algorithm>
#include <cstring>
#include <limits>

#include "selection/counting.hpp"
#include "selection/sorting.hpp"

namespace fastconv::selection {
namespace {

// The two lists of a sort of so many samples take half of a small L2.
constexpr Index kSamplesInCache = 16000;
// A few milliseconds of walking, after which Ctrl-C is looked for.
constexpr Index kEdgesPerCheckpoint = 1 << 21;

// What a step forwards along one axis changes.
struct Edges {
  Index step = 0;
  std::vector<std::int32_t> leaving;
  std::vector<std::int32_t> entering;

  Move move(Index direction) const {
    if (direction > 0) return {step, leaving.data(), entering.data(), std::ssize(leaving)};
    return {-step, entering.data(), leaving.data(), std::ssize(leaving)};
  }
};
using AllEdges = std::array<Edges, sweep::kWindowAxes>;

Edges edges_along(const Problem& problem, Role role) {
  const auto moved = [&](Triple place, Index by) {
    place[role] += by;
    return place;
  };
  Edges edges{problem.offset(moved({}, 1))};
  if (problem.grid.axes[role].block == 1) return edges;
  problem.footprint.for_each_place([&](const Triple& place) {
    if (!problem.footprint.contains(moved(place, -1))) {
      edges.leaving.push_back(static_cast<std::int32_t>(problem.offset(place)));
    }
    if (!problem.footprint.contains(moved(place, 1))) {
      edges.entering.push_back(static_cast<std::int32_t>(problem.offset(moved(place, 1))));
    }
  });
  return edges;
}

void walk_through_block(Task& task, const AllEdges& edges, Walk walk) {
  const Problem& problem = task.problem;
  problem.footprint.for_each_place(
      [&](const Triple& place) { walk.members[walk.ordinals[problem.offset(place)]] = 0xFF; });
  problem.table->walk(walk, {}, 1);
  Index until_checkpoint = kEdgesPerCheckpoint;
  const auto go = [&](Role role, Index direction, Index steps) {
    const Move move = edges[role].move(direction);
    while (steps > 0) {
      const Index now = steps * move.edges < until_checkpoint
                            ? steps
                            : std::min(steps, until_checkpoint / move.edges + 1);
      problem.table->walk(walk, move, now);
      steps -= now;
      until_checkpoint -= now * move.edges;
      if (until_checkpoint > 0) continue;
      task.team.checkpoint();
      until_checkpoint = kEdgesPerCheckpoint;
    }
  };
  const Triple size = task.size();
  for (Index slice = 0, down = 1, across = 1; slice < size[kSlices]; ++slice, down = -down) {
    if (slice > 0) go(kSlices, 1, 1);
    for (Index row = 0; row < size[kRows]; ++row, across = -across) {
      if (row > 0) go(kRows, down, 1);
      go(kColumns, across, size[kColumns] - 1);
    }
  }
}

// `choose(ordinals, chosen)` finds the ordinal of each result. Both arrays go by position.
template <typename Key, typename Ordinal, typename Choose>
void select_among_sorted(Task& task, const Choose& choose) {
  const Problem& problem = task.problem;
  const Index count = problem.buffer_keys();
  std::byte* buffer = task.new_buffer();
  Key* keys = reinterpret_cast<Key*>(buffer);
  const Triple size = task.size();
  // A last, ragged block leaves gaps in the buffer. They are sorted too, but enter no window.
  if (std::ranges::any_of(kRoles,
                          [&](Role role) { return size[role] < problem.grid.axes[role].block; })) {
    std::fill_n(keys, count, 0);
  }
  task.load(problem.whole(), buffer);

  auto* first = task.scratch.array<Entry>(count);
  auto* second = task.scratch.array<Entry>(count);
  Entry* sorted = sort_keys(keys, count, first, second);
  auto* ordinals = reinterpret_cast<Ordinal*>(sorted == first ? second : first);
  for (Index ordinal = 0; ordinal < count; ++ordinal) {
    const std::uint32_t position = position_of(sorted[ordinal]);
    ordinals[position] = static_cast<Ordinal>(ordinal);
    sorted[ordinal] = static_cast<Entry>(keys[position]);
  }
  Ordinal* chosen = ordinals + count;
  choose(ordinals, chosen);

  Footprint{size}.for_each_chord([&](const Chord& row) {
    const Index start = problem.offset(row.start);
    for (Index place = start; place < start + row.length; ++place) {
      keys[place] = static_cast<Key>(sorted[chosen[place]]);
    }
  });
  task.store(buffer);
}

template <typename Ordinal, typename Choose>
void select_by_ordinals(Task& task, const Choose& choose) {
  const Index bytes = task.problem.key_bytes;
  if (bytes == 1) select_among_sorted<std::int8_t, Ordinal>(task, choose);
  if (bytes == 2) select_among_sorted<std::int16_t, Ordinal>(task, choose);
  if (bytes == 4) select_among_sorted<std::int32_t, Ordinal>(task, choose);
  if (bytes == 8) select_among_sorted<std::int64_t, Ordinal>(task, choose);
}

Needs needs_of_sorting(const Problem& problem, double cycles_per_result, Index block_samples) {
  return {.cycles_per_result = cycles_per_result,
          .cycles_per_sample = 15 + 5 * static_cast<double>(std::min<Index>(problem.key_bytes, 3)),
          .bytes_per_sample = problem.key_bytes + 2 * Index{sizeof(Entry)} + 1,
          .block_samples = block_samples};
}

std::optional<Needs> needs_of_walking(const Problem& problem) {
  // In a larger block the window's members lie further apart, and the search for a result is
  // longer. In a smaller one the margins are sorted more often.
  constexpr Index kSamplesPerMember = 32;
  constexpr Index kFewestSamples = 4000;
  return needs_of_sorting(
      problem, 70 + 4.5 * static_cast<double>(problem.footprint.chords()),
      std::clamp(kSamplesPerMember * problem.footprint.count(), kFewestSamples, kSamplesInCache));
}

Selector prepare_walking(const Problem& problem) {
  AllEdges edges;
  for (const Role role : kRoles) edges[role] = edges_along(problem, role);
  return [edges = std::move(edges)](Task& task) {
    select_by_ordinals<std::uint32_t>(
        task, [&](const std::uint32_t* ordinals, std::uint32_t* chosen) {
          const Index places = round_up(task.problem.buffer_keys(), kOrdinalsPerWord);
          auto* members = task.scratch.array<std::uint8_t>(places);
          std::memset(members, 0, places);
          walk_through_block(task, edges, {ordinals, chosen, members, task.problem.rank, 0, 0, 0});
        });
  };
}

std::optional<Needs> needs_of_bisected_ordinals(const Problem& problem) {
  // Walking is quicker long before this, and a block for a larger box could have too many samples.
  constexpr Index kLargestBox = 400;
  if (problem.key_bytes <= 2 || problem.footprint.volume() > kLargestBox) return std::nullopt;
  // Its ordinals differ by up to 14 bits, and fewer within most windows.
  constexpr double kRounds = 13;
  Needs needs = needs_of_sorting(
      problem, bisection_cycles(problem, problem.table->by_key[1], kRounds), kSamplesInCache);
  needs.most_samples = std::numeric_limits<std::int16_t>::max();
  return needs;
}

Selector prepare_bisected_ordinals(const Problem& problem) {
  return [offsets = problem.offsets(problem.footprint)](Task& task) {
    select_by_ordinals<std::int16_t>(task, [&](const std::int16_t* ordinals, std::int16_t* chosen) {
      bisect(task, task.problem.table->by_key[1], offsets,
             task.windows(reinterpret_cast<const std::byte*>(ordinals),
                          reinterpret_cast<std::byte*>(chosen)));
    });
  };
}

}  // namespace

constinit const Method kWalking = {"walking", false, false, needs_of_walking, prepare_walking};
constinit const Method kBisectedOrdinals = {"bisected_ordinals", false, false,
                                            needs_of_bisected_ordinals, prepare_bisected_ordinals};

}  // namespace fastconv::selection
