#include "bindings/tuning.hpp"

#include <pybind11/stl.h>

#include <atomic>

#include "algorithms/methods/registry.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/settings.hpp"

namespace py = pybind11;

namespace fastconv {
namespace {

struct Tuning {
  std::optional<CacheSizes> caches;
  std::optional<KernelTable> table;
  const Method* method = nullptr;
};

// Replaced whole and never freed, since plans point into it.
constinit const Tuning kUntuned;
std::atomic<const Tuning*> tuning = &kUntuned;
std::atomic<Index> revision = 0;

Index checked(Index value, Index least, Index most) {
  if (value < least || value > most) throw py::value_error("a tuning value is out of range");
  return value;
}

KernelTable table_without_kernels(Index vector_bytes, Index tile_vectors) {
  KernelTable table{};
  for (int type = 0; type < kAccumulatorTypes; ++type) {
    const Index lanes = checked(vector_bytes, 16, 64) / element_bytes(static_cast<DataType>(type));
    const Index rows = kernel_table(InstructionSet::kBaseline).by_type[type].tile_rows;
    table.by_type[type] = {lanes, rows, checked(tile_vectors, 1, 4) * lanes};
  }
  return table;
}

void tune(const std::optional<std::array<Index, 3>>& caches,
          const std::optional<std::array<Index, 2>>& vectors,
          const std::optional<std::string>& method) {
  auto fresh = std::make_unique<Tuning>();
  if (caches) {
    for (const Index bytes : *caches) checked(bytes, 1, Index{1} << 40);
    fresh->caches = {(*caches)[0], (*caches)[1], (*caches)[2]};
  }
  if (vectors) fresh->table = table_without_kernels((*vectors)[0], (*vectors)[1]);
  for (const Method* known : all_methods()) {
    if (known->traits.name == method) fresh->method = known;
  }
  if (method && fresh->method == nullptr) throw py::value_error("there is no such method");
  tuning.store(fresh.release());
  ++revision;
}

void set_isa(const std::string& name) {
  choose_instruction_set(name);
  ++revision;
}

}  // namespace

Target current_target(int threads) {
  const Tuning& now = *tuning.load();
  const InstructionSet set = chosen_instruction_set();
  const KernelTable& table = now.table ? *now.table : kernel_table(set);
  return {set, {&table, now.caches.value_or(cache_sizes()), threads}, now.method, !now.table};
}

void bind_tuning(py::module_& module) {
  module.def("tune", tune, py::kw_only(), py::arg("caches") = py::none(),
             py::arg("vectors") = py::none(), py::arg("method") = py::none());
  module.def("set_isa", set_isa, py::arg("name"));
  module.def("settings_revision", [] { return revision.load(); });
}

}  // namespace fastconv
