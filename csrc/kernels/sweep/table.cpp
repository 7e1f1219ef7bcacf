// Compiled once per instruction set, with FASTCONV_SWEEP_TABLE naming the one symbol it exports.
#include "kernels/sweep/box.hpp"
#include "kernels/sweep/elements.hpp"
#include "kernels/sweep/ordered.hpp"
#include "kernels/sweep/quick.hpp"
#include "kernels/sweep/running.hpp"
#include "kernels/sweep/settle.hpp"
#include "kernels/sweep/sliding.hpp"

namespace fastconv {
namespace {

// The stored types are those of Element, in its order.
template <typename T, typename... Stored>
consteval LineKernels kernels_over() {
  static_assert(sizeof...(Stored) == kElements);
  return {
      .lanes = kLanes<T>,
      .settle = settle<T>,
      .box_across_lines = box_across_lines<T>,
      .box_within_lines = box_within_lines<T>,
      .load = {load_elements<T, Stored>...},
      .store = {store_elements<T, Stored>...},
      .truncate = {truncate_sums<T, Stored>...},
  };
}

template <typename T>
constexpr LineKernels kLineKernels =
    kernels_over<T, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t, std::uint32_t,
                 std::int32_t, std::uint64_t, std::int64_t, float, double>();

}  // namespace

extern const SweepKernels FASTCONV_SWEEP_TABLE;

constinit const SweepKernels FASTCONV_SWEEP_TABLE = {
    .float32 = kLineKernels<float>,
    .float64 = kLineKernels<double>,
    .paired_sum = paired_sum,
    .shared_sum = shared_sum,
    .wrap_far_negatives = wrap_far_negatives,
    .longest_run = kLongestLineRun,
    .longest_step = kLongestStep<float>,
    .quick_sum = quick_sum<float>,
    .sliding_sum = sliding_sum<float>,
    .start_running = start_running,
    .running_means = running_means,
    .mend_means = mend_means,
};

}  // namespace fastconv
