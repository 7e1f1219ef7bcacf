// Strided copies with conversion: all packing, padding and transposing comes down to these.
#pragma once

#include "kernels/convert.hpp"
#include "kernels/zip.hpp"

namespace fastconv {
namespace {

// Copies `From` to `To` by way of vectors of T.
template <typename From, typename T, typename To>
class Copier {
 public:
  static void run(const Copy& copy) {
    assert(copy.size[0] > 0 && copy.size[1] > 0 && copy.size[2] > 0);
    const bool long_rows = copy.size[0] >= kLanes<T>;
    const bool dense = long_rows && copy.destination_stride[0] == 1;
    const Index step = copy.source_stride[0];
    if (dense && step == 1) return rows(copy, load_whole);
    if (dense && step == 0) return rows(copy, load_repeated);
    if (dense && copy.source_stride[1] == 1 && copy.size[1] == step && is_few(step)) {
      return with_constant<2, kMostZipped>(step, [&]<int Count>() { unzip<Count>(copy); });
    }
    if (dense && copy.source_stride[1] == 1 && copy.size[1] >= kSubvector) return transpose(copy);
    if (dense && step == -1) return rows(copy, load_reversed);
    if (dense && is_few(step)) {
      return with_constant<2, kMostZipped>(step, [&]<int Step>() { rows(copy, load_every<Step>); });
    }
    if (dense) return rows(copy, load_scattered);
    if (is_few(copy.size[0]) && copy.destination_stride[0] == 1 &&
        copy.destination_stride[1] == copy.size[0] && copy.source_stride[1] == 1 &&
        copy.size[1] >= kLanes<T>) {
      return with_constant<2, kMostZipped>(copy.size[0], [&]<int Count>() { zip<Count>(copy); });
    }
    if constexpr (__is_same(From, To)) {
      if (long_rows && copy.destination_stride[0] == 2) {
        if (step == 1) return rows<2>(copy, load_whole);
        if (step == 0) return rows<2>(copy, load_repeated);
        if (step == 2) return rows<2>(copy, load_every<2>);
      }
      if (copy.destination_stride[0] == 1 && step == 1) return short_rows(copy);
    }
    elements(copy);
  }

 private:
  using V = Vector<T>;
  using Lanes = Sequence<kLanes<T>>;
  static constexpr int kSubvector = kSubvectorLanes<T>;

  static bool is_few(Index channels) { return channels >= 2 && channels <= kMostZipped; }

  template <typename Body>
  static FASTCONV_INLINE void for_each_row(const Copy& copy, const Body& body) {
    const auto* source = static_cast<const From*>(copy.source);
    auto* destination = static_cast<To*>(copy.destination);
    for (Index plane = 0; plane < copy.size[2]; ++plane) {
      for (Index row = 0; row < copy.size[1]; ++row) {
        body(destination + plane * copy.destination_stride[2] + row * copy.destination_stride[1],
             source + plane * copy.source_stride[2] + row * copy.source_stride[1]);
      }
    }
  }

  // Visits [0, size) in steps. The last step overlaps its neighbour rather than the end.
  template <int Step, typename Body>
  static FASTCONV_INLINE void for_each_step(Index size, const Body& body) {
    const Index last = size - Step;
    for (Index index = 0; index < last; index += Step) body(index);
    body(last);
  }

  template <int... Lane>
  static FASTCONV_INLINE V gather(const From* source, Index step,
                                  std::integer_sequence<int, Lane...>) {
    return V{load_as<T, 1>(source + Lane * step)[0]...};
  }

  template <int Step>
  static FASTCONV_INLINE V every(const From* source) {
    V loads[Step];
    FASTCONV_UNROLL
    for (int number = 0; number < Step; ++number) {
      loads[number] = load_as<T, kLanes<T>>(source + start_of_load(number, Step, kLanes<T>));
    }
    return first_channel(loads, Lanes{});
  }

  static constexpr auto load_whole = [](const From* row, Index index, Index) {
    return load_as<T, kLanes<T>>(row + index);
  };
  static constexpr auto load_repeated = [](const From* row, Index, Index) {
    return broadcast(load_as<T, 1>(row)[0]);
  };
  static constexpr auto load_reversed = [](const From* row, Index index, Index) {
    return reversed(load_as<T, kLanes<T>>(row - index - (kLanes<T> - 1)), Lanes{});
  };
  template <int Step>
  static constexpr auto load_every =
      [](const From* row, Index index, Index) { return every<Step>(row + Step * index); };
  static constexpr auto load_scattered = [](const From* row, Index index, Index step) {
    return gather(row + index * step, step, Lanes{});
  };

