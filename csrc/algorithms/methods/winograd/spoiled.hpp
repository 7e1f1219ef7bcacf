// In Winograd's filter gradient, a NaN or an infinity in a tile would reach every tap of its
// channel. So that channel of that tile is taken out of the products, and added by the direct sum.
// Other channels keep their bits, whichever block they share with it.
#pragma once

#include "algorithms/methods/winograd/tiling.hpp"

namespace fastconv {

class SpoiledTiles {
 public:
  using Points = WinogradTiling::Points;

  // For one group of a block of the filter, which has the given size.
  SpoiledTiles(const Context& context, const WinogradTiling& tiling, const Extents& size,
               Scratch& scratch);
  static double scratch_bytes(const Context& context, const WinogradTiling& tiling,
                              const Extents& size);

  // Whether the sums of a band of input channels may have met a NaN or an infinity.
  bool show_in(const Points& sums, Index channels) const;

  void take_out(const Points& input, const Points& gradient);

  // Adds what was taken out to a band of the filter that starts at the given input channel.
  void add_to(const Correlation& band, Index first_channel) const;

 private:
  template <typename T>
  void take_out_of_tile(Index tile, const Points& input, const Points& gradient);
  void add_directly(Correlation part, const bool* input_flags, const bool* output_flags) const;

  const Context& context_;
  const WinogradTiling& tiling_;
  Index inputs_;
  Index outputs_;
  // For each tile, a flag per input channel and then one per output channel.
  bool* flags_;
  bool any_ = false;
};

}  // namespace fastconv
