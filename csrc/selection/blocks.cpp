#include "selection/blocks.hpp"

#include <algorithm>

#include "sweep/plan.hpp"

namespace fastconv::selection {
namespace {

// The samples under a part of a footprint take at most so much, which leaves room for a block that
// is as large again along each axis.
constexpr double kLargestPartBytes = 1 << 19;
// The rest of the workspace holds tables: chords, copies of a window, histograms.
constexpr double kLargestBlockBytes = 0.75 * sweep::kLargestWindowBytes;
// Each row of a block starts new streams from and to memory, which costs as much as this many
// bytes. So rows are seldom cut. This and the next are from timings on a Zen 3.
constexpr double kBytesPerRowStart = 4096;
// Loading or storing a byte, with the wait for memory.
constexpr double kCyclesPerByte = 0.15;
// Smaller blocks let threads that run unevenly share the work.
constexpr Index kTasksPerThread = 8;

class Cutter {
 public:
  Cutter(Problem& problem, const Method& method)
      : problem_(problem), grid_(problem.grid), method_(method) {
    problem.part = problem.footprint.size;
    while (method.takes_parts &&
           samples({1, 1, 1}) * static_cast<double>(problem.key_bytes) > kLargestPartBytes) {
      Index& longest = *std::ranges::max_element(problem.part);
      longest = ceil_divide(longest, 2);
    }
    for (const Role role : kRoles) block_[role] = grid_.axes[role].size;
  }

  std::optional<double> cut(const Needs& needs, const Machine& machine) {
    const auto bytes = static_cast<double>(needs.bytes_per_sample);
    const double in_cache = static_cast<double>(machine.caches.level2) / 2 / bytes;
    const double wanted =
        needs.block_samples > 0 ? static_cast<double>(needs.block_samples) : in_cache;
    while (block_[kColumns] + problem_.part[kColumns] > needs.widest_block)
      block_[kColumns] = halved(kColumns);
    // Wide margins cost more than leaving the cache, above all if the block nearly fits.
    while (samples(block_) > wanted && halve(samples(block_) > 1.4 * wanted ? 1.25 : 1.05))
      continue;
    while (samples(block_) >
           std::min(kLargestBlockBytes / bytes, static_cast<double>(needs.most_samples))) {
      if (!halve(2)) return std::nullopt;
    }
    // threads_for() counts terms, of which a core does about 20 in a cycle.
    const int threads = sweep::threads_for(20 * cycles(needs, in_cache), machine.threads);
    while (tasks() < threads && halve(1.7)) continue;
    while (threads > 1 && tasks() < kTasksPerThread * threads && halve(1.03)) continue;

    for (const Role role : kRoles) grid_.axes[role].block = block_[role];
    grid_.row_stride = row_stride(block_);
    grid_.slice_stride = rows(block_) * grid_.row_stride;
    grid_.tasks = tasks();
    grid_.threads = static_cast<int>(std::min<Index>(threads, grid_.tasks));
    return cycles(needs, in_cache);
  }

 private:
  Index row_stride(const Triple& block) const {
    const Index width = block[kColumns] * grid_.channels;
    const Index margin = (problem_.part[kColumns] - 1) * grid_.channels;
    if (!method_.has_results_in_lanes) return width + margin;
    return in_odd_lines(round_up(width, problem_.kernels().lanes) + margin, problem_.key_bytes);
  }

  Index rows(const Triple& block) const {
    const Index margin = problem_.part[kRows] - 1;
    return round_up(block[kRows], &method_ == &kNetworks && margin > 0 ? kNetworkRows : 1) + margin;
  }

  double samples(const Triple& block) const {
    return static_cast<double>(block[kSlices] + problem_.part[kSlices] - 1) *
           static_cast<double>(rows(block)) * static_cast<double>(row_stride(block));
  }

  Index tasks() const {
    Index count = 1;
    for (const Role role : kRoles) count *= ceil_divide(grid_.axes[role].size, block_[role]);
    for (const sweep::ImageAxis& axis : grid_.batch) count *= axis.size;
    return count;
  }

  // Rows are cut at whole cache lines, so that two tasks seldom write to the same one.
  Index halved(Role role) const {
    const Index half = ceil_divide(block_[role], 2);
    const Index unit = role == kColumns ? kCacheLineBytes / problem_.key_bytes : kNetworkRows;
    const bool rounds = method_.has_results_in_lanes && role != kSlices && half > unit;
    return rounds ? round_up(half, unit) : half;
  }

  // Halves the axis that adds the least work, unless even that would grow by more than the factor.
  bool halve(double most_growth) {
    std::optional<Role> best;
    for (const Role role : kRoles) {
      if (block_[role] == 1) continue;
      auto margin = static_cast<double>(problem_.part[role] - 1);
      if (role == kColumns) {
        margin += method_.has_results_in_lanes
                      ? kBytesPerRowStart / static_cast<double>(problem_.key_bytes * grid_.channels)
                      : 1;
      }
      const auto size = static_cast<double>(block_[role]);
      const double growth = (size + 2 * margin) / (size + margin);
      if (growth >= most_growth) continue;
      most_growth = growth;
      best = role;
    }
    if (best) block_[*best] = halved(*best);
    return best.has_value();
  }

  double cycles(const Needs& needs, double in_cache) const {
    const double copying = kCyclesPerByte * static_cast<double>(problem_.key_bytes);
    const Index lanes = method_.has_results_in_lanes ? problem_.kernels().lanes : 1;
    const auto results = static_cast<double>(block_[kSlices] * block_[kRows] *
                                             round_up(block_[kColumns] * grid_.channels, lanes));
    const double beyond_cache = samples(block_) > 2 * in_cache ? 1.5 : 1;
    return static_cast<double>(tasks()) * beyond_cache *
           (samples(block_) * (needs.cycles_per_sample + copying) +
            results * (needs.cycles_per_result + copying));
  }

  Problem& problem_;
  sweep::Grid& grid_;
  const Method& method_;
  Triple block_{};
};

}  // namespace

std::optional<double> cut_into_blocks(Problem& problem, const Method& method,
                                      const Machine& machine) {
  Cutter cutter(problem, method);
  const std::optional<Needs> needs = method.needs(problem);
  return needs ? cutter.cut(*needs, machine) : std::nullopt;
}

}  // namespace fastconv::selection
