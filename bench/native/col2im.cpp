// Adding a row of pixels' 3x3 columns onto an image, in elements a second. One thread.
#include "common.hpp"

namespace fastconv {
namespace {

void col2im(benchmark::State& state) {
  constexpr Index kPixels = 12;
  const Index channels = state.range(0);
  const Index pitch = (kPixels + 2) * channels;
  Scratch scratch;
  const float* columns = filled(scratch, kPixels * 9 * channels, 0);
  float* image = filled(scratch, 3 * pitch, 0);
  for (auto _ : state) {
    for (Index pixel = 0; pixel < kPixels; ++pixel) {
      float_kernels().add_runs({columns + pixel * 9 * channels,
                                image + pixel * channels,
                                3 * channels,
                                {1, 3},
                                {0, 3 * channels},
                                {0, pitch}});
    }
  }
  report_rate(state, "elements", static_cast<double>(kPixels * 9 * channels));
}
BENCHMARK(col2im)->ArgName("channels")->Arg(3)->Arg(16)->Arg(64);

}  // namespace
}  // namespace fastconv
