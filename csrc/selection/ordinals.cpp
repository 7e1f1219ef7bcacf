// Any rank of a large window, for keys of any size.
//
// A block's samples are sorted once. The window then snakes through the block as a set of ordinals:
// along a row, one row down, and back.
#include <algorithm>
#include <cstring>

#include "selection/method.hpp"
#include "selection/sorting.hpp"

namespace fastconv::selection {
namespace {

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

template <typename Key>
void select_by_ordinals(Task& task, const AllEdges& edges) {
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

  auto* first_half = task.scratch.array<Entry>(2 * count);
  Entry* sorted = sort_keys(keys, count, first_half, first_half + count);
  auto* ordinals =
      reinterpret_cast<std::uint32_t*>(first_half + (sorted == first_half ? count : 0));
  for (Index ordinal = 0; ordinal < count; ++ordinal) {
    const std::uint32_t position = position_of(sorted[ordinal]);
    ordinals[position] = static_cast<std::uint32_t>(ordinal);
    sorted[ordinal] = static_cast<Entry>(keys[position]);
  }
  std::uint32_t* chosen = ordinals + count;
  auto* members = task.scratch.array<std::uint8_t>(round_up(count, kOrdinalsPerWord));
  std::memset(members, 0, round_up(count, kOrdinalsPerWord));
  walk_through_block(task, edges, {ordinals, chosen, members, problem.rank, 0, 0, 0});

  Footprint{size}.for_each_chord([&](const Chord& row) {
    const Index start = problem.offset(row.start);
    for (Index place = start; place < start + row.length; ++place) {
      keys[place] = static_cast<Key>(sorted[chosen[place]]);
    }
  });
  task.store(buffer);
}

std::optional<Needs> needs_of_ordinals(const Problem& problem) {
  // In a larger block the window's members lie further apart, and the search for a result is
  // longer. In a smaller one the margins are sorted more often.
  constexpr Index kSamplesPerMember = 32;
  constexpr Index kFewestSamples = 2000;
  constexpr Index kSamplesInCache = 16000;
  const Index samples =
      std::clamp(kSamplesPerMember * problem.footprint.count(), kFewestSamples, kSamplesInCache);
  return Needs{
      .cycles_per_result = 45 + 3 * static_cast<double>(problem.footprint.chords()),
      .cycles_per_sample = 10 + 5 * static_cast<double>(std::min<Index>(problem.key_bytes, 3)),
      .bytes_per_sample = problem.key_bytes + 2 * Index{sizeof(Entry)} + 1,
      .block_samples = samples};
}

Selector prepare_ordinals(const Problem& problem) {
  auto* select = select_by_ordinals<std::int64_t>;
  if (problem.key_bytes == 1) select = select_by_ordinals<std::int8_t>;
  if (problem.key_bytes == 2) select = select_by_ordinals<std::int16_t>;
  if (problem.key_bytes == 4) select = select_by_ordinals<std::int32_t>;
  AllEdges edges;
  for (const Role role : kRoles) edges[role] = edges_along(problem, role);
  return [select, edges = std::move(edges)](Task& task) { select(task, edges); };
}

}  // namespace

constinit const Method kOrdinals = {"ordinals", false, false, needs_of_ordinals, prepare_ordinals};

}  // namespace fastconv::selection
