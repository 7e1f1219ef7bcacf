// Sorts a block of keys, by radix.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/arithmetic.hpp"

namespace fastconv::selection {

// A key's position is in the low half, and up to 32 of its leading bits are in the high half.
using Entry = std::uint64_t;

constexpr std::uint32_t position_of(Entry entry) { return static_cast<std::uint32_t>(entry); }

// Fills `entries` or `spare` with an entry for each key, in the keys' order, and returns which.
template <typename Key>
Entry* sort_keys(const Key* keys, Index count, Entry* entries, Entry* spare) {
  Key lowest = keys[0];
  Key highest = keys[0];
  for (Index index = 0; index < count; ++index) {
    lowest = std::min(lowest, keys[index]);
    highest = std::max(highest, keys[index]);
  }
  // Only the bits that differ within the block need sorting.
  const auto distance = [&](Key key) {
    return static_cast<Entry>(key) - static_cast<Entry>(lowest);
  };
  const auto all_bits = static_cast<int>(std::bit_width(distance(highest)));
  // Three digits of a block's keys tell nearly all of them apart, and the rest are mended below.
  // Wider digits take longer to count than a small block takes to sort.
  constexpr int kMostDigits = 3;
  constexpr int kWidestDigit = 10;
  const int widest = count < 2048 ? 8 : kWidestDigit;
  const int bits = std::min(all_bits, kMostDigits * widest);
  const auto digits = static_cast<int>(ceil_divide(bits, widest));
  const auto width = static_cast<int>(ceil_divide(bits, std::max(digits, 1)));
  const Entry mask = (Entry{1} << width) - 1;

  std::array<std::array<std::uint32_t, 1 << kWidestDigit>, kMostDigits>
      places;  // NOLINT: set below
  for (auto& counts : places) std::fill_n(counts.begin(), mask + 1, 0);
  for (Index index = 0; index < count; ++index) {
    const Entry leading = distance(keys[index]) >> (all_bits - bits);
    entries[index] = leading << 32 | static_cast<Entry>(index);
    ++places[0][leading & mask];
    if (digits > 1) ++places[1][leading >> width & mask];
    if (digits > 2) ++places[2][leading >> 2 * width];
  }
  for (int digit = 0; digit < digits; ++digit) {
    auto& place = places[digit];
    std::exclusive_scan(place.begin(), place.begin() + mask + 1, place.begin(), 0U);
    const int shift = 32 + digit * width;
    for (Index index = 0; index < count; ++index) {
      spare[place[entries[index] >> shift & mask]++] = entries[index];
    }
    std::swap(entries, spare);
  }

  const auto key_of = [&](Entry entry) { return keys[position_of(entry)]; };
  for (Index first = 0, end = 1; bits < all_bits && first < count; first = end++) {
    while (end < count && (entries[end] ^ entries[first]) >> 32 == 0) ++end;
    if (end - first > 1 && !std::ranges::is_sorted(entries + first, entries + end, {}, key_of)) {
      std::ranges::sort(entries + first, entries + end, {}, key_of);
    }
  }
  return entries;
}

}  // namespace fastconv::selection
