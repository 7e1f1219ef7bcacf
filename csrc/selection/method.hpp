// What a way to select must offer, and what it is given.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/selection/kernels.hpp"
#include "runtime/team.hpp"
#include "runtime/workspace.hpp"
#include "selection/call.hpp"
#include "selection/footprint.hpp"

namespace fastconv::selection {

// A call whose axes have their roles. A greatest sample has become the least of inverted keys.
struct Problem {
  const SelectionKernels* table;
  const KeyKernels* own_kernels;
  Index key_bytes;
  Encoding encoding;
  Index rank;
  Footprint footprint;
  // A footprint that is too large for the workspace is taken in parts of this size.
  Triple part;
  sweep::Grid grid;

  const KeyKernels& kernels() const { return *own_kernels; }
  // From the start of a buffer, in keys.
  Index offset(const Triple& place) const {
    return place[kSlices] * grid.slice_stride + place[kRows] * grid.row_stride +
           place[kColumns] * grid.channels;
  }
  Index buffer_keys() const {
    return (grid.axes[kSlices].block + part[kSlices] - 1) * grid.slice_stride;
  }
  // Of all the samples of a footprint.
  std::vector<Index> offsets(const Footprint& samples) const;
  Region whole() const;
  void for_each_part(const std::function<void(const Region&)>& visit) const;
};

// One block of one call.
class Task {
 public:
  Task(const Call& call, const Problem& problem, Team& team, Index number);

  const Problem& problem;
  Team& team;
  Scratch scratch;

  // The task's results along each axis.
  Triple size() const;
  std::byte* new_buffer() { return scratch.bytes(problem.buffer_keys() * problem.key_bytes); }
  // The task's results, with no window yet.
  Windows windows(const std::byte* samples, std::byte* results) const;

  // Fills a buffer with the keys that the results read through one part of the footprint.
  void load(const Region& part, std::byte* buffer);
  void store(const std::byte* buffer) const;
  bool has_met_nan() const { return has_met_nan_; }

 private:
  const Call& call_;
  sweep::Block block_;
  bool has_met_nan_ = false;
};

// What a method needs, apart from loading and storing. Times are in cycles of a Zen 3.
struct Needs {
  double cycles_per_result = 0;
  double cycles_per_sample = 0;  // A block's samples are its results and their margins.
  Index bytes_per_sample = 0;
  // The samples of a good block. With 0, that is as many as stay in L2.
  Index block_samples = 0;
  // Limits on the samples of a block, and of one of its rows.
  Index most_samples = Index{1} << 30;
  Index widest_block = Index{1} << 30;
};

using Selector = std::function<void(Task&)>;

struct Method {
  std::string_view name;
  // Whether its vectors hold neighbouring results. If not, it takes one result after another.
  bool has_results_in_lanes;
  bool takes_parts;
  // Nothing if it does not apply. The blocks and the strides are not yet known.
  std::optional<Needs> (*needs)(const Problem&);
  // Works out what all tasks share. The selector loads its samples, and stores its results.
  Selector (*prepare)(const Problem&);
};

extern const Method kExtremes;
extern const Method kNetworks;
extern const Method kBisection;
extern const Method kBisectionInParts;
extern const Method kHistograms;
extern const Method kBisectedOrdinals;
extern const Method kWalking;

}  // namespace fastconv::selection
