// The register-tiled matrix product under every dense algorithm.
#pragma once

#include "kernels/vector.hpp"

namespace fastconv {
namespace {

// The sums, one row of b and one broadcast of a fill the registers: 12 + 2 + 1 of sixteen, or
// 24 + 4 + 1 of thirty-two.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kVectorRegisters / 8;

template <typename T, int Rows, int Vectors>
FASTCONV_INLINE void finish_tile(const Gemm& gemm, Index row, Index column,
                                 Vector<T> (&sums)[Rows][Vectors]) {
  const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
    FASTCONV_UNROLL
    for (int i = 0; i < Rows; ++i) {
      FASTCONV_UNROLL
      for (int j = 0; j < Vectors; ++j) body(sums[i][j], i, j * kLanes<T>);
    }
  };
  T* const corner = opaque(static_cast<T*>(gemm.c) + column);
  const Index* const c_rows = opaque(gemm.c_rows + row);
  T* c[Rows];
  FASTCONV_UNROLL
  for (int i = 0; i < Rows; ++i) c[i] = corner + c_rows[i];
  if (const Index ahead = gemm.c_ahead; ahead != 0) {
    for_each_sum([&](Vector<T>&, int i, int j) {
      if (j * sizeof(T) % kCacheLineBytes == 0) __builtin_prefetch(c[i] + j + ahead, 1);
    });
  }
  const auto* bias = static_cast<const T*>(gemm.epilogue.bias);
  const Activation activation = gemm.epilogue.activation;
  if (gemm.epilogue.accumulate) {
    for_each_sum([&](Vector<T>& sum, int i, int j) { sum += load(c[i] + j); });
  } else if (bias != nullptr && gemm.bias_by_row) {
    for_each_sum([&](Vector<T>& sum, int i, int) { sum += broadcast(bias[row + i]); });
  } else if (bias != nullptr) {
    for_each_sum([&](Vector<T>& sum, int, int j) { sum += load(bias + column + j); });
  }
  if (activation != Activation::kNone) {
    const Vector<T> ceiling = ceiling_of<T>(activation);
    for_each_sum([&](Vector<T>& sum, int, int) { sum = clamp(sum, ceiling); });
  }
  for_each_sum([&](Vector<T>& sum, int i, int j) { store(c[i] + j, sum); });
}

// The tiles of one band of rows, in the columns [first, end).
struct TileBand {
  Index row;
  Index first;
  Index end;
};

template <typename T, int Rows, int Vectors>
void multiply_tiles(const Gemm& gemm, const TileBand& band) {
  const T* a[Rows];
  FASTCONV_UNROLL
  for (int i = 0; i < Rows; ++i) a[i] = static_cast<const T*>(gemm.a) + gemm.a_rows[band.row + i];
  const Index a_step = gemm.a_step;
  const Index b_step = gemm.b_step;

  for (Index column = band.first; column < band.end; column += Vectors * kLanes<T>) {
    Vector<T> sums[Rows][Vectors];
    FASTCONV_UNROLL
    for (int index = 0; index < Rows * Vectors; ++index) {
      sums[index / Vectors][index % Vectors] = Vector<T>{};
    }
    for (Index segment = 0; segment < gemm.segments; ++segment) {
      const T* b = static_cast<const T*>(gemm.b) + gemm.b_segments[segment] + column;
      Index k = gemm.a_segments[segment];
      const auto step = [&]() __attribute__((always_inline)) {
        Vector<T> b_row[Vectors];
        FASTCONV_UNROLL
        for (int j = 0; j < Vectors; ++j) b_row[j] = load(b + j * kLanes<T>);
        FASTCONV_UNROLL
        for (int i = 0; i < Rows; ++i) {
          const Vector<T> a_value = broadcast(a[i][k]);
          FASTCONV_UNROLL
          for (int j = 0; j < Vectors; ++j) sums[i][j] = add_product(sums[i][j], a_value, b_row[j]);
        }
        k = opaque(k + a_step);
        b = opaque(b + b_step);
      };
      Index remaining = gemm.depth;
      if constexpr (kIsFloating<T> && Rows >= 4) {
        for (; remaining >= 4; remaining -= 4) {
          FASTCONV_UNROLL
          for (int index = 0; index < 4; ++index) step();
        }
      }
      for (; remaining > 0; --remaining) step();
    }
    finish_tile<T, Rows, Vectors>(gemm, band.row, column, sums);
  }
}

using TileKernel = void (*)(const Gemm&, const TileBand&);

template <typename T>
TileKernel tile_kernel(Index rows, Index vectors) {
  return with_constant<1, kTileVectors>(vectors, [rows]<int Vectors>() {
    return with_constant<1, Vectors == 1 ? kNarrowTileRows : kTileRows>(
        rows, []<int Rows>() -> TileKernel { return multiply_tiles<T, Rows, Vectors>; });
  });
}

// The last columns of c when they end within a vector. They are computed in a buffer, since a
// masked store is missing from some instruction sets and slow in others.
template <typename T>
class RaggedEdge {
 public:
  RaggedEdge(const Gemm& gemm, Index first)
      : whole_(gemm), edge_(gemm), first_(first), columns_(gemm.columns - first) {
    for (int row = 0; row < kNarrowTileRows; ++row) buffer_rows_[row] = row * kColumns;
    edge_.b = static_cast<const T*>(gemm.b) + first;
    edge_.c = buffer_;
    edge_.c_rows = buffer_rows_;
    if (gemm.epilogue.bias != nullptr && !gemm.bias_by_row) {
      copy_short<T, kColumns / 2>(bias_, static_cast<const T*>(gemm.epilogue.bias) + first,
                                  columns_);
      edge_.epilogue.bias = bias_;
    }
  }

