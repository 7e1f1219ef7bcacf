// The extension module. src/fastconv/_fastconv.pyi documents what it offers.
#include <pybind11/pybind11.h>

#include "bindings/dlpack.hpp"
#include "bindings/foreign.hpp"
#include "bindings/interpreter.hpp"
#include "bindings/operation.hpp"
#include "bindings/selection.hpp"
#include "bindings/settings.hpp"
#include "bindings/sweep.hpp"
#include "bindings/tuning.hpp"

PYBIND11_MODULE(_fastconv, module, pybind11::mod_gil_not_used()) {
  module.doc() = "The native core of fastconv. Private: use the functions of the package.";
  fastconv::find_main_thread();
  fastconv::bind_settings(module);
  fastconv::bind_tuning(module);
  fastconv::bind_operation(module);
  fastconv::bind_dlpack(module);
  fastconv::bind_foreign(module);
  fastconv::bind_sweep(module);
  fastconv::bind_selection(module);
}
