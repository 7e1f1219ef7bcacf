// From NumPy arrays to tensors, with every check that memory safety needs.
#pragma once

#include <pybind11/pybind11.h>

#include "operation/convolution.hpp"

namespace fastconv {

// bfloat16 has no place in NumPy's own types, and comes as a uint16 view.
Tensor tensor_from(pybind11::handle object, const Convolution& convolution, Role role,
                   bool written);

// Null for None.
const std::byte* bias_from(pybind11::handle object, const Convolution& convolution);

}  // namespace fastconv
