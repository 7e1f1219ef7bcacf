// The process-wide settings, and facts about the machine and the methods.
#pragma once

#include <pybind11/pybind11.h>

namespace fastconv {

void bind_settings(pybind11::module_& module);

}  // namespace fastconv
