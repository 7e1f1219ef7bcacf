// Compiled once per instruction set, with FASTCONV_SWEEP_TABLE naming the one symbol it exports.
#include "kernels/sweep/box.hpp"
#include "kernels/sweep/elements.hpp"
#include "kernels/sweep/settle.hpp"
#include "kernels/sweep/sliding.hpp"
#include "kernels/sweep/sums.hpp"

namespace fastconv {
namespace {

// The stored types are those of Element after kBool, in its order.
template <typename T, typename... Stored>
consteval LineKernels kernels_over() {
  static_assert(sizeof...(Stored) + 1 == kElements);
  return {
      .lanes = kLanes<T>,
      .longest_run = kLongestLineRun,
      .longest_step = kLongestStep<T>,
      .weighted_sum = weighted_sum<T>,
      .weighted_differences = weighted_differences<T>,
      .sliding_sum = sliding_sum<T>,
      .settle = settle<T>,
      .box_across_lines = box_across_lines<T>,
      .box_within_lines = box_within_lines<T>,
      .load = {load_elements<T, std::uint8_t>, load_elements<T, Stored>...},
      .store = {store_elements<T, std::uint8_t, true>, store_elements<T, Stored, false>...},
      .truncate = {truncate_sums<T, std::uint8_t>, truncate_sums<T, Stored>...},
  };
}

template <typename T>
constexpr LineKernels kLineKernels =
    kernels_over<T, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t, std::uint32_t,
                 std::int32_t, std::uint64_t, std::int64_t, float, double>();

}  // namespace

extern const SweepKernels FASTCONV_SWEEP_TABLE;

constinit const SweepKernels FASTCONV_SWEEP_TABLE = {kLineKernels<float>, kLineKernels<double>};

}  // namespace fastconv
