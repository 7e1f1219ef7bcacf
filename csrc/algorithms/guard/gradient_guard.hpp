// The guard for a filter gradient. A tile with a doubtful pixel, as tiles.hpp defines it, is hidden
// from the method by zeros in dy, and added by the plain sum. So a huge input under a zero of dy
// does no harm. Entries that come out non-finite are summed again plainly, and all others keep
// their bits.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

#include "algorithms/guard/tiles.hpp"
#include "algorithms/method.hpp"

namespace fastconv {

class GradientGuard {
 public:
  GradientGuard(const Context& context, const Correlation& whole, const BlockGrid& boxes);

  // As the method's add_gradient(), for one box of a block of the filter.
  struct Place {
    Index box;
    Index first_group;
  };
  bool add_gradient(const Correlation& part, const Place& place, bool first) const;

  // The smallest block of some sums that holds all their non-finite entries.
  std::optional<Box> spoiled_block(const Tensor& sums) const;
  // Copies those plain sums whose counterpart is not finite.
  void replace_spoiled(const Tensor& sums, const Tensor& plain_sums) const;

  // The method for plain sums, which keeps them in the same layout as any that needs the guard.
  static const GradientMethod& plain_method();

 private:
  std::atomic<bool>& known_sound(const Place& place, Index group) const;
  Correlation with_all_channels(const Place& place, Index group) const;
  bool add_group(const Correlation& part, const Verdicts& verdicts, bool first) const;

  const Context& context_;
  const GradientMethod& method_;
  const Correlation& whole_;
  const BlockGrid& boxes_;
  // A flag for each box and group. The blocks of the filter depend on the threads, so a tile is
  // judged by all of its channels. With these, only the first block to reach it pays for that.
  std::optional<SharedBuffer> known_sound_;
};

}  // namespace fastconv
