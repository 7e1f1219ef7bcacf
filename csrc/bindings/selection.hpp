// Offers rank filters and morphology to Python.
#pragma once

#include <pybind11/pybind11.h>

namespace fastconv {

void bind_selection(pybind11::module_& module);

}  // namespace fastconv
