#include "bindings/operation.hpp"

#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/interpreter.hpp"
#include "core/padding.hpp"
#include "runtime/thread_pool.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace fastconv {

void BoundOperation::check_runnable() const {
  if (!target.can_run) throw py::value_error("a plan for other vectors cannot be run");
}

namespace {

BoundOperation make_operation(const Convolution& convolution, const std::string& algorithm,
                              int threads, bool or_direct) {
  if (threads < 1 || threads > kMaxThreads) throw py::value_error("threads is out of range");
  const Target target = current_target(threads);
  const Choice choice{algorithm, false, target.forced_method, or_direct};
  return {convolution, target,
          std::make_shared<Operation>(convolution.problem(), target.machine, choice)};
}

// The operands come in the order of the public functions. The core takes the three tensors of the
// forward convolution, whichever of them it computes.
// `packing` is optional, since pybind11 takes a microsecond to turn None into a null pointer.
void run(const BoundOperation& self, const py::array& first, const py::array& second,
         const py::array& result, const std::optional<py::array>& bias,
         std::optional<const Packing*> packing) {
  self.check_runnable();
  const Convolution& convolution = self.convolution;
  const auto tensor = [&](Role role, const py::array& array) {
    return tensor_from(array, convolution, role, &array == &result);
  };
  const bool forward = convolution.pass == Pass::kForward;
  const bool to_filter = convolution.pass == Pass::kBackpropFilter;
  const Operands operands{tensor(Role::kInput, forward ? first : (to_filter ? second : result)),
                          tensor(Role::kFilter, to_filter ? result : second),
                          tensor(Role::kOutput, forward ? result : first),
                          bias ? bias_from(*bias, convolution) : nullptr,
                          packing.value_or(nullptr)};
  run_unlocked([&](Team::InterruptCheck check) { self.operation->run(operands, check); });
}

std::optional<BoundOperation> replacement_for(const BoundOperation& self, const py::array& first,
                                              const py::array& second) {
  const Convolution& convolution = self.convolution;
  Operands operands;
  if (convolution.pass == Pass::kBackpropFilter) {
    operands.output = tensor_from(first, convolution, Role::kOutput, false);
    operands.input = tensor_from(second, convolution, Role::kInput, false);
  } else {
    operands.filter = tensor_from(second, convolution, Role::kFilter, false);
  }
  const Operation& suited = self.operation->suited_to(operands);
  if (&suited == self.operation.get()) return std::nullopt;
  return BoundOperation{convolution, self.target, {self.operation, &suited}};
}

std::unique_ptr<Packing> pack(const BoundOperation& self, const py::array& w) {
  self.check_runnable();
  const Tensor filter = tensor_from(w, self.convolution, Role::kFilter, false);
  std::unique_ptr<Packing> packing;
  run_unlocked([&](Team::InterruptCheck check) { packing = self.operation->pack(filter, check); });
  return packing;
}

void bind_convolution(py::module_& module) {
  py::native_enum<Pass>(module, "Pass", "enum.Enum")
      .value("forward", Pass::kForward)
      .value("backprop_input", Pass::kBackpropInput)
      .value("backprop_filter", Pass::kBackpropFilter)
      .finalize();
  py::native_enum<DataType>(module, "DataType", "enum.Enum")
      .value("float32", DataType::kFloat32)
      .value("float64", DataType::kFloat64)
      .value("int32", DataType::kInt32)
      .value("int64", DataType::kInt64)
      .value("float16", DataType::kFloat16)
      .value("bfloat16", DataType::kBfloat16)
      .finalize();
  py::native_enum<Activation>(module, "Activation", "enum.Enum")
      .value("none", Activation::kNone)
      .value("relu", Activation::kRelu)
      .value("relu6", Activation::kRelu6)
      .finalize();
  py::native_enum<PaddingMode>(module, "PaddingMode", "enum.Enum")
      .value("constant", PaddingMode::kConstant)
      .value("edge", PaddingMode::kEdge)
      .value("reflect", PaddingMode::kReflect)
      .value("symmetric", PaddingMode::kSymmetric)
      .value("wrap", PaddingMode::kWrap)
      .finalize();

  // The arguments are the fields of the struct, in their order.
  using Sizes = std::vector<Index>;
  py::class_<Convolution>(module, "Convolution", py::is_final())
      .def(py::init<Pass, DataType, Index, Index, Index, Index, Sizes, Sizes, Sizes, Sizes, Sizes,
                    Sizes, bool, Sizes, Activation, bool, std::array<bool, 3>, PaddingMode,
                    std::string>(),
           "kind"_a, "dtype"_a, "batch"_a, "groups"_a, "input_channels"_a, "output_channels"_a,
           "input_size"_a, "output_size"_a, "kernel_size"_a, "stride"_a, "dilation"_a,
           "padding_before"_a, "channels_last"_a, "filter_axes"_a,
           "activation"_a = Activation::kNone, "packed"_a = false,
           "is_complex"_a = std::array<bool, 3>{}, "padding_mode"_a = PaddingMode::kConstant,
           "padding_value"_a = py::bytes());
}

}  // namespace

void bind_operation(py::module_& module) {
  bind_convolution(module);
  py::class_<Packing>(module, "Packing", py::is_final()).def_readonly("nbytes", &Packing::bytes);

  using Self = const BoundOperation&;
  py::class_<BoundOperation>(module, "Operation", py::is_final())
      .def(py::init(&make_operation), "convolution"_a, "algorithm"_a, "threads"_a,
           "or_direct"_a = false)
      .def("run", &run)
      .def("cycles_at",
           [](Self self, const Prices& prices) { return self.operation->cycles_at(prices); })
      .def("pack", &pack)
      .def("replacement_for", &replacement_for)
      .def_property_readonly("depends_on_values",
                             [](Self self) { return self.operation->depends_on_values(); })
      .def_property_readonly("algorithm", [](Self self) { return self.plan().algorithm; })
      .def_property_readonly("candidates", [](Self self) { return self.plan().candidates; })
      .def_property_readonly("method", [](Self self) { return self.traits().name; })
      .def_property_readonly("isa", [](Self self) { return name_of(self.target.instruction_set); })
      .def_property_readonly("threads", [](Self self) { return self.plan().threads; })
      .def_property_readonly("tasks", [](Self self) { return self.plan().tasks; })
      .def_property_readonly("reason", [](Self self) { return self.plan().reason; })
      .def_property_readonly("workspace_bytes",
                             [](Self self) {
                               return static_cast<Index>(self.plan().scratch_bytes) *
                                      self.plan().threads;
                             })
      .def_property_readonly("shard_size",
                             [](Self self) {
                               const Index images = self.plan().schedule.shard_size;
                               return images > 0 ? std::optional(images) : std::nullopt;
                             })
      .def_property_readonly("packed_bytes",
                             [](Self self) { return self.operation->packed_bytes(); })
      .def_property_readonly("packing_key", [](Self self) {
        const std::vector<Index>& key = self.operation->packing_key();
        return py::bytes(reinterpret_cast<const char*>(key.data()), key.size() * sizeof(Index));
      });
}

}  // namespace fastconv
