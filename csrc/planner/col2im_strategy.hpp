// How col2im shares a batch among threads.
//   Parallel contraction  all threads work on one image, each owning bands or channels of dx
//   Per-image shards      as many images at a time as fit L3, each on one thread
#pragma once

#include <string>

#include "planner/machine.hpp"

namespace fastconv {

struct Col2imStrategy {
  bool prefers_shards;
  Index shard_size;  // Images at a time, should shards be used.
  std::string reason;
};

Col2imStrategy choose_col2im_strategy(const Subject& subject);

}  // namespace fastconv
