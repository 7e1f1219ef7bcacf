// The guard reads single sums, which are float32 or float64.
#pragma once

#include "core/tensor.hpp"

namespace fastconv {

// Calls body.operator()<T>() with the C++ type of such a sum.
template <typename Body>
auto with_floats(DataType type, const Body& body) {
  return type == DataType::kFloat32 ? body.template operator()<float>()
                                    : body.template operator()<double>();
}

template <typename T>
T* elements_of(const Tensor& tensor) {
  return reinterpret_cast<T*>(tensor.address());
}

}  // namespace fastconv
