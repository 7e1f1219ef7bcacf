// Loops over contiguous runs of any length.
#pragma once

#include "kernels/epilogue.hpp"

namespace fastconv {
namespace {

// Whole vectors first, then ever narrower ones.
template <bool Subtract, typename T, int Lanes = kLanes<T>>
FASTCONV_INLINE void add_run(T* destination, const T* source, Index count) {
  const auto add = [&](int offset) {
    const Vector<T, Lanes> held = load<T, Lanes>(destination + offset);
    const Vector<T, Lanes> term = load<T, Lanes>(source + offset);
    store<T, Lanes>(destination + offset, Subtract ? held - term : held + term);
  };
  if constexpr (Lanes == kLanes<T>) {
    for (; count >= 4 * Lanes; count -= 4 * Lanes, destination += 4 * Lanes, source += 4 * Lanes) {
      FASTCONV_UNROLL
      for (int index = 0; index < 4; ++index) add(index * Lanes);
    }
  }
  for (; count >= Lanes; count -= Lanes, destination += Lanes, source += Lanes) add(0);
  if constexpr (Lanes > 1) {
    if (count > 0) add_run<Subtract, T, Lanes / 2>(destination, source, count);
  }
}

template <typename T, bool Subtract>
void add_runs(const AddRuns& arguments) {
  const AddRuns runs = arguments;
  assert(runs.length >= 0);
  for (Index outer = 0; outer < runs.count[1]; ++outer) {
    for (Index inner = 0; inner < runs.count[0]; ++inner) {
      add_run<Subtract>(static_cast<T*>(runs.destination) + outer * runs.destination_stride[1] +
                            inner * runs.destination_stride[0],
                        static_cast<const T*>(runs.source) + outer * runs.source_stride[1] +
                            inner * runs.source_stride[0],
                        runs.length);
    }
  }
}

template <typename T>
void activate_run(void* values, Index count, Activation activation) {
  if (activation == Activation::kNone) return;
  T* value = static_cast<T*>(values);
  const T ceiling = ceiling_of<T>(activation);
  for (; count >= kLanes<T>; count -= kLanes<T>, value += kLanes<T>) {
    store(value, clamp(load(value), broadcast(ceiling)));
  }
  for (; count > 0; --count, ++value) *value = clamp(*value, ceiling);
}

}  // namespace
}  // namespace fastconv
