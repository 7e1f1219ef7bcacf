// Sliding filters that read an image in place. A tile is one vector of channels at some
// neighbouring positions. Each input is tested before it is loaded, and one in the padding is
// passed over with its products. The tests come out the same for all channels, so the CPU predicts
// them.
#pragma once

#include "kernels/epilogue.hpp"
#include "kernels/stencil/lanes.hpp"

namespace fastconv {
namespace {

// Calls body.operator()<size>() for a size that is one of Sizes, and no more than Most.
template <const auto& Sizes, int Most, int Place = 0, typename Body>
FASTCONV_INLINE void with_size(Index size, const Body& body) {
  if constexpr (Sizes[Place] == 1) {
    assert(size == 1);
    body.template operator()<1>();
  } else {
    if constexpr (Sizes[Place] <= Most) {
      if (size == Sizes[Place]) return body.template operator()<Sizes[Place]>();
    }
    with_size<Sizes, Most, Place + 1>(size, body);
  }
}

// The same positions of one line, in all channels.
template <typename T>
struct Place {
  const StencilLine& line;
  const StencilTile& tile;
  const T* input;
  T* output;
};

template <typename T, Spread Way, bool Ragged, int Positions>
class Tile {
 public:
  FASTCONV_INLINE Tile(const Stencil& stencil, const Place<T>& place, const StencilVector& vector,
                       Words picks)
      : stencil_(stencil),
        place_(place),
        vector_(vector),
        lanes_(vector.lanes),
        input_lanes_(vector.input_lanes),
        picks_(picks) {}

  FASTCONV_INLINE void correlate() {
    FASTCONV_UNROLL
    for (Vector<T>& sum : outputs_) sum = Vector<T>{};
    for_each_run([&]<int Taps>(const Run& run) __attribute__((always_inline)) {
      Vector<T> weights[Taps];
      FASTCONV_UNROLL
      for (int tap = 0; tap < Taps; ++tap) weights[tap] = load(run.weights + tap * run.weight_step);
      for_each_product<Taps>(run, [&](int position, int tap, Vector<T> value) {
        outputs_[position] = add_product(outputs_[position], value, weights[tap]);
      });
    });
    finish<T>(
        stencil_.epilogue,
        [&](const auto& body) __attribute__((always_inline)) { for_each_output(body); },
        [&](const T* biases) { return lanes_.read(biases + vector_.bias); }, lanes_);
  }

  // The sums of the taps stay in memory, so one pass over the gradient serves any number of them.
  // Each run waits for its own sums, but the CPU overlaps several runs.
  FASTCONV_INLINE void add_gradient() {
    for_each_output([&](Vector<T>& gradient, T* address) { gradient = lanes_.read(address); });
    for_each_run([&]<int Taps>(const Run& run) __attribute__((always_inline)) {
      // Short runs split each sum, to keep about six multiplications in flight. With spread inputs,
      // the thread count decides which vectors are partly filled, and those take taps singly. One
      // split for all run lengths keeps the bits equal.
      constexpr int kSplit = Way == Spread::kNone && Taps == 1 ? 4 : 2;
      constexpr int kChains = Positions < 4 || Taps > kLongestPlainRun ? 1 : kSplit;
      Vector<T> sums[kChains * Taps];
      FASTCONV_UNROLL
      for (Vector<T>& sum : sums) sum = Vector<T>{};
      for_each_product<Taps>(run, [&](int position, int tap, Vector<T> value) {
        Vector<T>& sum = sums[position % kChains * Taps + tap];
        sum = add_product(sum, value, outputs_[position]);
      });
      FASTCONV_UNROLL
      for (int place = kChains * Taps - 1; place >= Taps; --place) {
        sums[place - Taps] += sums[place];
      }
      FASTCONV_UNROLL
      for (int tap = 0; tap < Taps; ++tap) {
        T* const weight = run.weights + tap * run.weight_step;
        lanes_.write(weight, lanes_.read(weight) + sums[tap]);
      }
    });
  }

 private:
  // The rare cases take their taps one by one, in the same order, which saves compiling the rest.
  static constexpr int kLongestRun =
      !kIsFloating<T> || (Ragged && !kHasMasks)
          ? 1
          : (Way == Spread::kNone && kIsTuned<T> ? kStencilRuns[0] : kLongestPlainRun);

  // A run of taps within one row.
  struct Run {
    const T* input;
    Index input_step;
    T* weights;
    Index weight_step;
    std::uint32_t inside;
    Index channel;
  };

  template <typename Body>
  FASTCONV_INLINE void for_each_output(const Body& body) {
    const Index step = stencil_.output_step;
    T* address = place_.output + vector_.output;
    FASTCONV_UNROLL
    for (Vector<T>& value : outputs_) {
      body(value, address);
      address = opaque(address + step);
    }
  }

  // Calls body.operator()<Taps>(run) for each run of each row.
  template <typename Body>
  FASTCONV_INLINE void for_each_run(const Body& body) const {
    const Index input_step = stencil_.input_step;
    const Index weight_step = stencil_.weight_step;
    const StencilRow* const end = place_.line.end_row;
    for (Index number = 0; number < stencil_.run_count; ++number) {
      const TapRun& run = stencil_.runs[number];
      const std::uint32_t inside = place_.tile.inside[number];
      const T* const input = place_.input + vector_.input + run.input;
      T* const weights = static_cast<T*>(stencil_.weights) + vector_.weight + run.weight;
      const auto rows = [&]<int Taps>() __attribute__((always_inline)) {
        for (const StencilRow* row = place_.line.first_row; row != end; ++row) {
          for (Index tap = 0; tap < (kLongestRun == 1 ? run.length : 1); ++tap) {
            body.template operator()<Taps>({input + row->input + tap * input_step, input_step,
                                            weights + row->weight + tap * weight_step, weight_step,
                                            opaque(inside >> tap), row->channel});
          }
        }
      };
      with_size<kStencilRuns, kLongestRun>(kLongestRun == 1 ? 1 : run.length, rows);
    }
  }

