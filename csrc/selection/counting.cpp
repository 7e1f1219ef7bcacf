// The three methods that find a rank by counting the samples below some value.
#include "selection/counting.hpp"

#include <algorithm>
#include <cstring>

namespace fastconv::selection {
namespace {

// A copy of a larger window would not stay in L1 or L2, and other methods are quicker long before.
constexpr Index kLargestBisectedWindow = 2048;

std::optional<Needs> needs_of_bisection(const Problem& problem) {
  if (problem.kernels().bisect == nullptr || problem.footprint.count() > kLargestBisectedWindow) {
    return std::nullopt;
  }
  // Few images use all 16 bits within one window.
  const double rounds = problem.key_bytes == 1 ? 8 : 15;
  return Needs{bisection_cycles(problem, problem.kernels(), rounds), 0, problem.key_bytes};
}

Selector prepare_bisection(const Problem& problem) {
  return [offsets = problem.offsets(problem.footprint)](Task& task) {
    std::byte* keys = task.new_buffer();
    task.load(task.problem.whole(), keys);
    bisect(task, task.problem.kernels(), offsets, task.windows(keys, keys));
    task.store(keys);
  };
}

// The last resort, for a window that does not fit the workspace: all parts are loaded for each bit.
std::optional<Needs> needs_of_bisection_in_parts(const Problem& problem) {
  const auto bits = static_cast<double>(8 * problem.key_bytes);
  const double loads =
      static_cast<double>(problem.footprint.count()) / static_cast<double>(problem.kernels().lanes);
  return Needs{bits * (loads + 4), bits, 2 * problem.key_bytes + Index{sizeof(Index)}};
}

void bisect_in_parts(Task& task) {
  const Problem& problem = task.problem;
  std::byte* samples = task.new_buffer();
  std::byte* trials = task.new_buffer();
  Windows windows = task.windows(samples, trials);
  std::array<Index, kMostCounted> offsets{};
  windows.offsets = offsets.data();
  windows.spare = task.scratch.array<Index>(problem.buffer_keys());
  std::memset(windows.spare, 0, problem.buffer_keys() * sizeof(Index));
  // The first trial is the middle of all keys.
  std::memset(trials, 0, problem.buffer_keys() * problem.key_bytes);
  const auto count_listed = [&] {
    problem.kernels().count_below(windows);
    windows.count = 0;
    task.team.checkpoint();
  };
  for (int bit = static_cast<int>(8 * problem.key_bytes) - 1; bit >= 0; --bit) {
    problem.for_each_part([&](const Region& part) {
      task.load(part, samples);
      problem.footprint.part(part).for_each_place([&](const Triple& place) {
        offsets[windows.count++] = problem.offset(place);
        if (windows.count == kMostCounted) count_listed();
      });
      count_listed();
    });
    problem.kernels().decide_bit(windows, bit);
  }
  task.store(trials);
}

// The histograms of so many columns take half of a small L2.
constexpr Index kHistogramColumns = 512;

std::optional<Needs> needs_of_histograms(const Problem& problem) {
  const Footprint& box = problem.footprint;
  if (problem.key_bytes != 1 || box.mask != nullptr || box.size[kSlices] > 1 ||
      box.size[kRows] > kTallestHistogramBox || box.volume() > kLargestHistogramBox ||
      box.size[kColumns] > kHistogramColumns) {
    return std::nullopt;
  }
  const double vectors = static_cast<double>(kBins) / static_cast<double>(problem.kernels().lanes);
  return Needs{.cycles_per_result = 3 * vectors + 6,
               .cycles_per_sample = 2 * vectors,
               .bytes_per_sample = 2,
               .widest_block = std::max(kHistogramColumns, 4 * box.size[kColumns])};
}

void select_by_histograms(Task& task) {
  const Problem& problem = task.problem;
  const Triple& box = problem.footprint.size;
  const auto [slices, rows, columns] = task.size();
  std::byte* samples = task.new_buffer();
  std::byte* results = task.new_buffer();
  auto* histograms = task.scratch.array<std::int8_t>((columns + box[kColumns]) * kBins);
  task.load(problem.whole(), samples);
  for (Index slice = 0; slice < slices; ++slice) {
    const Index start = problem.offset({slice, 0, 0});
    problem.table->box_histograms({reinterpret_cast<const std::int8_t*>(samples + start),
                                   reinterpret_cast<std::int8_t*>(results + start), rows, columns,
                                   problem.grid.row_stride, box[kRows], box[kColumns], problem.rank,
                                   histograms});
  }
  task.store(results);
}

}  // namespace

double bisection_cycles(const Problem& problem, const KeyKernels& kernels, double rounds) {
  // The copy of the window, and then in each round half a cycle a sample and the wait for the
  // count.
  const auto samples = static_cast<double>(problem.footprint.count());
  return (1.5 * samples + rounds * (0.55 * samples + 16)) / static_cast<double>(kernels.lanes);
}

void bisect(Task& task, const KeyKernels& kernels, const std::vector<Index>& offsets,
            Windows windows) {
  windows.offsets = offsets.data();
  windows.count = std::ssize(offsets);
  windows.spare = task.scratch.bytes(round_up(windows.count, 4) * kCacheLineBytes);
  kernels.bisect(windows);
}

constinit const Method kBisection = {"bisection", true, false, needs_of_bisection,
                                     prepare_bisection};
constinit const Method kBisectionInParts = {
    "bisection_in_parts", true, true, needs_of_bisection_in_parts,
    [](const Problem&) { return Selector(bisect_in_parts); }};
constinit const Method kHistograms = {
    "histograms", false, false, needs_of_histograms,
    [](const Problem&) { return Selector(select_by_histograms); }};

}  // namespace fastconv::selection
