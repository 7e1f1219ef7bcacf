// The plain types that every layer shares. Kernels include this file, so it holds no functions.
#pragma once

#include <cstdint>

namespace fastconv {

// Sizes, strides and offsets are signed and count elements, unless their name says bytes.
using Index = std::int64_t;

enum class DataType { kFloat32, kFloat64, kInt32, kInt64, kFloat16, kBfloat16 };

// The first four data types are those that sums are kept in.
constexpr int kAccumulatorTypes = 4;
constexpr int kDataTypes = 6;

enum class Activation { kNone, kRelu, kRelu6 };

constexpr Index kCacheLineBytes = 64;

}  // namespace fastconv
