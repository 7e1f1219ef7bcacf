// The machine that plans are made for. Tests can replace parts of it, for the whole process, so
// that they check the same plans on every CPU.
#pragma once

#include <pybind11/pybind11.h>

#include "algorithms/method.hpp"

namespace fastconv {

struct Target {
  InstructionSet instruction_set;
  Machine machine;
  const Method* forced_method;
  // False if the machine's kernel table has the sizes of other vectors, and no kernels.
  bool can_run;
};

Target current_target(int threads);

void bind_tuning(pybind11::module_& module);

}  // namespace fastconv
