// The least sample under any footprint.
//
// The block becomes a *table*, in which each key is the least of a small box of samples, and a few
// passes in place make that box grow. For a whole box the table is then the result. Any other
// footprint is a set of chords (Urbach and Wilkinson, 2008). The table grows to each chord's length
// in turn, and a chord is then a single load.
#include <algorithm>
#include <span>
#include <utility>

#include "selection/method.hpp"

namespace fastconv::selection {
namespace {

// A pass costs about as much as this many loads, beyond those that it makes.
constexpr Index kLoadsPerPass = 3;
// A pass makes the table's box four times as long. The last may do this much, to save another.
constexpr Index kMostGrowth = 8;
// Beyond what two passes do, running_least() is quicker.
constexpr Index kMostListedGrowth = 4 * kMostGrowth;
// So many loads of a block take a few milliseconds at most. Ctrl-C is looked for between passes.
constexpr Index kMostLoads = 64;

class Table {
 public:
  // `keys` holds the samples that the task's results read through a box of `size`.
  Table(Task& task, std::byte* keys, const Triple& size)
      : task_(task), problem_(task.problem), keys_(keys), extent_(task.size()) {
    for (const Role role : kRoles) extent_[role] += size[role] - 1;
  }

  Index length(Role role) const { return length_[role]; }

  void grow(Role role, Index wanted) {
    while (length_[role] < wanted) {
      const Index own = length_[role];
      const bool is_far = wanted > kMostListedGrowth * own;
      if (is_far && step(role) * own % problem_.kernels().lanes == 0) {
        grow_by_running(role, wanted / own);
      } else {
        // Powers of four lead to a length that is a whole number of vectors.
        grow_by_listing(role, wanted <= kMostGrowth * own ? wanted : 4 * own);
      }
      extent_[role] -= length_[role] - own;
      task_.team.checkpoint();
    }
  }

 private:
  Index step(Role role) const {
    Triple place = {};
    place[role] = 1;
    return problem_.offset(place);
  }

  void grow_by_listing(Role role, Index length) {
    const Index added = length - length_[role];
    std::array<Index, kMostGrowth> offsets{};
    Windows windows = task_.windows(keys_, keys_);
    for (Index first = 0; first < length; first += length_[role]) {
      offsets[windows.count++] = std::min(first, added) * step(role);
    }
    Triple size = extent_;
    size[role] -= added;
    windows.offsets = offsets.data();
    windows.slices = size[kSlices];
    windows.rows = size[kRows];
    windows.width = size[kColumns] * problem_.grid.channels;
    problem_.kernels().least(windows);
    length_[role] = length;
  }

  // Only along the columns may the table have grown already.
  void grow_by_running(Role role, Index factor) {
    const Index own_step = step(role) * length_[role];
    const Index width = extent_[kColumns] * problem_.grid.channels;
    RunningLeast running = {keys_, 0, 0, width, own_step, own_step, factor};
    if (role == kColumns) {
      running.lines = extent_[kRows];
      running.line_stride = step(kRows);
      for (Index slice = 0; slice < extent_[kSlices]; ++slice) {
        running.keys = keys_ + slice * step(kSlices) * problem_.key_bytes;
        problem_.kernels().running_least(running);
      }
    } else {
      const Role other = role == kRows ? kSlices : kRows;
      running.lines = extent_[other];
      running.line_stride = step(other);
      running.extent += (extent_[role] - 1) * own_step;
      running.width = width;
      problem_.kernels().running_least(running);
    }
    length_[role] *= factor;
  }

  Task& task_;
  const Problem& problem_;
  std::byte* keys_;
  Triple extent_;  // Of the keys that are valid.
  Triple length_ = {1, 1, 1};
};

// The results, which take the least of more and more loads from the table.
class Results {
 public:
  Results(Task& task, const std::byte* table, std::byte* results)
      : task_(task),
        windows_(task.windows(table, results)),
        own_offset_((results - table) / task.problem.key_bytes) {}

  void add(Index offset) {
    offsets_[count_++] = offset;
    if (count_ == kMostLoads) flush();
  }

