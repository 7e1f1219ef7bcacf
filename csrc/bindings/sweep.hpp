// Sweeps for Python: separable filters and dense ones.
#pragma once

#include <pybind11/pybind11.h>

namespace fastconv {

void bind_sweep(pybind11::module_& module);

}  // namespace fastconv