  void multiply(TileKernel kernel, Index row, Index rows) {
    edge_.a_rows = whole_.a_rows + row;
    if (whole_.epilogue.bias != nullptr && whole_.bias_by_row) {
      edge_.epilogue.bias = static_cast<const T*>(whole_.epilogue.bias) + row;
    }
    T* const c = static_cast<T*>(whole_.c) + first_;
    for (Index i = 0; i < rows && whole_.epilogue.accumulate; ++i) {
      copy_short<T, kColumns / 2>(buffer_ + i * kColumns, c + whole_.c_rows[row + i], columns_);
    }
    kernel(edge_, {0, 0, 1});
    for (Index i = 0; i < rows; ++i) {
      copy_short<T, kColumns / 2>(c + whole_.c_rows[row + i], buffer_ + i * kColumns, columns_);
    }
  }

 private:
  static constexpr int kColumns = kTileVectors * kLanes<T>;

  alignas(kVectorBytes) T buffer_[kNarrowTileRows * kColumns] = {};
  T bias_[kColumns] = {};
  Index buffer_rows_[kNarrowTileRows];
  const Gemm& whole_;
  Gemm edge_;
  Index first_;
  Index columns_;
};

// A band of a stays in L1 while b passes by, so c is written row by row, front to back.
template <typename T, typename LastColumns>
FASTCONV_INLINE void multiply_bands(const Gemm& gemm, const LastColumns& multiply_last_columns) {
  constexpr Index kColumns = kTileVectors * kLanes<T>;
  const Index panels = gemm.columns / kColumns;
  const Index last_vectors = (gemm.columns % kColumns + kLanes<T> - 1) / kLanes<T>;
  const Index bands = gemm.columns <= kLanes<T>
                          ? (gemm.rows + kNarrowTileRows - 1) / kNarrowTileRows
                          : (gemm.rows + kTileRows - 1) / kTileRows;

  // Bands of nearly equal height: a last one of one or two rows would wait on FMA latency.
  const Index height = gemm.rows / bands;
  const Index taller = gemm.rows - height * bands;
  for (Index band = 0, row = 0; band < bands; ++band) {
    const Index rows = height + (band < taller ? 1 : 0);
    if (panels > 0) tile_kernel<T>(rows, kTileVectors)(gemm, {row, 0, panels * kColumns});
    if (last_vectors > 0) multiply_last_columns(tile_kernel<T>(rows, last_vectors), row, rows);
    row += rows;
  }
}

template <typename T>
void gemm(const Gemm& gemm) {
  const Index first = gemm.columns - gemm.columns % (kTileVectors * kLanes<T>);
  if (gemm.columns % kLanes<T> == 0) {
    multiply_bands<T>(gemm, [&](TileKernel kernel, Index row, Index) {
      kernel(gemm, {row, first, gemm.columns});
    });
  } else {
    RaggedEdge<T> edge(gemm, first);
    multiply_bands<T>(
        gemm, [&](TileKernel kernel, Index row, Index rows) { edge.multiply(kernel, row, rows); });
  }
}

}  // namespace
}  // namespace fastconv
