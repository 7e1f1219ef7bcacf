// A planned convolution for Python: views in, lock released, one call.
#pragma once

#include <pybind11/pybind11.h>

#include "bindings/tuning.hpp"
#include "operation/convolution.hpp"
#include "operation/operation.hpp"

namespace fastconv {

struct BoundOperation {
  Convolution convolution;
  Target target;
  Operation operation;
  bool chosen_by_auto;

  const Plan& plan() const { return operation.plan(); }
  const MethodTraits& traits() const { return plan().schedule.method->traits; }

  void check_runnable() const;
  // Whether a masked filter would have been planned otherwise.
  bool needs_mask_check() const;
};

void bind_operation(pybind11::module_& module);

}  // namespace fastconv
