// NumPy refuses a DLPack export of bfloat16, so that is relabelled on its way.
#pragma once

#include <pybind11/pybind11.h>

namespace fastconv {

void bind_dlpack(pybind11::module_& module);

}  // namespace fastconv
