// Compiled once per instruction set, with FASTCONV_SELECTION_TABLE naming the symbol it exports.
#include "kernels/selection/counting.hpp"
#include "kernels/selection/least.hpp"
#include "kernels/selection/networks.hpp"
#include "kernels/selection/walk.hpp"

namespace fastconv {
namespace {

template <typename Key>
consteval KeyKernels key_kernels() {
  KeyKernels kernels = {
      .lanes = kLanes<Key>,
      .load = load_keys<Key>,
      .store = store_keys<Key>,
      .least = least_of_windows<Key>,
      .running_least = running_least<Key>,
      // Short lines and the disks of up to radius 3, and then 3x3, 5x5 and 3x3x3.
      .networks = {network_of<Key, 3>(), network_of<Key, 5>(), network_of<Key, 7>(),
                   network_of<Key, 9>(), network_of<Key, 13>(), network_of<Key, 21>(),
                   network_of<Key, 29>(), network_of<Key, 3, 3, 4>(), network_of<Key, 5, 5, 2>(),
                   network_of<Key, 9, 3, 2>()},
      .count_below = count_below<Key>,
      .decide_bit = decide_bit<Key>,
  };
  if constexpr (sizeof(Key) <= 2) kernels.bisect = bisect<Key>;
  return kernels;
}

}  // namespace

extern const SelectionKernels FASTCONV_SELECTION_TABLE;

constinit const SelectionKernels FASTCONV_SELECTION_TABLE = {
    .by_key = {key_kernels<std::int8_t>(), key_kernels<std::int16_t>(), key_kernels<std::int32_t>(),
               key_kernels<std::int64_t>()},
    .doubles = {kLanes<double>, load_keys<std::int64_t, false>, store_keys<std::int64_t, false>,
                least_of_windows<double>, running_least<double>},
    .box_histograms = box_histograms,
    .walk = walk_on,
};

}  // namespace fastconv
