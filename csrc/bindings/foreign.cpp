#include "bindings/foreign.hpp"

#include <pybind11/stl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "bindings/interpreter.hpp"
#include "bindings/operation.hpp"
#include "runtime/openmp.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace fastconv {
namespace {

std::byte* memory_at(std::uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

class ForeignOperation {
 public:
  ForeignOperation(const BoundOperation& bound, const std::array<std::vector<Index>, 3>& strides,
                   const std::optional<OpenMpTeam>& team)
      : bound_(bound), team_(team) {
    bound.check_runnable();
    const Convolution& convolution = bound.convolution;
    const auto tensor = [&](Role role) {
      const std::vector<Index> shape = convolution.shape(role);
      const std::vector<Index>& steps = strides[static_cast<int>(role)];
      if (steps.size() != shape.size()) throw py::value_error("a tensor needs a stride an axis");
      return convolution.tensor(role, {nullptr, convolution.type, shape, steps});
    };
    operands_ = {tensor(Role::kInput), tensor(Role::kFilter), tensor(Role::kOutput)};
  }

  void run(std::uintptr_t input, std::uintptr_t filter, std::uintptr_t output,
           std::uintptr_t bias) const {
    Operands operands = operands_;
    operands.input.memory = memory_at(input);
    operands.filter.memory = memory_at(filter);
    operands.output.memory = memory_at(output);
    operands.bias = memory_at(bias);
    const auto misplaced = static_cast<std::uintptr_t>(element_bytes(operands.input.type) - 1);
    if (input == 0 || filter == 0 || output == 0 ||
        ((input | filter | output | bias) & misplaced) != 0) {
      throw py::buffer_error("a tensor that is not aligned, or has no memory");
    }
    const Correlation tensors{operands.input, operands.filter, operands.output};
    const Tensor& result = bound_.operation->problem().result(tensors);
    run_unlocked([&](Team::InterruptCheck check) {
      prefer_huge_pages(result.memory, result.elements() * element_bytes(result.type));
      bound_.operation->run(operands, check, team_ ? &*team_ : nullptr);
    });
  }

 private:
  const BoundOperation& bound_;
  std::optional<OpenMpTeam> team_;
  Operands operands_;
};

}  // namespace

void bind_foreign(py::module_& module) {
  py::class_<OpenMpTeam>(module, "OpenMpTeam", py::is_final())
      .def_static("of_library", &OpenMpTeam::of_library, "path"_a, "size"_a);
  py::class_<ForeignOperation>(module, "ForeignOperation", py::is_final())
      .def(py::init<const BoundOperation&, const std::array<std::vector<Index>, 3>&,
                    const std::optional<OpenMpTeam>&>(),
           "operation"_a, "strides"_a, "team"_a, py::keep_alive<1, 2>())
      .def("run", &ForeignOperation::run);
}

}  // namespace fastconv
