#include "algorithms/cost/work.hpp"

#include <algorithm>

namespace fastconv {

void Work::add(const Work& other, double times) {
  multiplies += other.multiplies * times;
  moves += other.moves * times;
  tiles += other.tiles * times;
  calls += other.calls * times;
  streamed_bytes += other.streamed_bytes * times;
  bursts += other.bursts * times;
  for (int pattern = 0; pattern < kCopyPatterns; ++pattern) {
    copied[pattern] += other.copied[pattern] * times;
  }
  hot_bytes += other.hot_bytes;
  scratch_bytes += other.scratch_bytes;
}

void Work::scale_overheads(double factor) {
  for (double* count : {&moves, &tiles, &calls}) *count *= factor;
  for (double& elements : copied) elements *= factor;
}

void Work::add_copy(const Context& context, const Tensor& destination, const Tensor& source) {
  const CopyShape shape = copy_shape(destination, source, context.lanes());
  copied[static_cast<int>(shape.pattern)] +=
      static_cast<double>(destination.elements()) * shape.excess;
  constexpr double kMovesPerRow = 2.8;
  moves += kMovesPerRow * static_cast<double>(shape.rows);
  calls += 1;
}

void Work::add_traffic(const Tensor& tensor) {
  // A stretch goes on across gaps of less than a cache line.
  const Index line = kCacheLineBytes / element_bytes(tensor.type);
  const Axis channels = tensor.size[kGroup] > 1 ? kGroup : kChannel;
  const AxisOrder& order = tensor.stride[kWidth] < tensor.stride[channels] ? kPlanar : kInterleaved;
  Index span = 1;
  double stretches = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    const Index size = tensor.size[*axis];
    if (stretches == 1 && tensor.stride[*axis] <= span + line) {
      span += (size - 1) * tensor.stride[*axis];
    } else {
      stretches *= static_cast<double>(size);
    }
  }
  bursts += stretches;
  streamed_bytes +=
      stretches * static_cast<double>(round_up(span, line) * element_bytes(tensor.type));
}

void Work::add_table(double entries) {
  moves += entries;
  add_scratch(entries * sizeof(Index));
}

void Work::add_products(const Context& context, const Product& shape, double times) {
  const Kernels& kernels = context.kernels();
  constexpr double kTilesPerSegment = 0.3;
  constexpr double kMovesPerRaggedRow = 6.5;
  constexpr double kCallsPerProduct = 0.23;
  const Index vectors = ceil_divide(shape.columns, kernels.lanes);
  const Index tile_vectors = std::min(vectors, kernels.tile_columns / kernels.lanes);
  const auto bands = static_cast<double>(
      ceil_divide(shape.rows, vectors == 1 ? kNarrowTileRows : kernels.tile_rows));
  const double tile_count =
      times * bands * static_cast<double>(vectors) / static_cast<double>(tile_vectors);
  const double per_step =
      std::max(context.prices.latency, static_cast<double>(shape.rows * tile_vectors) / bands);
  multiplies += tile_count * per_step * static_cast<double>(shape.depth * shape.segments);
  tiles += tile_count * (1 + static_cast<double>(shape.segments) * kTilesPerSegment);
  moves += times * static_cast<double>(shape.rows) *
           (static_cast<double>(vectors) +
            (shape.columns % kernels.lanes != 0 ? kMovesPerRaggedRow : 0));
  calls += times * kCallsPerProduct;
}

}  // namespace fastconv
