// The register-tiled matrix product under every dense algorithm.
#pragma once

#include "kernels/epilogue.hpp"

namespace fastconv {
namespace {

// A register tile holds its sums, one row of `b` and one broadcast element of `a`. That takes
// 12 + 2 + 1 of sixteen registers, or 24 + 4 + 1 of thirty-two.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kVectorRegisters / 8;
constexpr int kMostTileVectors = kTileVectors > 3 ? kTileVectors : 3;

// A tile one vector wide needs eight rows to keep two FMA units of latency four busy. With sixteen
// registers, a tile three vectors wide has room for four.
constexpr int rows_for(Index vectors) {
  return vectors == 1 ? kNarrowTileRows : (vectors > kTileVectors ? 4 : kTileRows);
}

template <typename T, int Rows, int Vectors>
FASTCONV_INLINE void finish_tile(const Gemm& gemm, Index row, Index column,
                                 Vector<T> (&sums)[Rows][Vectors]) {
  T* const corner = opaque(static_cast<T*>(gemm.c) + column);
  const Index* const c_rows = opaque(gemm.c_rows + row);
  T* c[Rows];
  FASTCONV_UNROLL
  for (int i = 0; i < Rows; ++i) c[i] = corner + c_rows[i];
  const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
    FASTCONV_UNROLL
    for (int i = 0; i < Rows; ++i) {
      FASTCONV_UNROLL
      for (int j = 0; j < Vectors; ++j) body(sums[i][j], c[i] + j * kLanes<T>, i, j * kLanes<T>);
    }
  };
  if (const Index ahead = gemm.c_ahead; ahead != 0) {
    for_each_sum([&](Vector<T>&, T* address, int, int j) {
      if (j * sizeof(T) % kCacheLineBytes == 0) __builtin_prefetch(address + ahead, 1);
    });
  }
  const bool by_row = gemm.bias_by_row;
  finish<T>(gemm.epilogue, for_each_sum, [&](const T* biases, int i, int j) {
    return by_row ? broadcast(biases[row + i]) : load(biases + column + j);
  });
}

// Adds one term to each sum of a tile, and steps to the next.
template <typename T, int Rows, int Vectors>
FASTCONV_INLINE void add_term(Vector<T> (&sums)[Rows][Vectors], const T* (&a)[Rows], Index& k,
                              const T*& b, Index a_step, Index b_step) {
  Vector<T> b_row[Vectors];
  FASTCONV_UNROLL
  for (int j = 0; j < Vectors; ++j) b_row[j] = load(b + j * kLanes<T>);
  FASTCONV_UNROLL
  for (int i = 0; i < Rows; ++i) {
    const T a_value = a[i][k];
    FASTCONV_UNROLL
    for (int j = 0; j < Vectors; ++j) sums[i][j] = add_lane_product(sums[i][j], a_value, b_row[j]);
  }
  k = opaque(k + a_step);
  b = opaque(b + b_step);
}

// Adds four terms to each sum of a tile, whose factors lie side by side in each row of `a`. NEON
// multiplies by any lane of a vector, so one load of a row serves a vector's worth of terms. The
// sums, the rows and one vector of `b` at a time take 24 + 6 + 1 of its registers.
template <typename T, int Rows, int Vectors>
FASTCONV_INLINE void add_by_lane(Vector<T> (&sums)[Rows][Vectors], const T* (&a)[Rows], Index& k,
                                 const T*& b, Index b_step) {
  FASTCONV_UNROLL
  for (int term = 0; term < 4; term += kLanes<T>) {
    Vector<T> a_values[Rows];
    FASTCONV_UNROLL
    for (int i = 0; i < Rows; ++i) a_values[i] = load(a[i] + k);
    for_each_constant<kLanes<T>>([&]<int Lane>() __attribute__((always_inline)) {
      FASTCONV_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        const Vector<T> b_value = load(b + j * kLanes<T>);
        FASTCONV_UNROLL
        for (int i = 0; i < Rows; ++i) {
          sums[i][j] = add_lane_product<Lane>(sums[i][j], a_values[i], b_value);
        }
      }
      b = opaque(b + b_step);
    });
    k = opaque(k + kLanes<T>);
  }
}

