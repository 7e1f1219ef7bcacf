// Compiled once per instruction set, with FASTCONV_TABLE naming the one symbol that it exports.
#include "kernels/copy.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/gemm/dot.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/peaks.hpp"
#include "kernels/slide/gradient.hpp"
#include "kernels/slide/lags.hpp"
#include "kernels/slide/rows.hpp"
#include "kernels/winograd/kernels.hpp"

namespace fastconv {
namespace {

double fma_loop(Index iterations) {
  constexpr int kChains = kTileRows * kTileVectors;
  // Unknown to the compiler, so that it can neither fold nor merge the chains.
  volatile float source = 0;
  Vector<float> sums[kChains];
  FASTCONV_UNROLL
  for (Vector<float>& sum : sums) sum = broadcast<float>(source);
  const Vector<float> factor = broadcast<float>(source);
  for (Index iteration = 0; iteration < iterations; ++iteration) {
    FASTCONV_UNROLL
    for (Vector<float>& sum : sums) sum = multiply_add(sum, factor, factor);
  }
  FASTCONV_UNROLL
  for (const Vector<float>& sum : sums) source = sum_of_lanes<float>(sum);
  return 2.0 * kChains * kLanes<float> * static_cast<double>(iterations);
}

template <typename T>
consteval Kernels kernels_for() {
  Kernels kernels{};
  kernels.lanes = kLanes<T>;
  kernels.tile_rows = kTileRows;
  kernels.tile_columns = kTileVectors * kLanes<T>;
  kernels.gemm = gemm<T>;
  kernels.dot = dot<T>;
  kernels.dot_lags = dot_lags<T>;
  kernels.add_runs = add_runs<T, false>;
  kernels.subtract_runs = add_runs<T, true>;
  kernels.activate = activate_run<T>;
  kernels.slide = slide<T>;
  kernels.slide_row = slide_row<T>;
  kernels.slide_gradient = slide_gradient<T>;
  if constexpr (kIsFloating<T>) kernels.peaks = find_peaks<T>;
  return kernels;
}

template <typename T>
constexpr CopyKernel kMove = Copier<T, T, T>::run;

}  // namespace

extern const FftKernels FASTCONV_FFT_TABLE;
extern const SweepKernels FASTCONV_SWEEP_TABLE;
extern const WinogradKernels FASTCONV_WINOGRAD_TABLE[2];
extern const StencilKernels FASTCONV_STENCIL_TABLE;
extern const SelectionKernels FASTCONV_SELECTION_TABLE;
extern const KernelTable FASTCONV_TABLE;

constinit const KernelTable FASTCONV_TABLE = {
    .by_type = {kernels_for<float>(), kernels_for<double>(), kernels_for<std::int32_t>(),
                kernels_for<std::int64_t>()},
    .load = {kMove<float>, kMove<double>, kMove<std::int32_t>, kMove<std::int64_t>,
             Copier<Float16, float, float>::run, Copier<Bfloat16, float, float>::run},
    .store = {kMove<float>, kMove<double>, kMove<std::int32_t>, kMove<std::int64_t>,
              Copier<float, float, Float16>::run, Copier<float, float, Bfloat16>::run},
    .fma_loop = fma_loop,
    .fft = &FASTCONV_FFT_TABLE,
    .sweep = &FASTCONV_SWEEP_TABLE,
    .winograd = FASTCONV_WINOGRAD_TABLE,
    .stencil = &FASTCONV_STENCIL_TABLE,
    .selection = &FASTCONV_SELECTION_TABLE,
};

}  // namespace fastconv
