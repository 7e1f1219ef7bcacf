// Ranks of small windows, by the sorting network that is cheapest for them.
#include <algorithm>

#include "selection/method.hpp"

namespace fastconv::selection {
namespace {

const MedianNetwork* cheapest_network(const Problem& problem) {
  const Footprint& footprint = problem.footprint;
  const Index count = footprint.count();
  const Index as_median = 2 * std::max(problem.rank, count - 1 - problem.rank) + 1;
  const MedianNetwork* best = nullptr;
  for (const MedianNetwork& network : problem.kernels().networks) {
    const bool fits = network.lines == 1
                          ? network.length >= as_median
                          : footprint.mask == nullptr && footprint.size[kRows] == network.lines &&
                                count == network.lines * network.length && count == as_median;
    if (fits && network.run != nullptr &&
        (best == nullptr || network.operations < best->operations)) {
      best = &network;
    }
  }
  return best;
}

std::optional<Needs> needs_of_networks(const Problem& problem) {
  const MedianNetwork* network = cheapest_network(problem);
  if (network == nullptr) return std::nullopt;
  const double per_operation = problem.key_bytes == 8 ? 0.55 : 0.33;
  // A block of a single row needs three times its room, for the rows of added samples.
  return Needs{per_operation * network->operations / static_cast<double>(problem.kernels().lanes),
               0, (problem.footprint.size[kRows] == 1 ? 3 : 2) * problem.key_bytes};
}

Selector prepare_networks(const Problem& problem) {
  const MedianNetwork* network = cheapest_network(problem);
  Footprint listed = problem.footprint;
  if (network->lines > 1) listed.size[kRows] = 1;
  return [network, offsets = problem.offsets(listed)](Task& task) {
    std::byte* keys = task.new_buffer();
    task.load(task.problem.whole(), keys);
    Windows windows = task.windows(keys, keys);
    windows.offsets = offsets.data();
    windows.count = std::ssize(offsets);
    if (windows.count < network->length) {
      windows.spare = task.scratch.bytes(2 * windows.row_stride * task.problem.key_bytes);
    }
    network->run(windows);
    task.store(keys);
  };
}

}  // namespace

constinit const Method kNetworks = {"networks", true, false, needs_of_networks, prepare_networks};

}  // namespace fastconv::selection
