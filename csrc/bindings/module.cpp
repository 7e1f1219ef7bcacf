// The extension module: views in, lock released, one call.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/interpreter.hpp"
#include "bindings/settings.hpp"
#include "core/masks.hpp"
#include "kernels/dispatch.hpp"
#include "operation/operation.hpp"
#include "runtime/thread_pool.hpp"

namespace py = pybind11;

namespace fastconv {
namespace {

constexpr std::array<std::string_view, 3> kPassNames = {"forward", "backprop_input",
                                                        "backprop_filter"};
constexpr std::array<std::string_view, 6> kTypeNames = {"float32", "float64", "int32",
                                                        "int64",   "float16", "bfloat16"};
constexpr std::array<std::string_view, 3> kActivationNames = {"", "relu", "relu6"};

// Keyword arguments, each taken once by name.
class Keywords {
 public:
  explicit Keywords(const py::dict& values) : values_(values.attr("copy")()) {}

  bool has(const char* name) const { return values_.contains(name) && !values_[name].is_none(); }

  template <typename T>
  T take(const char* name) {
    if (!has(name)) throw py::type_error(std::string(name) + " is required");
    try {
      return values_.attr("pop")(name).cast<T>();
    } catch (const py::cast_error&) {
      throw py::type_error(std::string(name) + " has the wrong type or is out of range");
    }
  }

  Index take_between(const char* name, Index least, Index most) {
    const auto value = take<Index>(name);
    if (value < least || value > most)
      throw py::value_error(std::string(name) + " is out of range");
    return value;
  }

  template <typename Enumeration, std::size_t Count>
  Enumeration take_named(const char* name, const std::array<std::string_view, Count>& names) {
    const auto value = take<std::string>(name);
    const auto found = std::find(names.begin(), names.end(), value);
    if (found == names.end()) throw py::value_error("unknown " + std::string(name));
    return static_cast<Enumeration>(found - names.begin());
  }

  void finish() const {
    for (const auto& [name, value] : values_) {
      if (!value.is_none())
        throw py::type_error("unexpected argument " + std::string(py::repr(name)));
    }
  }

 private:
  py::dict values_;
};

Convolution convolution_from(Keywords& arguments) {
  using Sizes = std::vector<Index>;
  return {.pass = arguments.take_named<Pass>("kind", kPassNames),
          .type = arguments.take_named<DataType>("dtype", kTypeNames),
          .batch = arguments.take<Index>("batch"),
          .groups = arguments.take<Index>("groups"),
          .input_channels = arguments.take<Index>("input_channels"),
          .output_channels = arguments.take<Index>("output_channels"),
          .input_size = arguments.take<Sizes>("input_size"),
          .output_size = arguments.take<Sizes>("output_size"),
          .kernel_size = arguments.take<Sizes>("kernel_size"),
          .stride = arguments.take<Sizes>("stride"),
          .dilation = arguments.take<Sizes>("dilation"),
          .padding_before = arguments.take<Sizes>("padding_before"),
          .channels_last = arguments.take<bool>("channels_last"),
          .filter_axes = arguments.take<Sizes>("filter_axes"),
          .activation = arguments.has("activation")
                            ? arguments.take_named<Activation>("activation", kActivationNames)
                            : Activation::kNone,
          .filter_is_packed = arguments.take<bool>("packed")};
}

// Tests plan for other caches and vectors, and force one of the direct methods. For other vectors,
// returns a table that has their sizes and no kernels.
std::unique_ptr<KernelTable> apply_tuning(Keywords tuning, Machine& machine, Request& request) {
  std::unique_ptr<KernelTable> table;
  if (tuning.has("vector_bytes")) {
    table = std::make_unique<KernelTable>();
    const Index bytes = tuning.take_between("vector_bytes", 16, 64);
    const Index vectors = tuning.take_between("tile_vectors", 1, 4);
    for (int type = 0; type < kAccumulatorTypes; ++type) {
      const Index lanes = bytes / element_bytes(static_cast<DataType>(type));
      table->by_type[type] = {lanes, machine.table->by_type[type].tile_rows, vectors * lanes};
    }
    machine.table = table.get();
  }
  CacheSizes& caches = machine.caches;
  for (const auto& [name, size] :
       {std::pair{"l1", &caches.level1}, {"l2", &caches.level2}, {"l3", &caches.level3}}) {
    if (tuning.has(name)) *size = tuning.take_between(name, 1, Index{1} << 40);
  }
  if (tuning.has("method")) {
    std::array<std::string_view, kDirectMethods> names;
    for (int kind = 0; kind < kDirectMethods; ++kind)
      names[kind] = entry_for(static_cast<MethodKind>(kind)).name;
    request.direct_method = tuning.take_named<MethodKind>("method", names);
  }
  tuning.finish();
  return table;
}

struct BoundOperation {
  Convolution convolution;
  InstructionSet instruction_set;
  Operation operation;
  std::unique_ptr<KernelTable> imagined_table;

