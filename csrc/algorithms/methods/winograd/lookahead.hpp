// The output transform does little arithmetic for what it writes, so it would wait for memory.
// A Lookahead lists its destination, and deals it out for the products before it to fetch.
#pragma once

#include <algorithm>
#include <cstdint>

#include "algorithms/context.hpp"
#include "kernels/winograd/kernels.hpp"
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
  void deal(PointProduct& product) {
    product.fetches = fetches_ + dealt_;
    product.fetch_count = std::min(share_, count_ - dealt_);
    dealt_ += product.fetch_count;
    if (dealt_ == count_) dealt_ = count_ = 0;
  }

 private:
  std::uintptr_t* fetches_;
  Index count_ = 0;
  Index dealt_ = 0;
  Index share_ = 0;
};

}  // namespace fastconv
