// Works out sorting networks for medians, while the kernels are compiled.
//
// A network is a list of nodes. Each loads a sample, or takes the lesser or the greater of two
// earlier nodes. It is built from Batcher's merges, and whatever no median depends on is dropped.
// Windows that lie one above the other share most of their lines, so they share the sorting and the
// merging of those (Adams, "Fast median filters using separable sorting networks", 2021).
#pragma once

#include "kernels/selection/kernels.hpp"

namespace fastconv {
namespace {

class Wiring {
 public:
  enum Operation { kLoad, kLesser, kGreater };
  struct Node {
    Operation operation;
    int first;   // For a load, the line.
    int second;  // For a load, the place in that line.
  };

  static constexpr int kMostNodes = 1024;
  Node nodes[kMostNodes] = {};
  int size = 0;
  int medians[kNetworkRows] = {};

  // For `windows` windows of `lines` lines. Each starts one line after the one before it.
  consteval Wiring(int length, int lines, int windows) : length_(length), lines_(lines) {
    select(0, windows, {}, {0, 0}, length * lines / 2);
    drop_unused(windows);
  }

 private:
  // Nodes whose values are in ascending order.
  struct Sorted {
    int nodes[32] = {};
    int size = 0;

    constexpr void add(int node) { nodes[size++] = node; }
    constexpr Sorted part(int first, int end, int step = 1) const {
      Sorted taken;
      for (int index = first; index < end && index < size; index += step) taken.add(nodes[index]);
      return taken;
    }
  };
  struct Interval {
    int first;
    int end;
  };

  constexpr int add(const Node& node) {
    nodes[size] = node;
    return size++;
  }

  constexpr void add_in_order(Sorted& list, int first, int second) {
    list.add(add({kLesser, first, second}));
    list.add(add({kGreater, first, second}));
  }

  constexpr Sorted merge(const Sorted& first, const Sorted& second) {
    if (first.size == 0) return second;
    if (second.size == 0) return first;
    Sorted merged;
    if (first.size + second.size == 2) {
      add_in_order(merged, first.nodes[0], second.nodes[0]);
      return merged;
    }
    const Sorted even = merge(first.part(0, first.size, 2), second.part(0, second.size, 2));
    const Sorted odd = merge(first.part(1, first.size, 2), second.part(1, second.size, 2));
    merged.add(even.nodes[0]);
    for (int index = 0; index < odd.size || index + 1 < even.size; ++index) {
      if (index < odd.size && index + 1 < even.size) {
        add_in_order(merged, odd.nodes[index], even.nodes[index + 1]);
      } else {
        merged.add(index < odd.size ? odd.nodes[index] : even.nodes[index + 1]);
      }
    }
    return merged;
  }

  constexpr Sorted sort_places(int line, int first, int end) {
    if (end - first == 1) return {{add({kLoad, line, first})}, 1};
    const Sorted lower = sort_places(line, first, (first + end) / 2);
    return merge(lower, sort_places(line, (first + end) / 2, end));
  }

  constexpr Sorted sort_lines(int first, int end) {
    if (end <= first) return {};
    if (end - first == 1) {
      if (sorted_lines_[first].size == 0) sorted_lines_[first] = sort_places(first, 0, length_);
      return sorted_lines_[first];
    }
    const Sorted upper = sort_lines(first, (first + end) / 2);
    return merge(upper, sort_lines((first + end) / 2, end));
  }

  // Finds the medians of the windows [first, end). The lines `merged` are in all of them, and
  // `candidates` holds those of their samples that may still be a median, which has `rank` among
  // them and the other lines.
  constexpr void select(int first, int end, Sorted candidates, Interval merged, int rank) {
    const Interval common = {end - 1, first + lines_};
    if (common.first < common.end) {
      if (merged.first == merged.end) merged = {common.first, common.first};
      candidates = merge(candidates, sort_lines(common.first, merged.first));
      candidates = merge(candidates, sort_lines(merged.end, common.end));
      merged = common;
      // Each sample that is yet to come can move the median by one place.
      const int to_come = (lines_ - (merged.end - merged.first)) * length_;
      const int too_low = rank > to_come ? rank - to_come : 0;
      candidates = candidates.part(too_low, rank + 1);
      rank -= too_low;
    }
    if (end - first == 1) {
      medians[first] = candidates.nodes[0];
      return;
    }
    select(first, (first + end) / 2, candidates, merged, rank);
    select((first + end) / 2, end, candidates, merged, rank);
  }

  constexpr void drop_unused(int windows) {
    bool is_used[kMostNodes] = {};
    for (int window = 0; window < windows; ++window) is_used[medians[window]] = true;
    for (int index = size - 1; index >= 0; --index) {
      if (is_used[index] && nodes[index].operation != kLoad) {
        is_used[nodes[index].first] = is_used[nodes[index].second] = true;
      }
    }
    int new_number[kMostNodes] = {};
    const int old_size = size;
    size = 0;
    for (int index = 0; index < old_size; ++index) {
      if (!is_used[index]) continue;
      Node node = nodes[index];
      if (node.operation != kLoad)
        node = {node.operation, new_number[node.first], new_number[node.second]};
      new_number[index] = add(node);
    }
    for (int window = 0; window < windows; ++window) medians[window] = new_number[medians[window]];
  }

  int length_;
  int lines_;
  Sorted sorted_lines_[8] = {};
};

}  // namespace
}  // namespace fastconv
