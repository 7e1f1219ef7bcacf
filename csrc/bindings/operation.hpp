// A planned convolution for Python: views in, lock released, one call.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "bindings/tuning.hpp"
#include "operation/convolution.hpp"
#include "operation/operation.hpp"

namespace fastconv {

struct BoundOperation {
  Convolution convolution;
  Target target;
  std::shared_ptr<const Operation> operation;

  const Plan& plan() const { return operation->plan(); }
  const MethodTraits& traits() const { return plan().schedule.method->traits; }

  void check_runnable() const;
};

void bind_operation(pybind11::module_& module);

}  // namespace fastconv
