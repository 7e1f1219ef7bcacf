// A planned convolution for Python: views in, lock released, one call.
#pragma once

#include <pybind11/pybind11.h>

namespace fastconv {

void bind_operation(pybind11::module_& module);

}  // namespace fastconv
