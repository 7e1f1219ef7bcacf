#include "bindings/tuning.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <optional>
#include <string>

#include "algorithms/methods/registry.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/settings.hpp"

namespace py = pybind11;

namespace fastconv {
namespace {

// Vectors that the CPU need not have: tables with their sizes and no kernels.
struct Vectors {
  InstructionSet set;  // Whose prices they take.
  KernelTable table;
  KernelTable narrow;
};

struct Tuning {
  std::optional<CacheSizes> caches;
  std::optional<Vectors> vectors;
  const Method* method = nullptr;
  std::optional<Prices> prices;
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
  // A plan may depend on the values of the operands, which are read through these.
  std::ranges::copy(kernel_table(InstructionSet::kBaseline).load, table.load);
  for (int type = 0; type < kAccumulatorTypes; ++type) {
    const Index lanes = checked(vector_bytes, 16, 64) / element_bytes(static_cast<DataType>(type));
    const Index rows = kernel_table(InstructionSet::kBaseline).by_type[type].tile_rows;
    table.by_type[type] = {lanes, rows, checked(tile_vectors, 1, 4) * lanes};
  }
  return table;
}

// The fields of Prices, in their order.
using PriceList = std::array<double, sizeof(Prices) / sizeof(double)>;

Prices prices_from(const PriceList& list) {
  if (!std::ranges::all_of(list, [](double price) { return price > 0 && price < 1e9; })) {
    throw py::value_error("a price is out of range");
  }
  return std::bit_cast<Prices>(list);
}

void tune(const std::optional<std::array<Index, 3>>& caches,
          const std::optional<std::array<Index, 2>>& vectors,
          const std::optional<std::string>& method, const std::optional<Prices>& prices) {
  auto fresh = std::make_unique<Tuning>();
  fresh->prices = prices;
  if (caches) {
    for (const Index bytes : *caches) checked(bytes, 1, Index{1} << 40);
    fresh->caches = {(*caches)[0], (*caches)[1], (*caches)[2]};
  }
  if (vectors) {
    const auto [bytes, tile] = *vectors;
    const InstructionSet narrow = bytes == 32 ? InstructionSet::kAvx2 : InstructionSet::kBaseline;
    fresh->vectors = {bytes == 64 ? InstructionSet::kAvx512 : narrow,
                      table_without_kernels(bytes, tile), table_without_kernels(32, 2)};
  }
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
  const InstructionSet priced = now.vectors ? now.vectors->set : set;
  Machine machine{now.vectors ? &now.vectors->table : &kernel_table(set),
                  now.caches.value_or(cache_sizes()), threads, &prices_for(priced)};
  if (priced == InstructionSet::kAvx512) {
    machine.narrow_table =
        now.vectors ? &now.vectors->narrow : &kernel_table(InstructionSet::kAvx2);
  }
  if (now.prices) machine.prices = &*now.prices;
  return {set, machine, now.method, !now.vectors};
}

void bind_tuning(py::module_& module) {
  py::class_<Prices>(module, "Prices", py::is_final()).def(py::init(&prices_from));
  module.def("tune", tune, py::kw_only(), py::arg("caches") = py::none(),
             py::arg("vectors") = py::none(), py::arg("method") = py::none(),
             py::arg("prices") = py::none());
  module.def("prices", [] { return std::bit_cast<PriceList>(*current_target(1).machine.prices); });
  module.def("set_isa", set_isa, py::arg("name"));
  module.def("settings_revision", [] { return revision.load(); });
}

}  // namespace fastconv