  // Must be called before the table changes.
  void flush() {
    if (count_ == 0) return;
    if (has_values_) offsets_[count_++] = own_offset_;
    windows_.offsets = offsets_.data();
    windows_.count = std::exchange(count_, 0);
    task_.problem.kernels().least(windows_);
    has_values_ = true;
    task_.team.checkpoint();
  }

 private:
  Task& task_;
  Windows windows_;
  Index own_offset_;
  std::array<Index, kMostLoads + 1> offsets_{};
  Index count_ = 0;
  bool has_values_ = false;
};

std::vector<Chord> chords_by_length(const Footprint& footprint) {
  std::vector<Chord> chords;
  footprint.for_each_chord([&](const Chord& chord) { chords.push_back(chord); });
  std::ranges::sort(chords, {}, &Chord::length);
  return chords;
}

void grow_to_box(Table& table, const Triple& size) {
  for (const Role role : {kColumns, kRows, kSlices}) table.grow(role, size[role]);
}

void add_chords(const Problem& problem, std::span<const Chord> chords, Table& table,
                Results& results) {
  for (Index index = 0; index < std::ssize(chords); ++index) {
    const Chord& chord = chords[index];
    // A chord that is longer than the table's box takes several loads. Growing saves those for this
    // chord and all later ones, and costs two passes.
    const Index loads = ceil_divide(chord.length, table.length(kColumns));
    if ((loads - 1) * (std::ssize(chords) - index) > 2 * kLoadsPerPass + loads) {
      results.flush();
      table.grow(kColumns, chord.length);
    }
    const Index length = table.length(kColumns);
    for (Index first = 0; first < chord.length; first += length) {
      results.add(problem.offset(chord.start) +
                  std::min(first, chord.length - length) * problem.grid.channels);
    }
  }
}

void select_least_of_box(Task& task) {
  const Triple& size = task.problem.footprint.size;
  std::byte* keys = task.new_buffer();
  task.load(task.problem.whole(), keys);
  Table table(task, keys, size);
  grow_to_box(table, size);
  task.store(keys);
}

// `chords` are those of the whole footprint, unless that comes in parts.
void select_least_of_parts(Task& task, const std::vector<Chord>& chords) {
  const Problem& problem = task.problem;
  std::byte* keys = task.new_buffer();
  std::byte* least = task.new_buffer();
  Results results(task, keys, least);
  problem.for_each_part([&](const Region& region) {
    const Footprint part = problem.footprint.part(region);
    task.load(region, keys);
    Table table(task, keys, part.size);
    if (part.mask == nullptr) {
      grow_to_box(table, part.size);
      results.add(0);
    } else if (chords.empty()) {
      add_chords(problem, chords_by_length(part), table, results);
    } else {
      add_chords(problem, chords, table, results);
    }
    results.flush();
  });
  task.store(least);
}

std::optional<Needs> needs_of_extremes(const Problem& problem) {
  if (problem.rank != 0) return std::nullopt;
  const Footprint& footprint = problem.footprint;
  // A pass takes about two cycles a vector, and a box two passes an axis.
  const double per_pass = 2.0 / static_cast<double>(problem.kernels().lanes);
  if (footprint.mask != nullptr) {
    return Needs{per_pass * static_cast<double>(footprint.chords()), per_pass,
                 2 * problem.key_bytes};
  }
  const auto axes = std::ranges::count_if(footprint.size, [](Index size) { return size > 1; });
  const Index buffers = problem.part == footprint.size ? 1 : 2;
  return Needs{per_pass * static_cast<double>(axes), per_pass * static_cast<double>(axes),
               buffers * problem.key_bytes};
}

Selector prepare_extremes(const Problem& problem) {
  const bool is_whole = problem.part == problem.footprint.size;
  if (is_whole && problem.footprint.mask == nullptr) return select_least_of_box;
  return [chords = is_whole ? chords_by_length(problem.footprint) : std::vector<Chord>()](
             Task& task) { select_least_of_parts(task, chords); };
}

}  // namespace

constinit const Method kExtremes = {"extremes", true, true, needs_of_extremes, prepare_extremes};

}  // namespace fastconv::selection