  // Calls body(position, tap, input) for each pair, with one load for all that share an input.
  template <int Taps, typename Body>
  FASTCONV_INLINE void for_each_product(const Run& run, const Body& body) const {
    const Words picks = picks_ + static_cast<std::int32_t>(run.channel * kWordsPerElement<T>);
    const T* address = run.input;
    FASTCONV_UNROLL
    for (int index = 0; index < Positions + Taps - 1; ++index) {
      if (__builtin_expect((run.inside >> index & 1) != 0, 1)) {
        const Vector<T> value = read_spread<Way>(address, input_lanes_, picks);
        FASTCONV_UNROLL
        for (int tap = 0; tap < Taps; ++tap) {
          if (index - tap >= 0 && index - tap < Positions) body(index - tap, tap, value);
        }
      }
      address = opaque(address + run.input_step);
    }
  }

  const Stencil& stencil_;
  const Place<T>& place_;
  const StencilVector& vector_;
  FirstLanes<T, Ragged> lanes_;
  FirstLanes<T, Ragged> input_lanes_;
  Words picks_;
  Vector<T> outputs_[Positions];  // Their sums, or their gradients.
};

// Tiles jump about within a stretch of memory, which the hardware prefetcher cannot follow. So each
// vector fetches its share of the stretch that comes next.
template <typename T, int Positions>
FASTCONV_INLINE void fetch_ahead(const Stencil& stencil, const Place<T>& place,
                                 const StencilVector& vector) {
  for (Index number = 0; number < stencil.stream_count; ++number) {
    const StencilStream& stream = stencil.streams[number];
    const Index channel = stream.is_output ? vector.output : vector.input;
    const T* address = (stream.is_output ? place.output : place.input) + stream.offset +
                       (stream.first_channel + channel) * (stream.is_dense ? Positions : 1);
    const Index step = stream.is_dense ? kLanes<T> : stream.step;
    address += Positions * stream.step;
    FASTCONV_UNROLL
    for (int position = 0; position < Positions; ++position) {
      __builtin_prefetch(address);
      address = opaque(address + step);
    }
  }
}

struct Vectors {
  const StencilVector* first;
  const StencilVector* end;
};

template <typename T, bool Gradient, Spread Way, bool Ragged, int Positions>
__attribute__((noinline)) void across_channels(const Stencil& stencil, const Place<T>& place,
                                               Vectors vectors, Words picks) {
  for (const StencilVector* vector = vectors.first; vector != vectors.end; ++vector) {
    fetch_ahead<T, Positions>(stencil, place, *vector);
    Tile<T, Way, Ragged, Positions> tile(stencil, place, *vector, picks);
    if constexpr (Gradient) {
      tile.add_gradient();
    } else {
      tile.correlate();
    }
  }
}

template <typename T, bool Gradient, Spread Way>
void along_lines(const Stencil& stencil) {
  const Words picks = Way == Spread::kShuffle ? first_channel_picks<T>(stencil) : Words{};
  // The vectors before the first ragged one need no masks.
  Vectors whole{stencil.vectors, stencil.vectors};
  const StencilVector* const end = stencil.vectors + stencil.vector_count;
  while (whole.end != end && smaller(whole.end->lanes, whole.end->input_lanes) == kLanes<T>) {
    ++whole.end;
  }
  const Vectors ragged{whole.end, end};
  constexpr int kTunedTile = kVectorRegisters >= 32 ? kLongStencilTile : kShortStencilTile;
  constexpr int kLongestTile = kIsTuned<T> ? kTunedTile : kPlainStencilTile;
  for (Index number = 0; number < stencil.line_count; ++number) {
    const StencilLine& line = stencil.lines[number];
    const T* input = static_cast<const T*>(stencil.input) + line.input;
    T* output = static_cast<T*>(stencil.output) + line.output;
    for (Index index = 0; index < stencil.tile_count; ++index) {
      const Place<T> place{line, stencil.tiles[index], input, output};
      with_size<kStencilTiles, kLongestTile>(place.tile.positions, [&]<int Positions>() {
        if (whole.first != whole.end) {
          across_channels<T, Gradient, Way, false, Positions>(stencil, place, whole, picks);
        }
        if (ragged.first != ragged.end) {
          across_channels<T, Gradient, Way, true, Positions>(stencil, place, ragged, picks);
        }
      });
      input += place.tile.positions * stencil.input_step;
      output += place.tile.positions * stencil.output_step;
    }
  }
}

template <typename T, bool Gradient>
void run_stencil(const Stencil& stencil) {
  assert(stencil.tile_count > 0 && stencil.vector_count > 0 && stencil.run_count > 0);
  with_constant<0, 2>(static_cast<int>(stencil.spread),
                      [&]<int Way>() { along_lines<T, Gradient, Spread{Way}>(stencil); });
}

}  // namespace
}  // namespace fastconv
