// A list of memory that will soon be needed, for products to fetch while they multiply. So the wait
// for a filter that comes from far away, or for the lines of a result, overlaps the arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "algorithms/context.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

class Lookahead {
 public:
  // More than 1 MiB would push itself out of L2, so whatever is added beyond that is dropped.
  static constexpr Index kMostFetches = (1 << 20) / kFetchBytes;
  static constexpr Index kScratchBytes = kMostFetches * sizeof(std::uintptr_t);

  explicit Lookahead(Scratch& scratch) : fetches_(scratch.array<std::uintptr_t>(kMostFetches)) {}

  void add(const Tensor& tensor);

  // Deals the list out evenly to so many products, after the last of which it is empty again.
  void spread_over(Index products) { share_ = ceil_divide(count_, products); }
  Fetches deal() { return take(std::min(share_, count_ - dealt_)); }
  // The whole list, for one product. It is then empty again.
  Fetches deal_all() { return take(count_ - dealt_); }

 private:
  Fetches take(Index count) {
    const Fetches taken = {fetches_ + dealt_, fetches_ + dealt_ + count};
    dealt_ += count;
    if (dealt_ == count_) dealt_ = count_ = 0;
    return taken;
  }

  std::uintptr_t* fetches_;
  Index count_ = 0;
  Index dealt_ = 0;
  Index share_ = 0;
};

}  // namespace fastconv