FASTCONV_INLINE void fetch_stretch(std::uintptr_t address) {
  FASTCONV_UNROLL
  for (Index offset = 0; offset < kFetchBytes; offset += kCacheLineBytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a stretch may run past the end of its array.
    __builtin_prefetch(reinterpret_cast<const void*>(address + offset), 0, 2);
  }
}

// One stretch for each sixteen steps is about half of what memory delivers, so the product's own
// loads seldom wait behind them.
FASTCONV_INLINE void fetch_sometimes(const std::uintptr_t*& next, const Gemm& gemm,
                                     Index remaining) {
  if ((remaining & 12) == 0 && next != gemm.fetches.end) fetch_stretch(*next++);
}

// The tiles of one band of rows, in the columns [first, end).
struct TileBand {
  Index row;
  Index first;
  Index end;
};

// Sets a tile's sums aside after each chain of terms, so that they start again from zero. The
// count runs on across segments, so the bits do not depend on how a sum is cut into those.
template <typename T, int Rows, int Vectors>
class EarlierChains {
 public:
  FASTCONV_INLINE explicit EarlierChains(Vector<T>* totals) : totals_(totals) {}

  // How many of the wanted terms the present chain takes.
  FASTCONV_INLINE Index take(Index wanted, Vector<T> (&sums)[Rows][Vectors]) {
    if constexpr (!kIsFloating<T>) return wanted;
    if (room_ == 0) {
      add_to(sums);
      Vector<T>* const totals = opaque(totals_);
      FASTCONV_UNROLL
      for (int index = 0; index < Rows * Vectors; ++index) {
        totals[index] = sums[index / Vectors][index % Vectors];
        sums[index / Vectors][index % Vectors] = Vector<T>{};
      }
      any_ = true;
      room_ = kLongestChain;
    }
    const Index taken = smaller(wanted, room_);
    room_ -= taken;
    return taken;
  }

  FASTCONV_INLINE void add_to(Vector<T> (&sums)[Rows][Vectors]) {
    if (!any_) return;
    const Vector<T>* const totals = opaque(totals_);
    FASTCONV_UNROLL
    for (int index = 0; index < Rows * Vectors; ++index) {
      sums[index / Vectors][index % Vectors] += totals[index];
    }
  }

 private:
  Vector<T>* totals_;
  Index room_ = kLongestChain;
  bool any_ = false;
};

template <typename T, int Rows, int Vectors>
void multiply_tiles(const Gemm& gemm, const TileBand& band) {
  const T* a[Rows];
  FASTCONV_UNROLL
  for (int i = 0; i < Rows; ++i) a[i] = static_cast<const T*>(gemm.a) + gemm.a_rows[band.row + i];
  const Index a_step = gemm.a_step;
  const Index b_step = gemm.b_step;
  Vector<T> totals[Rows * Vectors];
  const std::uintptr_t* fetch = gemm.fetches.next;

  const Index panel_stride = gemm.b_panel_stride != 0 ? gemm.b_panel_stride : Vectors * kLanes<T>;
  const T* panel = static_cast<const T*>(gemm.b) + band.first;

  for (Index column = band.first; column < band.end;
       column += Vectors * kLanes<T>, panel += panel_stride) {
    Vector<T> sums[Rows][Vectors];
    FASTCONV_UNROLL
    for (int index = 0; index < Rows * Vectors; ++index) {
      sums[index / Vectors][index % Vectors] = Vector<T>{};
    }
    EarlierChains<T, Rows, Vectors> chains(totals);
    for (Index segment = 0; segment < gemm.segments; ++segment) {
      const T* b = panel + gemm.b_segments[segment];
      Index k = gemm.a_segments[segment];
      for (Index left = gemm.depth; left > 0;) {
        Index remaining = chains.take(left, sums);
        left -= remaining;
        if constexpr (kIsFloating<T> && kIsNeon) {
          for (; a_step == 1 && remaining >= 4; remaining -= 4) {
            fetch_sometimes(fetch, gemm, remaining);
            add_by_lane(sums, a, k, b, b_step);
          }
        }
        if constexpr (kIsFloating<T> && Rows >= 4) {
          for (; remaining >= 4; remaining -= 4) {
            fetch_sometimes(fetch, gemm, remaining);
            FASTCONV_UNROLL
            for (int index = 0; index < 4; ++index) add_term(sums, a, k, b, a_step, b_step);
          }
        }
        for (; remaining > 0; --remaining) add_term(sums, a, k, b, a_step, b_step);
      }
    }
    chains.add_to(sums);
    finish_tile<T, Rows, Vectors>(gemm, band.row, column, sums);
  }
  gemm.fetches.next = fetch;
}

