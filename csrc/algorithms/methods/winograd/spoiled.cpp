#include "algorithms/methods/winograd/spoiled.hpp"

#include <algorithm>

#include "algorithms/methods/gemm_gradient.hpp"
#include "algorithms/repair.hpp"

namespace fastconv {
namespace {

// Input channels in one direct sum: enough rows for a register tile, even with a single tap.
constexpr Index kChannelsAtOnce = 8;

// Flags the channels that are not finite in some row, and zeroes them in all.
// for_each_row(visit) calls `visit` with the start of each row.
template <typename T, typename Rows>
void zero_spoiled_channels(bool* flags, Index channels, const Rows& for_each_row) {
  Scratch scratch;
  T* const residue = scratch.array<T>(channels);
  std::fill_n(residue, channels, T{0});
  for_each_row([&](const T* row) {
    for (Index channel = 0; channel < channels; ++channel) residue[channel] += row[channel] * 0;
  });
  for (Index channel = 0; channel < channels; ++channel) {
    if (residue[channel] == 0) continue;
    flags[channel] = true;
    for_each_row([&](T* row) { row[channel] = 0; });
  }
}

// Calls visit(range) for each run of set flags.
template <typename Visit>
void for_each_run(const bool* flags, Index count, const Visit& visit) {
  const bool* const end = flags + count;
  for (const bool* first = std::find(flags, end, true); first != end;) {
    const bool* const last = std::find(first, end, false);
    visit(Range{first - flags, last - first});
    first = std::find(last, end, true);
  }
}

}  // namespace

SpoiledTiles::SpoiledTiles(const Context& context, const WinogradTiling& tiling,
                           const Extents& size, Scratch& scratch)
    : context_(context),
      tiling_(tiling),
      inputs_(size[kChannel]),
      outputs_(size[kFilterOutput]),
      flags_(scratch.array<bool>(tiling.tiles() * (inputs_ + outputs_))) {}

double SpoiledTiles::scratch_bytes(const Context& context, const WinogradTiling& tiling,
                                   const Extents& size) {
  Extents few = size;
  few[kChannel] = std::min(size[kChannel], kChannelsAtOnce);
  return static_cast<double>(tiling.tiles() * (size[kChannel] + size[kFilterOutput])) +
         static_cast<double>(whole_vector_filter(context, few).bytes());
}

// A NaN or an infinity spoils a whole row or a whole column of its point's sums. So it shows in the
// first column or in the first row.
bool SpoiledTiles::show_in(const Points& sums, Index channels) const {
  const auto finite = [&](Index rows, Index columns) {
    return all_finite(context_.table, {.memory = sums.memory,
                                       .type = context_.type,
                                       .size = {1, 1, 1, tiling_.points(), rows, columns},
                                       .stride = {0, 0, 0, sums.stride, sums.pitch, 1}});
  };
  return !finite(1, outputs_) || !finite(tiling_.pieces() * channels, 1);
}

void SpoiledTiles::take_out(const Points& input, const Points& gradient) {
  if (any_) return;
  any_ = true;
  std::fill_n(flags_, tiling_.tiles() * (inputs_ + outputs_), false);
  for (Index tile = 0; tile < tiling_.tiles(); ++tile) {
    context_.type == DataType::kFloat32 ? take_out_of_tile<float>(tile, input, gradient)
                                        : take_out_of_tile<double>(tile, input, gradient);
  }
}

template <typename T>
void SpoiledTiles::take_out_of_tile(Index tile, const Points& input, const Points& gradient) {
  const auto row = [&](const Points& values, Index point) {
    return reinterpret_cast<T*>(values.memory) + point * values.stride + tile * values.pitch;
  };
  bool* const flags = flags_ + tile * (inputs_ + outputs_);
  zero_spoiled_channels<T>(flags, inputs_, [&](const auto& visit) {
    for (Index point = 0; point < tiling_.points(); ++point) {
      for (Index piece = 0; piece < tiling_.pieces(); ++piece) {
        if (!tiling_.piece_takes_part(piece, tiling_.kind_of(point))) continue;
        visit(row(input, point) + piece * tiling_.input_channels());
      }
    }
  });
  zero_spoiled_channels<T>(flags + inputs_, outputs_, [&](const auto& visit) {
    for (Index point = 0; point < tiling_.points(); ++point) visit(row(gradient, point));
  });
}

void SpoiledTiles::add_to(const Correlation& band, Index first_channel) const {
  const Index channels = band.filter.size[kChannel];
  for (Index tile = 0; any_ && tile < tiling_.tiles(); ++tile) {
    const bool* const flags = flags_ + tile * (inputs_ + outputs_);
    const bool any_output = std::count(flags + inputs_, flags + inputs_ + outputs_, true) > 0;
    for (Index index = 0; index < ceil_divide(channels, kChannelsAtOnce); ++index) {
      const Range few = block_range(channels, kChannelsAtOnce, index);
      const bool* const input_flags = flags + first_channel + few.first;
      if (!any_output && std::count(input_flags, input_flags + few.count, true) == 0) continue;
      Correlation part = tiling_.pixels_of(tile, band);
      part.narrow_reduction(kChannel, few);
      add_directly(part, input_flags, flags + inputs_);
    }
  }
}

void SpoiledTiles::add_directly(Correlation part, const bool* input_flags,
                                const bool* output_flags) const {
  const Tensor sums = part.filter;
  Scratch scratch;
  part.filter = whole_vector_filter(context_, sums.size).in(scratch);
  gemm_gradient().add_gradient(context_, part, true);

  // Both have the same strides, and the taps of a channel are evenly spaced.
  for (Index channel = 0; channel < sums.size[kChannel]; ++channel) {
    const auto add = [&](const Range& outputs) {
      const Index offset = channel * sums.stride[kChannel] + outputs.first;
      context_.kernels().add_runs({.source = part.filter.address(offset),
                                   .destination = sums.address(offset),
                                   .length = outputs.count,
                                   .count = {part.taps(), 1},
                                   .source_stride = {sums.stride[kWidth]},
                                   .destination_stride = {sums.stride[kWidth]}});
    };
    input_flags[channel] ? add({0, outputs_}) : for_each_run(output_flags, outputs_, add);
  }
}

}  // namespace fastconv
