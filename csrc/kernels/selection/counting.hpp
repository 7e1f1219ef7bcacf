// Ranks that are found by counting: bit by bit, or in histograms.
#pragma once

#include <type_traits>

#include "kernels/selection/keys.hpp"

namespace fastconv {
namespace {

using Counts = Vector<std::int16_t>;

// In each lane, minus the number of samples below the trial. A comparison that holds gives -1.
template <typename Key>
FASTCONV_INLINE Vector<Key> negative_count_below(const Vector<Key>* samples, Index fours,
                                                 Vector<Key> trial) {
  Vector<Key> counts[2] = {};
  for (const Vector<Key>* end = samples + 4 * fours; samples != end; samples += 4) {
    counts[0] += (trial > samples[0]) + (trial > samples[1]);
    counts[1] += (trial > samples[2]) + (trial > samples[3]);
  }
  return counts[0] + counts[1];
}

// The signed bytes of a vector as two vectors of counts: the low byte of each pair, and the high.
FASTCONV_INLINE Counts low_bytes(Vector<std::int8_t> bytes) {
  return Counts(Vector<std::uint16_t>(bytes) << 8) >> 8;
}
FASTCONV_INLINE Counts high_bytes(Vector<std::int8_t> bytes) { return Counts(bytes) >> 8; }

// A mask of the lanes in which more than `rank` samples lie below the trial.
template <typename Key>
FASTCONV_INLINE Vector<Key> is_too_high(const Vector<Key>* samples, Index fours, Vector<Key> trial,
                                        Index rank) {
  Counts low = broadcast(static_cast<std::int16_t>(rank));
  if constexpr (sizeof(Key) == 2) {
    return low + negative_count_below<Key>(samples, fours, trial) < 0;
  } else {
    Counts high = low;
    for (Index first = 0; first < fours; first += kMostCounted / 4) {
      const Vector<Key> counts = negative_count_below<Key>(
          samples + 4 * first, smaller(kMostCounted / 4, fours - first), trial);
      low += low_bytes(counts);
      high += high_bytes(counts);
    }
    using Pairs = Vector<std::uint16_t>;
    return Vector<Key>(Pairs(low < 0) >> 8 | Pairs(high < 0) << 8);
  }
}

// Starts from each window's least sample, and tries to add each power of two from the top down.
// So it takes only as many rounds as the range within the windows has bits.
template <typename Key>
void bisect(const Windows& given) {
  using Distance = Vector<std::make_unsigned_t<Key>>;
  const Windows windows = given;
  assert(windows.count < (1 << 15));
  // An aligned copy of the window, filled up to a multiple of four with keys that never count.
  auto* const window = static_cast<Vector<Key>*>(windows.spare);
  const Index fours = (windows.count + 3) / 4;
  for (Index index = windows.count; index < 4 * fours; ++index)
    window[index] = broadcast(kHighestKey<Key>);
  for_each_row(windows, [&](Index start) {
    for (Index place = start; place < start + windows.width; place += kLanes<Key>) {
      const Key* samples = static_cast<const Key*>(windows.samples) + place;
      Vector<Key> found = broadcast(kHighestKey<Key>);
      Vector<Key> highest = broadcast(kLowestKey<Key>);
      for (Index index = 0; index < windows.count; ++index) {
        const Vector<Key> sample = window[index] =
            in_register(load(samples + windows.offsets[index]));
        found = lesser(found, sample);
        highest = greater(highest, sample);
      }
      const auto words = Vector<std::uint64_t>(Distance(highest) - Distance(found));
      std::uint64_t bits = 0;
      for (int word = 0; word < kLanes<std::uint64_t>; ++word) bits |= words[word];
      for (unsigned shift = 32; shift >= 8 * sizeof(Key); shift /= 2) bits |= bits >> shift;
      const unsigned range = static_cast<std::make_unsigned_t<Key>>(bits);
      for (unsigned bit = 0x80000000U >> __builtin_clz(range | 1); bit != 0; bit /= 2) {
        const Distance step = lesser(broadcast(static_cast<std::make_unsigned_t<Key>>(bit)),
                                     Distance(highest) - Distance(found));
        const auto trial = Vector<Key>(Distance(found) + step);
        found =
            Vector<Key>(Distance(trial) -
                        (step & Distance(is_too_high<Key>(window, fours, trial, windows.rank))));
      }
      store(static_cast<Key*>(windows.results) + place, found);
    }
  });
}

template <typename Key>
void count_below(const Windows& windows) {
  assert(windows.count <= kMostCounted);
  for_each_row(windows, [&](Index start) {
    for (Index place = start; place < start + windows.width; place += kLanes<Key>) {
      const Key* samples = static_cast<const Key*>(windows.samples) + place;
      const Vector<Key> trial = load(static_cast<const Key*>(windows.results) + place);
      Vector<Key> counts{};
      for (Index index = 0; index < windows.count; ++index) {
        counts -= trial > load(samples + windows.offsets[index]);
      }
      Index* totals = static_cast<Index*>(windows.spare) + place;
      for (int lane = 0; lane < kLanes<Key>; ++lane) totals[lane] += counts[lane];
    }
  });
}

template <typename Key>
void decide_bit(const Windows& windows, int bit) {
  const std::uint64_t value = std::uint64_t{1} << bit;
  for_each_row(windows, [&](Index start) {
    for (Index place = start; place < start + windows.width; ++place) {
      Key& trial = static_cast<Key*>(windows.results)[place];
      Index& total = static_cast<Index*>(windows.spare)[place];
      trial = static_cast<Key>(static_cast<std::uint64_t>(trial) -
                               (total > windows.rank ? value : 0) + value / 2);
      total = 0;
    }
  });
}

// After Perreault and Hébert, "Median filtering in constant time" (2007), but with histograms that
// are cumulative, so that nothing branches. Bin b of a column counts its samples above b. A window
// adds one column and drops another, and its result is the number of bins that count too many.
inline void box_histograms(const BoxHistograms& given) {
  using Bytes = Vector<std::int8_t>;
  constexpr int kParts = kBins / kVectorBytes;
  const BoxHistograms box = given;
  assert(box.box_rows <= kTallestHistogramBox &&
         box.box_rows * box.box_width <= kLargestHistogramBox);
  Bytes bins[kParts];
  for (int bin = 0; bin < kBins; ++bin) {
    bins[bin / kVectorBytes][bin % kVectorBytes] = static_cast<std::int8_t>(bin - kBins / 2);
  }
  const Index all_columns = box.width + box.box_width - 1;
  __builtin_memset(box.columns, 0, (all_columns + 1) * kBins);
  auto* const columns = reinterpret_cast<Bytes*>(box.columns);
  const Bytes* const empty = columns + all_columns * kParts;
  const auto allowed = static_cast<std::int16_t>(box.box_rows * box.box_width - 1 - box.rank);

  // The first rows only fill the columns.
  for (Index row = 1 - box.box_rows; row < box.rows; ++row) {
    const std::int8_t* entering = box.samples + (row + box.box_rows - 1) * box.row_stride;
    Counts room[2 * kParts];  // Negative in the bins that count too many.
    for (Counts& part : room) part = broadcast(allowed);
    for (Index column = 0; column < all_columns; ++column) {
      Bytes* const own = columns + column * kParts;
      const Bytes added = broadcast(entering[column]);
      if (row < 0) {
        FASTCONV_UNROLL
        for (int part = 0; part < kParts; ++part) own[part] -= added > bins[part];
        continue;
      }
      const Bytes removed = broadcast(row > 0 ? box.samples[(row - 1) * box.row_stride + column]
                                              : kLowestKey<std::int8_t>);
      const Bytes* const dropped = column < box.box_width ? empty : own - box.box_width * kParts;
      Counts too_many{};
      FASTCONV_UNROLL
      for (int part = 0; part < kParts; ++part) {
        const Bytes counts = own[part] - (added > bins[part]) + (removed > bins[part]);
        own[part] = counts;
        const Bytes change = dropped[part] - counts;
        too_many += ((room[2 * part] += low_bytes(change)) >> 15) +
                    ((room[2 * part + 1] += high_bytes(change)) >> 15);
      }
      if (column + 1 < box.box_width) continue;
      box.results[row * box.row_stride + column + 1 - box.box_width] =
          static_cast<std::int8_t>(-sum_of_lanes<std::int16_t>(too_many) - kBins / 2);
    }
  }
}

}  // namespace
}  // namespace fastconv