using TileKernel = void (*)(const Gemm&, const TileBand&);

template <typename T>
TileKernel tile_kernel(Index rows, Index vectors) {
  return with_constant<1, kMostTileVectors>(vectors, [rows]<int Vectors>() {
    return with_constant<1, rows_for(Vectors)>(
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
    kernel(edge_, {.row = 0, .first = 0, .end = columns_});
    for (Index i = 0; i < rows; ++i) {
      copy_short<T, kColumns / 2>(c + whole_.c_rows[row + i], buffer_ + i * kColumns, columns_);
    }
  }

 private:
  static constexpr int kColumns = 4 * kLanes<T>;

  alignas(kVectorBytes) T buffer_[kNarrowTileRows * kColumns] = {};
  T bias_[kColumns] = {};
  Index buffer_rows_[kNarrowTileRows];
  const Gemm& whole_;
  Gemm edge_;
  Index first_;
  Index columns_;
};

template <typename T>
FASTCONV_INLINE void fetch_rows(const Gemm& gemm, Index first, Index end) {
  const T* a = static_cast<const T*>(gemm.a) + gemm.a_segments[gemm.segments - 1];
  for (Index row = first; row < smaller(end, gemm.rows); ++row) {
    for (Index k = 0; k < gemm.a_ahead; k += kCacheLineBytes / sizeof(T)) {
      __builtin_prefetch(a + gemm.a_rows[row] + k, 0, 2);
    }
  }
}

// The first rows of a product of few terms, in the columns before `end`, as whole tiles.
template <typename T, bool OneSegment>
void multiply_few_terms(const Gemm& arguments, Index rows, Index end) {
  // The copy tells the compiler that no store changes it.
  const Gemm gemm = arguments;
  constexpr Index kColumns = kTileVectors * kLanes<T>;
  const Index panel_stride = gemm.b_panel_stride != 0 ? gemm.b_panel_stride : kColumns;
  for (Index row = 0; row < rows; row += kTileRows) {
    const T* a[kTileRows];
    FASTCONV_UNROLL
    for (int i = 0; i < kTileRows; ++i) a[i] = static_cast<const T*>(gemm.a) + gemm.a_rows[row + i];
    if (gemm.a_ahead != 0) fetch_rows<T>(arguments, row + kTileRows, row + 2 * kTileRows);
    const T* panel = static_cast<const T*>(gemm.b);
    for (Index column = 0; column < end; column += kColumns, panel += panel_stride) {
      Vector<T> sums[kTileRows][kTileVectors];
      FASTCONV_UNROLL
      for (int index = 0; index < kTileRows * kTileVectors; ++index) {
        sums[index / kTileVectors][index % kTileVectors] = Vector<T>{};
      }
      for (Index segment = 0; segment < (OneSegment ? 1 : gemm.segments); ++segment) {
        const T* b = panel + gemm.b_segments[segment];
        Index k = gemm.a_segments[segment];
        Index remaining = gemm.depth;
        for (; remaining >= 4; remaining -= 4) {
          FASTCONV_UNROLL
          for (int index = 0; index < 4; ++index) add_term(sums, a, k, b, gemm.a_step, gemm.b_step);
        }
        for (; remaining > 0; --remaining) add_term(sums, a, k, b, gemm.a_step, gemm.b_step);
      }
      finish_tile<T, kTileRows, kTileVectors>(gemm, row, column, sums);
    }
  }
}

// Cuts the rows into bands of nearly equal height, since a last band of one or two rows would wait
// on the latency of its multiplications.
template <typename T, typename Multiply>
FASTCONV_INLINE void for_each_band(const Gemm& gemm, Index first_row, Index vectors,
                                   const Multiply& multiply) {
  const Index rows = gemm.rows - first_row;
  if (rows == 0) return;
  const Index bands = (rows + rows_for(vectors) - 1) / rows_for(vectors);
  const Index height = rows / bands;
  const Index taller = rows - height * bands;
  const TileKernel kernels[] = {tile_kernel<T>(height, vectors),
                                tile_kernel<T>(taller > 0 ? height + 1 : height, vectors)};
  for (Index band = 0, row = first_row; band < bands; ++band) {
    const Index extra = band < taller ? 1 : 0;
    if (gemm.a_ahead != 0) fetch_rows<T>(gemm, row + height, row + 2 * height + 1);
    multiply(kernels[extra], row, height + extra);
    row += height + extra;
  }
}

// A band of `a` stays in L1 while `b` passes by. The columns that do not fill a tile follow in a
// second pass, with the height that suits their width.
template <typename T>
void gemm(const Gemm& gemm) {
  assert(gemm.rows > 0 && gemm.columns > 0 && gemm.segments >= 0 && gemm.depth >= 0);
  assert(gemm.a_ahead == 0 || gemm.segments > 0);
  assert(gemm.b_panel_stride == 0 || gemm.columns % (kTileVectors * kLanes<T>) == 0);
  const bool ragged = gemm.columns % kLanes<T> != 0;
  const Index vectors = (gemm.columns + kLanes<T> - 1) / kLanes<T>;
  Index last = vectors % kTileVectors;
  if (last == 0 && ragged) last = kTileVectors;  // A partial vector is always in the edge.
  // A lone vector would be bound by its loads, so it joins the tile before it.
  if (last == 1 && vectors > 1 && kTileVectors == 2) last = 3;
  const Index edge = (vectors - last) * kLanes<T>;

  if (edge > 0) {
    Index done = 0;
    // NEON's own steps are in the general tile.
    if constexpr (__is_same(T, float) && !kIsNeon) {
      if (gemm.segments * gemm.depth <= kFewTerms && gemm.rows >= 3 * kTileRows &&
          gemm.fetches.next == gemm.fetches.end) {
        // The rows that are left over share two bands with the last whole one.
        done = gemm.rows % kTileRows == 0 ? gemm.rows : (gemm.rows / kTileRows - 1) * kTileRows;
        gemm.segments == 1 ? multiply_few_terms<T, true>(gemm, done, edge)
                           : multiply_few_terms<T, false>(gemm, done, edge);
      }
    }
    for_each_band<T>(gemm, done, kTileVectors,
                     [&](TileKernel kernel, Index row, Index) { kernel(gemm, {row, 0, edge}); });
  }
  if (ragged) {
    RaggedEdge<T> buffered(gemm, edge);
    for_each_band<T>(gemm, 0, last, [&](TileKernel kernel, Index row, Index rows) {
      buffered.multiply(kernel, row, rows);
    });
  } else if (last > 0) {
    for_each_band<T>(gemm, 0, last, [&](TileKernel kernel, Index row, Index) {
      kernel(gemm, {row, edge, gemm.columns});
    });
  }
}

}  // namespace
}  // namespace fastconv