  // The arguments are copied, so that the compiler knows that no store changes them.
  template <int DestinationStep = 1, typename Load>
  static void rows(const Copy copy, Load load_vector) {
    for_each_row(copy, [&](To* destination, const From* source) {
      for_each_step<kLanes<T>>(copy.size[0], [&](Index index) {
        const V value = load_vector(source, index, copy.source_stride[0]);
        if constexpr (DestinationStep == 1) {
          store_as<T, kLanes<T>>(destination + index, value);
        } else {
          store_alternate(destination + 2 * index, value, Lanes{});
        }
      });
    });
  }

  // The interleaved side is the caller's array, and seldom in cache. The distance is an estimate.
  template <int Vectors, typename Stored>
  static FASTCONV_INLINE void fetch_ahead(const Stored* address) {
    constexpr Index kAhead = 4096 / sizeof(Stored);
    constexpr Index kLine = kCacheLineBytes / sizeof(Stored);
    for (Index done = 0; done < Vectors * kLanes<T>; done += kLine) {
      __builtin_prefetch(address + kAhead + done);
    }
  }

  // Makes several rows from the elements of one, dealt out in turn.
  template <int Count>
  static void unzip(const Copy copy) {
    for (Index plane = 0; plane < copy.size[2]; ++plane) {
      const auto* source = static_cast<const From*>(copy.source) + plane * copy.source_stride[2];
      auto* destination = static_cast<To*>(copy.destination) + plane * copy.destination_stride[2];
      for_each_step<kLanes<T>>(copy.size[0], [&](Index index) __attribute__((always_inline)) {
        fetch_ahead<Count>(source + Count * index);
        V mixed[Count];
        FASTCONV_UNROLL
        for (int number = 0; number < Count; ++number) {
          mixed[number] = load_as<T, kLanes<T>>(source + Count * index + number * kLanes<T>);
        }
        for_each_constant<Count>([&]<int Row>() __attribute__((always_inline)) {
          store_as<T, kLanes<T>>(destination + index + Row * copy.destination_stride[1],
                                 unzipped<Row>(mixed, Lanes{}));
        });
      });
    }
  }

  // Makes one row from the elements of several, taken in turn.
  template <int Count>
  static void zip(const Copy copy) {
    for (Index plane = 0; plane < copy.size[2]; ++plane) {
      const auto* source = static_cast<const From*>(copy.source) + plane * copy.source_stride[2];
      auto* destination = static_cast<To*>(copy.destination) + plane * copy.destination_stride[2];
      for_each_step<kLanes<T>>(copy.size[1], [&](Index index) __attribute__((always_inline)) {
        fetch_ahead<Count>(destination + Count * index);
        V rows[Count];
        FASTCONV_UNROLL
        for (int row = 0; row < Count; ++row) {
          rows[row] = load_as<T, kLanes<T>>(source + index + row * copy.source_stride[0]);
        }
        for_each_constant<Count>([&]<int Number>() __attribute__((always_inline)) {
          store_as<T, kLanes<T>>(destination + Count * index + Number * kLanes<T>,
                                 zipped<Number>(rows, Lanes{}));
        });
      });
    }
  }

  static void short_rows(const Copy copy) {
    for_each_row(copy, [&](To* destination, const From* source) {
      copy_short<T, kLanes<T> / 2>(destination, source, copy.size[0]);
    });
  }

  static void elements(Copy copy) {
    // A short inner loop costs more than its elements.
    if (copy.size[0] < 8 && copy.size[1] > copy.size[0]) {
      Index* const pairs[] = {copy.size, copy.source_stride, copy.destination_stride};
      for (Index* pair : pairs) {
        const Index first = pair[0];
        pair[0] = pair[1];
        pair[1] = first;
      }
    }
    const Index source_step = copy.source_stride[0];
    const Index destination_step = copy.destination_stride[0];
    for_each_row(copy, [&](To* destination, const From* source) {
      const auto move = [&] {
        store_as<T, 1>(destination, load_as<T, 1>(source));
        source = opaque(source + source_step);
        destination = opaque(destination + destination_step);
      };
      Index remaining = copy.size[0];
      for (; remaining >= 8; remaining -= 8) {
        // Stores of single elements fill the store queue while they wait for their cache lines. So
        // the lines are prefetched.
        __builtin_prefetch(destination + 2 * copy.destination_stride[1], 1);
        FASTCONV_UNROLL
        for (int index = 0; index < 8; ++index) move();
      }
      for (; remaining > 0; --remaining) move();
    });
  }

