#include "algorithms/methods/fft/twiddles.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>

namespace fastconv {
namespace {

double reversed_fraction(Index number) {
  double fraction = 0;
  for (double digit = 0.5; number != 0; number >>= 1, digit /= 2) {
    if ((number & 1) != 0) fraction += digit;
  }
  return fraction;
}

// Stores exp(-2 pi i turns). Whole quarter turns are taken out first. That makes them exact, and
// leaves a small angle, which loses least to rounding.
template <typename T>
void store_root(double turns, T* real, T* imaginary) {
  const Index quarters = std::llround(4 * turns);
  const double angle = 2 * std::numbers::pi * (turns - static_cast<double>(quarters) / 4);
  const std::array cycle = {std::cos(angle), -std::sin(angle), -std::cos(angle), std::sin(angle)};
  *real = static_cast<T>(cycle[quarters % 4]);
  *imaginary = static_cast<T>(cycle[(quarters + 1) % 4]);
}

// Tables by the logarithms of two sizes. There is no lock for a fork to leave held: threads that
// race each make the table, and all but the first drop theirs.
template <typename T>
class Tables {
 public:
  template <typename Fill>
  const T* find(Index lanes, Index entries, Index elements, const Fill& fill) {
    std::atomic<const T*>& slot = slots_[logarithm(lanes)][logarithm(entries)];
    const T* known = slot.load(std::memory_order_acquire);
    if (known != nullptr) return known;
    auto table = std::make_unique<T[]>(elements);
    fill(table.get());
    return slot.compare_exchange_strong(known, table.get()) ? table.release() : known;
  }

 private:
  // Vectors have 2^0 to 2^4 lanes.
  std::array<std::array<std::atomic<const T*>, 2 * kMostFftStages>, 5> slots_{};
};

template <typename T>
void find_tables(Index lanes, Index row_points, FftShape& shape) {
  static constinit Tables<T> block_twiddles;
  static constinit Tables<T> square_twists;
  static constinit Tables<T> lane_twists;

  Index blocks = 4;  // Those within a square.
  for (int stage = 0; stage < shape.stage_count; ++stage) {
    blocks = std::max(blocks, shape.stages[stage].block_mask + 1);
  }
  shape.block_twiddles = block_twiddles.find(1, blocks, 6 * blocks, [&](T* root) {
    for (Index block = 0; block < blocks; ++block) {
      for (int power = 1; power < 4; ++power, root += 2) {
        store_root(reversed_fraction(block) * power / 4, root, root + 1);
      }
    }
  });

  const auto side = static_cast<double>(lanes);
  const Index squares = shape.square_mask + 1;
  shape.square_twists = square_twists.find(lanes, squares, 2 * squares * lanes, [&](T* root) {
    for (Index square = 0; square < squares; ++square) {
      for (int power = 0; power < lanes; ++power, root += 2) {
        store_root(reversed_fraction(square) * power / (side * side), root, root + 1);
      }
    }
  });

  const Index vectors = std::min(row_points / lanes, lanes);
  shape.lane_twists = lane_twists.find(lanes, vectors, 2 * lanes * lanes, [&](T* row) {
    for (int power = 0; power < lanes; ++power, row += 2 * lanes) {
      for (Index lane = 0; lane < lanes; ++lane) {
        store_root(reversed_fraction(lane % vectors) * power / side, row + lane,
                   row + lanes + lane);
      }
    }
  });
}

}  // namespace

void find_twiddles(const Context& context, Index row_points, FftShape& shape) {
  context.type == DataType::kFloat32 ? find_tables<float>(context.lanes(), row_points, shape)
                                     : find_tables<double>(context.lanes(), row_points, shape);
}

}  // namespace fastconv
