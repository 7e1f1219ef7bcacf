#include "selection/method.hpp"

namespace fastconv::selection {

std::vector<Index> Problem::offsets(const Footprint& samples) const {
  std::vector<Index> found;
  found.reserve(samples.count());
  samples.for_each_place([&](const Triple& place) { found.push_back(offset(place)); });
  return found;
}

Region Problem::whole() const {
  const Triple& size = footprint.size;
  return {Range{0, size[kSlices]}, Range{0, size[kRows]}, Range{0, size[kColumns]}};
}

void Problem::for_each_part(const std::function<void(const Region&)>& visit) const {
  for (Index number = 0;; ++number) {
    Index digits = number;
    Region region;
    for (const Role role : kRoles) {
      const Index size = footprint.size[role];
      region[role] =
          block_range(size, part[role], take_digit(digits, ceil_divide(size, part[role])));
    }
    if (digits > 0) return;
    visit(region);
  }
}

Task::Task(const Call& call, const Problem& own_problem, Team& own_team, Index number)
    : problem(own_problem),
      team(own_team),
      call_(call),
      block_(call.input, call.output, problem.grid, problem.key_bytes, number) {}

Triple Task::size() const {
  const Region& region = block_.region();
  return {region[kSlices].count, region[kRows].count, region[kColumns].count};
}

Windows Task::windows(const std::byte* samples, std::byte* results) const {
  const sweep::Grid& grid = problem.grid;
  const auto [slices, rows, columns] = size();
  return {samples,
          results,
          slices,
          rows,
          columns * grid.channels,
          grid.slice_stride,
          grid.row_stride,
          nullptr,
          0,
          problem.rank,
          nullptr};
}

void Task::load(const Region& part, std::byte* buffer) {
  Region region = block_.region();
  for (const Role role : kRoles) {
    region[role].first += part[role].first - problem.grid.axes[role].before;
    region[role].count += part[role].count - 1;
  }
  const sweep::Block::Copier encode = [this](const Copy& copy) {
    has_met_nan_ |= problem.kernels().load(copy, problem.encoding);
  };
  block_.load_with(encode, region, buffer);
  for (const Role role : kRoles) {
    if (problem.grid.axes[role].mode != PaddingMode::kConstant) continue;
    block_.pad_with(encode, call_.constant, role, region, buffer);
  }
}

void Task::store(const std::byte* buffer) const {
  problem.kernels().store(block_.storing(block_.region(), buffer), problem.encoding);
}

}  // namespace fastconv::selection
