// From NumPy arrays to tensors, with every check that memory safety needs.
#pragma once

#include <pybind11/numpy.h>

#include <cstddef>

#include "operation/convolution.hpp"

namespace fastconv {

bool has_native_byte_order(const pybind11::dtype& dtype);
void check_aligned(const pybind11::array& array);

// bfloat16 has no place in NumPy's own types, and comes as a uint16 view.
Tensor tensor_from(const pybind11::array& array, const Convolution& convolution, Role role,
                   bool written);

const std::byte* bias_from(const pybind11::array& array, const Convolution& convolution);

}  // namespace fastconv
