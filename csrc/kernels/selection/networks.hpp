// Medians of small windows by sorting networks, with a different window in each lane.
#pragma once

#include "kernels/selection/keys.hpp"
#include "kernels/selection/wiring.hpp"

namespace fastconv {
namespace {

template <int Length, int Lines, int Rows>
constexpr Wiring kWiring(Length, Lines, Rows);

template <typename Key, Wiring::Operation Operation>
FASTCONV_INLINE Vector<Key> pick(Vector<Key> first, Vector<Key> second) {
#if !defined(__AVX512F__) && !defined(FASTCONV_NEON)
  // There is no minimum of 64-bit integers. The lesser and the greater of a pair share all but the
  // last of these steps, which are quicker than two blends.
  if constexpr (sizeof(Key) == 8) {
    const Vector<Key> exchange = (first ^ second) & (first > second);
    return (Operation == Wiring::kLesser ? first : second) ^ exchange;
  }
#endif
  return Operation == Wiring::kLesser ? lesser(first, second) : greater(first, second);
}

// `places` points at the samples of the first line, for the first column.
template <typename Key, Wiring::Operation Operation, int First, int Second>
FASTCONV_INLINE Vector<Key> node_value(const Vector<Key>* values, const Key* const* places,
                                       Index column, Index row_stride) {
  if constexpr (Operation == Wiring::kLoad) {
    return in_register(load(places[Second] + column + First * row_stride));
  } else {
    return pick<Key, Operation>(values[First], values[Second]);
  }
}

template <typename Key, int Length, int Lines, int Rows, int... Number>
void run_network(const Windows& given, std::integer_sequence<int, Number...>) {
  constexpr const Wiring& kOwn = kWiring<Length, Lines, Rows>;
  const Windows windows = given;
  const Index stride = windows.row_stride;
  const Index lower_samples = Lines == 1 ? Length / 2 - windows.rank : 0;
  assert(lower_samples >= 0 && windows.count + lower_samples <= Length);
  Key* const lowest = static_cast<Key*>(windows.spare);
  for (Index column = 0; windows.count < Length && column < windows.width; column += kLanes<Key>) {
    store(lowest + column, broadcast(kLowestKey<Key>));
    store(lowest + stride + column, broadcast(kHighestKey<Key>));
  }
  for_each_row<Rows>(windows, [&](Index start) {
    const Key* places[Length];
    for (int place = 0; place < Length; ++place) {
      const Index added = place - windows.count;
      places[place] =
          added < 0 ? static_cast<const Key*>(windows.samples) + start + windows.offsets[place]
                    : lowest + (added < lower_samples ? 0 : stride);
    }
    Key* results = static_cast<Key*>(windows.results) + start;
    for (Index column = 0; column < windows.width; column += kLanes<Key>) {
      Vector<Key> values[sizeof...(Number)];
      // A list, since compilers limit the depth of a fold.
      [[maybe_unused]] const bool in_order[] = {
          (values[Number] = node_value<Key, kOwn.nodes[Number].operation, kOwn.nodes[Number].first,
                                       kOwn.nodes[Number].second>(values, places, column, stride),
           true)...};
      for_each_constant<Rows>([&]<int Row>() {
        constexpr int kMedian = kOwn.medians[Row];
        store(results + Row * stride + column, values[kMedian]);
      });
    }
  });
}

template <typename Key, int Length, int Lines, int Rows>
void median_network(const Windows& windows) {
  run_network<Key, Length, Lines, Rows>(windows, Sequence<kWiring<Length, Lines, Rows>.size>{});
}

template <typename Key, int Length, int Lines = 1, int Rows = 1>
consteval MedianNetwork network_of() {
  static_assert(kNetworkRows % Rows == 0);
  // The baseline cannot compare wide keys in vectors, so it leaves all but tiny windows to others.
  constexpr bool kIsBaseline = kVectorBytes == 16 && !kIsNeon;
  if constexpr (kIsBaseline && (Length * Lines > 9 || (sizeof(Key) == 8 && Rows > 1))) {
    return {Length, Lines, 0, nullptr};
  } else {
    return {Length, Lines, static_cast<double>(kWiring<Length, Lines, Rows>.size) / Rows,
            median_network<Key, Length, Lines, Rows>};
  }
}

}  // namespace
}  // namespace fastconv
