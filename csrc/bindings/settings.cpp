#include "bindings/settings.hpp"

#include <pybind11/stl.h>

#include <atomic>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "algorithms/methods/registry.hpp"
#include "bindings/interpreter.hpp"
#include "kernels/dispatch.hpp"
#include "planner/plan.hpp"
#include "runtime/affinity.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/workspace.hpp"

namespace py = pybind11;

// threadpoolctl finds the pool by these two symbols.
extern "C" {
PYBIND11_EXPORT int fastconv_get_num_threads() { return fastconv::thread_limit(); }
PYBIND11_EXPORT void fastconv_set_num_threads(int threads) {
  fastconv::choose_thread_limit(threads);
}
}

namespace fastconv {
namespace {

std::vector<std::string_view> supported_names() {
  std::vector<std::string_view> names;
  for (const InstructionSet set : supported_instruction_sets()) names.push_back(name_of(set));
  return names;
}

void bind_names(py::module_& module) {
  py::list sets;
  for (const NamedInstructionSet& set : kInstructionSets) sets.append(set.name);
  module.attr("INSTRUCTION_SETS") = py::tuple(sets);
  module.attr("ALGORITHMS") = py::tuple(py::cast(algorithm_choices()));

  using Self = const MethodTraits&;
  py::class_<MethodTraits>(module, "Method", py::is_final())
      .def_readonly("name", &MethodTraits::name)
      .def_readonly("algorithm", &MethodTraits::algorithm)
      .def_readonly("is_plain_sum", &MethodTraits::is_plain_sum)
      .def_property_readonly("strategies", [](Self self) {
        return std::vector(self.strategies.begin(), self.strategies.end());
      });
  py::list methods;
  for (const Method* method : all_methods()) methods.append(method->traits);
  module.attr("METHODS") = py::tuple(methods);
}

int checked_threads(int threads, int least) {
  if (threads >= least && threads <= kMaxThreads) return threads;
  throw py::value_error("threads must be from " + std::to_string(least) + " to " +
                        std::to_string(kMaxThreads));
}

double fma_loop(Index iterations, int threads) {
  std::atomic<double> operations = 0;
  const KernelTable& table = kernel_table(chosen_instruction_set());
  checked_threads(threads, 1);
  if (iterations < 0 || iterations > Index{1} << 32) {
    throw py::value_error("iterations must be from 0 to 2^32");
  }
  run_unlocked([&](Team::InterruptCheck) {
    Team(threads).for_each(threads, [&](Index) { operations.store(table.fma_loop(iterations)); });
  });
  return operations.load() * threads;
}

}  // namespace

void bind_settings(py::module_& module) {
  bind_names(module);
  module.attr("MAX_THREADS") = kMaxThreads;
#if defined(__clang__)
  module.attr("compiler") = "Clang " __clang_version__;
#else
  module.attr("compiler") = "GCC " __VERSION__;
#endif
  module.def("get_num_threads", thread_limit);
  module.def("has_chosen_threads", has_chosen_thread_limit);
  module.def(
      "set_num_threads", [](int n) { choose_thread_limit(checked_threads(n, 0)); }, py::arg("n"));
  module.def(
      "set_default_num_threads", [](int n) { set_default_thread_limit(checked_threads(n, 1)); },
      py::arg("n"));
  module.def("allowed_cpus", allowed_cpus);
  module.def("cpus_behind_openmp_pin", cpus_behind_openmp_pin);
  module.def("supported_isas", supported_names);
  module.def("has_bfloat16_products", has_bfloat16_products);
  module.def("get_isa", [] { return name_of(chosen_instruction_set()); });
  module.def("cache_sizes", [] {
    return std::tuple(cache_sizes().level1, cache_sizes().level2, cache_sizes().level3);
  });
  module.def("poison_workspace", poison_workspace, py::arg("on"));
  module.def("fma_loop", fma_loop, py::arg("iterations"), py::arg("threads"));
}

}  // namespace fastconv