  static BoundOperation make(const py::kwargs& keywords) {
    Keywords arguments(keywords);
    const Convolution convolution = convolution_from(arguments);
    const InstructionSet set = chosen_instruction_set();
    Machine machine{&kernel_table(set), cache_sizes(),
                    static_cast<int>(arguments.take_between("threads", 1, kMaxThreads))};
    Request request{arguments.take_named<Algorithm>("algorithm", kAlgorithmNames), std::nullopt};
    request.filter_is_masked = arguments.has("masked") && arguments.take<bool>("masked");
    std::unique_ptr<KernelTable> imagined;
    if (arguments.has("tuning")) {
      imagined = apply_tuning(Keywords(arguments.take<py::dict>("tuning")), machine, request);
    }
    arguments.finish();
    return {convolution, set, Operation(convolution.problem(), machine, request),
            std::move(imagined)};
  }

  const Plan& plan() const { return operation.plan(); }

  void check_runnable() const {
    if (imagined_table) throw py::value_error("a plan for other vectors cannot be run");
  }

  void run(py::handle x, py::handle w, py::handle y, py::handle bias, py::handle packed) const {
    check_runnable();
    const Pass pass = convolution.pass;
    if (!packed.is_none() && !py::isinstance<Packing>(packed))
      throw py::type_error("packed must come from pack()");
    const Operands operands{
        tensor_from(x, convolution, Role::kInput, pass == Pass::kBackpropInput),
        tensor_from(w, convolution, Role::kFilter, pass == Pass::kBackpropFilter),
        tensor_from(y, convolution, Role::kOutput, pass == Pass::kForward),
        bias_from(bias, convolution), packed.is_none() ? nullptr : packed.cast<const Packing*>()};
    run_unlocked([&](Team::InterruptCheck check) { operation.run(operands, check); });
  }

  bool is_masked(py::handle w) const {
    return fastconv::is_masked(tensor_from(w, convolution, Role::kFilter, false));
  }

  std::unique_ptr<Packing> pack(py::handle w) const {
    check_runnable();
    const Tensor filter = tensor_from(w, convolution, Role::kFilter, false);
    std::unique_ptr<Packing> packing;
    run_unlocked([&](Team::InterruptCheck check) { packing = operation.pack(filter, check); });
    return packing;
  }
};

void bind_operation(py::module_& module) {
  using Self = const BoundOperation&;
  py::class_<Packing>(module, "Packing", py::is_final()).def_readonly("nbytes", &Packing::bytes);
  py::class_<BoundOperation>(module, "Operation", py::is_final())
      .def(py::init(&BoundOperation::make))
      .def("run", &BoundOperation::run)
      .def("pack", &BoundOperation::pack)
      .def("is_masked", &BoundOperation::is_masked)
      .def_property_readonly(
          "algorithm",
          [](Self self) { return kAlgorithmNames[static_cast<int>(self.plan().algorithm)]; })
      .def_property_readonly("method",
                             [](Self self) { return entry_for(self.plan().schedule.method).name; })
      .def_property_readonly("isa", [](Self self) { return name_of(self.instruction_set); })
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
                             [](Self self) { return self.operation.packed_bytes(); })
      .def_property_readonly("packing_key", [](Self self) {
        const std::vector<Index>& key = self.operation.packing_key();
        return py::bytes(reinterpret_cast<const char*>(key.data()), key.size() * sizeof(Index));
      });
}

}  // namespace
}  // namespace fastconv

PYBIND11_MODULE(_fastconv, module, py::mod_gil_not_used()) {
  module.doc() = "The native core of fastconv. Private: use the functions of the package.";
  fastconv::find_main_thread();
  fastconv::bind_settings(module);
  fastconv::bind_operation(module);
}
