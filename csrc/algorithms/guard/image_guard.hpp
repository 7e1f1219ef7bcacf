// The guard for results that are images. After a method has computed a block, the pixels that it
// cannot vouch for get the plain sum: the doubtful ones of tiles.hpp, and those that are not
// finite. A transform spreads a NaN over its tile and may overflow, so only a plain sum can tell
// which results are truly so. All other results keep their bits.
#pragma once

#include <cstddef>
#include <optional>

#include "algorithms/guard/tiles.hpp"
#include "algorithms/method.hpp"
#include "runtime/team.hpp"

namespace fastconv {

// The finished real sums of one block, in the accumulator's type.
struct GuardedBlock {
  const Correlation& part;
  // What has been done to the sums. The bias is as in a Step.
  Epilogue epilogue;
  Index bias_group_stride;
  bool finite;  // As the method reported.
};

class ImageGuard {
 public:
  // With `distrusts_padding`, a result that is not finite is summed again without its padding of
  // zeros, whatever the method.
  ImageGuard(Team& team, const Context& context, const Correlation& whole, bool distrusts_padding);

  void mend(const GuardedBlock& block) const;

 private:
  void mend_group(const GuardedBlock& block) const;
  template <typename T>
  void find_spoiled(const GuardedBlock& block, Verdicts& verdicts) const;
  template <typename T>
  void replace(const GuardedBlock& block, const Verdicts& verdicts) const;

  Team& team_;
  const Context& context_;
  std::optional<double> ratio_;  // By which a pixel's peak may be below its tile's, if that counts.
  bool distrusts_padding_;
  bool has_few_outputs_;
};

}  // namespace fastconv
