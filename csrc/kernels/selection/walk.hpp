// A window as a set of ordinals. A step changes only its edges, and the next result lies near the
// last, so the time grows with the window's height and not with its area.
#pragma once

#include "kernels/selection/kernels.hpp"
#include "kernels/vector.hpp"

namespace fastconv {
namespace {

// A bit for each of 64 members. They are kept as bytes, since a byte is set without being read.
FASTCONV_INLINE std::uint64_t word_of(const std::uint8_t* members) {
#if defined(__AVX2__)
  const auto half = [&](int first) -> std::uint64_t {
    return static_cast<std::uint32_t>(
        _mm256_movemask_epi8(__m256i(load<std::uint8_t, 32>(members + first))));
  };
  return half(0) | half(32) << 32;
#else
  // Each byte keeps a different bit, and a multiplication adds eight of them into its top byte.
  constexpr std::uint8_t kBits[] = {1, 2, 4, 8, 16, 32, 64, 128};
  std::uint64_t word = 0;
  FASTCONV_UNROLL
  for (int first = 0; first < kOrdinalsPerWord; first += 8) {
    const auto bits = same_bits<std::uint64_t>(load<std::uint8_t, 8>(members + first) &
                                               load<std::uint8_t, 8>(kBits));
    word |= (bits * 0x0101010101010101U) >> 56 << first;
  }
  return word;
#endif
}

// The place of the set bit that has `rank` set bits below it. It takes no branch.
FASTCONV_INLINE Index place_of_bit(std::uint64_t word, Index rank) {
  Index place = 0;
  FASTCONV_UNROLL
  for (int half = 32; half > 0; half /= 2) {
    const Index lower = __builtin_popcountll((word >> place) & ((std::uint64_t{1} << half) - 1));
    const Index is_higher = (lower - rank - 1) >> 63;
    rank -= lower & is_higher;
    place += half & is_higher;
  }
  return place;
}

inline void walk_on(Walk& given, const Move& given_move, Index steps) {
  Walk walk = given;
  const Move move = given_move;
  for (Index step = 0; step < steps; ++step) {
    const std::uint32_t* ordinals = walk.ordinals + walk.position + smaller(move.step, 0);
    const auto pivot = static_cast<std::uint32_t>(walk.pivot);
    for (Index edge = 0; edge < move.edges; ++edge) {
      const std::uint32_t leaving = ordinals[move.leaving[edge]];
      const std::uint32_t entering = ordinals[move.entering[edge]];
      walk.members[leaving] = 0;
      walk.members[entering] = 0xFF;
      walk.below += static_cast<Index>(entering < pivot) - static_cast<Index>(leaving < pivot);
    }
    std::uint64_t word = 0;
    if (walk.below > walk.rank) {
      do {
        walk.pivot -= kOrdinalsPerWord;
        word = word_of(walk.members + walk.pivot);
        walk.below -= __builtin_popcountll(word);
      } while (walk.below > walk.rank);
    } else {
      for (;; walk.pivot += kOrdinalsPerWord) {
        word = word_of(walk.members + walk.pivot);
        const Index through = walk.below + __builtin_popcountll(word);
        if (through > walk.rank) break;
        walk.below = through;
      }
    }
    walk.position += move.step;
    walk.chosen[walk.position] =
        static_cast<std::uint32_t>(walk.pivot + place_of_bit(word, walk.rank - walk.below));
  }
  given = walk;
}

}  // namespace
}  // namespace fastconv
