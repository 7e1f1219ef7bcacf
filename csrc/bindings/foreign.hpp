// A planned convolution on another library's tensors, which are given by their addresses. Making
// NumPy views of three tensors would take longer than many a small layer does.
#pragma once

#include <pybind11/pybind11.h>

namespace fastconv {

void bind_foreign(pybind11::module_& module);

}  // namespace fastconv
