// What happens to finished sums on their way to memory. Every kernel that yields results ends here.
#pragma once

#include "kernels/vector.hpp"

namespace fastconv {
namespace {

// Both activations clamp to [0, ceiling].
template <typename T>
FASTCONV_INLINE T ceiling_of(Activation activation) {
  constexpr T kLargest = kIsFloating<T> ? static_cast<T>(__builtin_inf())
                                        : static_cast<T>(sizeof(T) == 4 ? INT32_MAX : INT64_MAX);
  return activation == Activation::kRelu6 ? 6 : kLargest;
}

// Comparisons with NaN are false, so NaN passes through; x86's minimum and maximum agree.
template <typename V>
FASTCONV_INLINE V clamp(V value, V ceiling) {
#if defined(__AVX2__) && FASTCONV_VECTOR_BYTES == 32
  if constexpr (__is_same(V, Vector<float>)) {
    return _mm256_min_ps(ceiling, _mm256_max_ps(V{}, value));
  }
#endif
  value = value < V{} ? V{} : value;
  return ceiling < value ? ceiling : value;
}

// An activation clamps an infinity to a finite value. A kernel whose infinities may be false
// turns them into NaN first, so that the guard still finds them.
enum class Infinities { kClamp, kMark };

// How sums reach memory, unless a kernel brings its own way to reach only some lanes.
template <typename T, int Lanes>
struct AllLanes {
  FASTCONV_INLINE Vector<T, Lanes> read(const T* address) const { return load<T, Lanes>(address); }
  FASTCONV_INLINE void write(T* address, Vector<T, Lanes> value) const {
    store<T, Lanes>(address, value);
  }
};

// Adds what memory holds, or else the bias, then applies the activation and stores the sums.
//   for_each_sum(body)  calls body(sum, address, place...) for each vector of sums
//   load_bias(biases, place...)  returns the bias of the vector at that place
// Each step is a loop of its own, so that a tile takes one branch a step and not one a vector.
template <typename T, int Lanes = kLanes<T>, Infinities Rule = Infinities::kClamp, typename Sums,
          typename Bias, typename Access = AllLanes<T, Lanes>>
FASTCONV_INLINE void finish(const Epilogue& epilogue, const Sums& for_each_sum,
                            const Bias& load_bias, const Access& access = {}) {
  using V = Vector<T, Lanes>;
  const auto* const biases = static_cast<const T*>(epilogue.bias);
  const Activation activation = epilogue.activation;
  if (epilogue.accumulate) {
    for_each_sum([&](V& sum, T* address, auto...) { sum += access.read(address); });
  } else if (biases != nullptr) {
    for_each_sum([&](V& sum, T*, auto... place) { sum += load_bias(biases, place...); });
  }
  if (activation != Activation::kNone) {
    const V ceiling = ceiling_of<T>(activation) - V{};
    for_each_sum([&](V& sum, T*, auto...) {
      sum = clamp(Rule == Infinities::kMark ? sum + (sum - sum) : sum, ceiling);
    });
  }
  for_each_sum([&](V& sum, T* address, auto...) { access.write(address, sum); });
}

}  // namespace
}  // namespace fastconv
