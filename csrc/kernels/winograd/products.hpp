// The products between Winograd's transforms. They are too short to pay for the general GEMM's
// edges and epilogue. They are also the only step that leaves the memory idle, so they fetch what
// the output transform will write.
#pragma once

#include "kernels/gemm/tiles.hpp"
#include "kernels/winograd/kernels.hpp"

namespace fastconv {
namespace {

// A tile that is not of full width has registers to spare for eight rows. NEON, which keeps a
// vector of each row too, has them only at half the width.
constexpr int point_rows_for(Index vectors) {
  return vectors < (kIsNeon ? 3 : kTileVectors) ? kNarrowTileRows : rows_for(vectors);
}

// Register tiles of one size, one below another.
struct TileStack {
  Index row;
  Index column;
  Index count;
  Index fetched;  // How many of the product's fetches are done.
};

template <typename T, int Rows, int Vectors>
void multiply_stack(const PointProduct& product, TileStack& stack) {
  const Index a_step = product.a_step;
  const Index b_step = product.b_step;
  const std::uintptr_t* fetch = product.fetches.next + stack.fetched;
  const std::uintptr_t* const last_fetch = product.fetches.end;
  const Index end = stack.row + stack.count * Rows;
  for (Index row = stack.row; row < end; row += Rows) {
    const T* a[Rows];
    Vector<T> sums[Rows][Vectors];
    FASTCONV_UNROLL
    for (int i = 0; i < Rows; ++i) {
      a[i] = static_cast<const T*>(product.a) + product.a_rows[row + i];
      FASTCONV_UNROLL
      for (int j = 0; j < Vectors; ++j) sums[i][j] = Vector<T>{};
    }
    for (Index segment = 0; segment < product.segments; ++segment) {
      const T* b = static_cast<const T*>(product.b) + product.b_segments[segment] + stack.column;
      Index k = product.a_segments[segment];
      Index remaining = product.depth;
      if constexpr (kIsNeon) {
        for (; a_step == 1 && remaining >= 4; remaining -= 4) {
          if (fetch != last_fetch) fetch_stretch(*fetch++);
          add_by_lane(sums, a, k, b, b_step);
        }
      }
      for (; remaining >= 4; remaining -= 4) {
        if (fetch != last_fetch) fetch_stretch(*fetch++);
        FASTCONV_UNROLL
        for (int index = 0; index < 4; ++index) add_term(sums, a, k, b, a_step, b_step);
      }
      for (; remaining > 0; --remaining) add_term(sums, a, k, b, a_step, b_step);
    }
    T* const corner = static_cast<T*>(product.c) + stack.column;
    const Index* const c_rows = opaque(product.c_rows + row);
    const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
      FASTCONV_UNROLL
      for (int i = 0; i < Rows; ++i) {
        T* const c = corner + c_rows[i];
        FASTCONV_UNROLL
        for (int j = 0; j < Vectors; ++j) body(sums[i][j], c + j * kLanes<T>);
      }
    };
    if (product.accumulate) {
      for_each_sum([](Vector<T> sum, T* address) { store(address, sum + load(address)); });
    } else {
      for_each_sum([](Vector<T> sum, T* address) { store(address, sum); });
    }
  }
  stack.row = end;
  stack.fetched = fetch - product.fetches.next;
}

// Some columns of `b` stay in L1 while `a` passes by. Tiles have nearly equal heights, since one of
// a row or two would wait on the latency of its multiplications.
template <typename T, int Vectors>
FASTCONV_INLINE void multiply_columns(const PointProduct& product, TileStack& stack) {
  constexpr int kRows = point_rows_for(Vectors);
  const Index tiles = (product.rows + kRows - 1) / kRows;
  Index height = kRows;
  while (tiles * (height - 1) >= product.rows) --height;
  const Index shorter = tiles * height - product.rows;
  const auto multiply = [&](Index rows, Index count) {
    stack.count = count;
    with_constant<1, kRows>(rows,
                            [&]<int Rows>() { multiply_stack<T, Rows, Vectors>(product, stack); });
  };
  stack.row = 0;
  multiply(height, tiles - shorter);
  if (shorter > 0) multiply(height - 1, shorter);
}

template <typename T>
void winograd_multiply(const PointProduct& product) {
  assert(product.rows > 0 && product.columns > 0 && product.columns % kLanes<T> == 0);
  assert(product.segments * product.depth <= kWinogradChain);
  TileStack stack{};
  for (Index left = product.columns / kLanes<T>; left > 0;) {
    // A lone vector would be bound by its loads, so the tile before it never leaves one.
    const Index vectors = left == kTileVectors + 1 ? 3 : smaller(left, kTileVectors);
    with_constant<1, kMostTileVectors>(
        vectors, [&]<int Vectors>() { multiply_columns<T, Vectors>(product, stack); });
    stack.column += vectors * kLanes<T>;
    left -= vectors;
  }
}

}  // namespace
}  // namespace fastconv