  // Builds a vector from subvectors that lie `step` apart.
  template <int Count = kLanes<T>>
  static FASTCONV_INLINE Vector<T, Count> load_subvectors(const From* source, Index step) {
    if constexpr (Count == kSubvector) {
      return load_as<T, kSubvector>(source);
    } else {
      constexpr int kHalf = Count / 2;
      return joined<T, kHalf>(load_subvectors<kHalf>(source, step),
                              load_subvectors<kHalf>(source + kHalf / kSubvector * step, step),
                              Sequence<kHalf>{});
    }
  }

  // Turns a subvector of each of kLanes source rows into kSubvector vectors.
  static FASTCONV_INLINE void transpose_block(To* destination, Index destination_step,
                                              const From* source, Index source_step) {
    V rows[kSubvector];
    FASTCONV_UNROLL
    for (int row = 0; row < kSubvector; ++row) {
      rows[row] = load_subvectors(source + row * source_step, kSubvector * source_step);
    }
    FASTCONV_UNROLL
    for (int round = 0; round < __builtin_ctz(kSubvector); ++round) {
      V mixed[kSubvector];
      FASTCONV_UNROLL
      for (int row = 0; row < kSubvector / 2; ++row) {
        mixed[2 * row] = zip_subvectors<T, 0>(rows[row], rows[row + kSubvector / 2], Lanes{});
        mixed[2 * row + 1] = zip_subvectors<T, 1>(rows[row], rows[row + kSubvector / 2], Lanes{});
      }
      FASTCONV_UNROLL
      for (int row = 0; row < kSubvector; ++row) rows[row] = mixed[row];
    }
    FASTCONV_UNROLL
    for (int row = 0; row < kSubvector; ++row) {
      store_as<T, kLanes<T>>(destination + row * destination_step, rows[row]);
    }
  }

  // Each of the next rows starts a new stream of stores, which the hardware prefetcher is slow to
  // pick up.
  static FASTCONV_INLINE void fetch_next_rows(To* rows, Index step, Index column) {
    if (column * sizeof(To) % kCacheLineBytes != 0) return;
    for (int row = kSubvector; row < 2 * kSubvector; ++row) {
      __builtin_prefetch(rows + row * step + column, 1);
    }
  }

  // The side whose rows lie far apart is walked a few rows at a time, from end to end, which is
  // the pattern that hardware prefetchers follow.
  static void transpose(const Copy copy) {
    const Index source_step = copy.source_stride[0];
    const Index destination_step = copy.destination_stride[1];
    const auto block = [&](Index plane, Index row, Index column) __attribute__((always_inline)) {
      transpose_block(static_cast<To*>(copy.destination) + plane * copy.destination_stride[2] +
                          row * destination_step + column,
                      destination_step,
                      static_cast<const From*>(copy.source) + plane * copy.source_stride[2] +
                          column * source_step + row,
                      source_step);
    };
    const Index last_row = copy.size[1] - kSubvector;
    const Index last_column = copy.size[0] - kLanes<T>;
    if (magnitude(source_step) > magnitude(destination_step)) {
      for (Index column = 0; column < copy.size[0]; column += kLanes<T>) {
        for (Index plane = 0; plane < copy.size[2]; ++plane) {
          for (Index row = 0; row < copy.size[1]; row += kSubvector) {
            block(plane, smaller(row, last_row), smaller(column, last_column));
          }
        }
      }
      return;
    }
    const bool planes_inside = magnitude(copy.destination_stride[2]) < magnitude(destination_step);
    const Index inner_planes = planes_inside ? copy.size[2] : 1;
    for (Index first = 0; first < copy.size[2]; first += inner_planes) {
      for (Index row = 0; row < copy.size[1]; row += kSubvector) {
        for (Index plane = first; plane < first + inner_planes; ++plane) {
          for (Index column = 0; column < copy.size[0]; column += kLanes<T>) {
            fetch_next_rows(static_cast<To*>(copy.destination) +
                                plane * copy.destination_stride[2] + row * destination_step,
                            destination_step, column);
            block(plane, smaller(row, last_row), smaller(column, last_column));
          }
        }
      }
    }
  }
};

}  // namespace
}  // namespace fastconv
