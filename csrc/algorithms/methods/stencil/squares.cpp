#include "algorithms/methods/stencil/squares.hpp"

#include <algorithm>
#include <optional>

#include "algorithms/methods/stencil/paces.hpp"

namespace fastconv {
namespace {

// Returns how many of the groups the kernel took.
Index run_whole_vectors(const Context& context, const Correlation& part, const StencilCall& call) {
  const Index channels = part.output.size[kGroup] / context.lanes() * context.lanes();
  const std::optional<PlacedAxis> rows = place(part, kHeight);
  const std::optional<PlacedAxis> columns = place(part, kWidth);
  if (channels == 0 || !rows || !columns) return 0;
  const bool is_dense =
      columns->axis.input_step == channels && columns->axis.output_step == channels;
  for (Index image = 0; image < part.output.size[kBatch]; ++image) {
    Correlation one = part;
    one.narrow_output(kBatch, {image, 1});
    Square square = square_of(one, *rows, *columns);
    square.channels = channels;
    square.epilogue = call.epilogue;
    square.walks_backwards = !call.is_gradient && walks_backwards(context, one);
    square.fetches_ahead = context.schedule.fetch_ahead && is_dense;
    const StencilKernels& kernels = *context.table.stencil;
    (call.is_gradient ? kernels.add_square_gradient : kernels.correlate_square)(square);
  }
  return channels;
}

}  // namespace

bool is_square(const Context& context, const Correlation& part) {
  // A larger dilation leaves lattices too small to fill the patches. The limit is an estimate.
  constexpr Index kMostDilation = 4;
  return square_pace(part) &&
         std::max(part.sampling[kHeight].dilation, part.sampling[kWidth].dilation) <=
             kMostDilation &&
         is_tuned(context) && spread_of(context.schedule, part) == Spread::kNone;
}

void run_squares(const Context& context, const Correlation& whole, const StencilCall& general) {
  const Correlation plain = square_pace(whole) == Pace::kEven ? phase(whole, 0) : whole;
  const Extents& size = plain.output.size;
  // On the lattice of a dilation, the window is again dense.
  const Index down = plain.sampling[kHeight].dilation;
  const Index across = plain.sampling[kWidth].dilation;
  for (Index residue = 0; residue < down * across; ++residue) {
    Correlation part = plain;
    part.narrow_output(kHeight, clip({residue / across, size[kHeight], down}, size[kHeight]));
    part.narrow_output(kWidth, clip({residue % across, size[kWidth], across}, size[kWidth]));
    if (part.output.empty()) continue;
    const Index done = run_whole_vectors(context, part, general);
    if (done == size[kGroup]) continue;
    part.narrow_output(kGroup, {done, size[kGroup] - done});
    StencilCall rest = general;
    rest.epilogue = with_bias_moved(general.epilogue, context.bytes(done));
    for (Index number = 0; number < phase_count(part); ++number) {
      const Correlation outputs = phase(part, number);
      if (!outputs.output.empty()) run_stencil(context, outputs, rest);
    }
  }
}

}  // namespace fastconv
