#include "algorithms/methods/col2im/strategy.hpp"

#include <algorithm>
#include <string>
#include <string_view>

namespace fastconv {

// Shards are the default, since the columns live in L1 however large an image is. The exceptions
// below come from timing both strategies with `python -m bench col2im`.
Strategy col2im_strategy(const Scenario& scenario, std::string_view forced) {
  constexpr Index kFewPixels = 12;  // Two bands of a register tile.
  const CacheSizes& caches = scenario.machine.caches;
  const int threads = scenario.machine.threads;
  const Correlation& correlation = scenario.correlation;
  const Index batch = correlation.output.size[kBatch];
  const Index bytes = element_bytes(accumulator_type(correlation.output.type));
  const Index image_bytes =
      (correlation.input.elements() + correlation.output.elements()) / batch * bytes;
  const Index filter_bytes = correlation.filter.elements() * bytes;
  const Index fitting = ceil_divide(std::max<Index>(caches.level3 - filter_bytes, 1), image_bytes);
  const Index shard_size = std::min(batch, round_up(fitting, threads));

  if (forced == kContraction) return {kContraction, 0, ""};
  if (forced == kShards) return {kShards, shard_size, ""};
  if (batch == 1 || batch < threads) {
    return {kContraction, 0,
            "there are too few images to give each thread its own, so threads share them"};
  }
  if (product(correlation.input.size, kSpatialAxes) <= kFewPixels) {
    return {kContraction, 0,
            "an image has too few pixels to fill the tiles, so tasks take several"};
  }
  if (filter_bytes >= caches.level2) {
    return {kContraction, 0,
            "the filter fills L2, so each thread keeps a part of it for several images"};
  }
  if (batch % threads != 0 && (image_bytes + filter_bytes) / threads >= caches.level2) {
    return {
        kContraction, 0,
        "whole images would load the threads unevenly, and a thread's share of one image fills L2"};
  }
  return {kShards, shard_size,
          "each thread takes whole images of " + std::to_string(ceil_divide(image_bytes, 1024)) +
              " KiB, " + std::to_string(shard_size) + " at a time for an L3 of " +
              std::to_string(caches.level3 >> 10) + " KiB"};
}

}  // namespace fastconv
