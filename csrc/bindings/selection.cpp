#include "bindings/selection.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "bindings/images.hpp"
#include "bindings/interpreter.hpp"
#include "selection/selection.hpp"
#include "selection/spreading.hpp"

namespace py = pybind11;

namespace fastconv {
namespace {

using DenseMask = py::array_t<bool, py::array::c_style>;
// The axis, the length, the samples before the result, and the mode.
using SideArguments = std::tuple<Index, Index, Index, std::string>;

const std::uint8_t* bytes_in(const DenseMask& mask) {
  return reinterpret_cast<const std::uint8_t*>(mask.data());
}

// A selection that is ready to run on two arrays, which it keeps alive.
class PlannedSelection {
 public:
  PlannedSelection(const py::array& x, const std::vector<SideArguments>& sides,
                   const std::optional<DenseMask>& mask, Index rank, const py::array& constant,
                   const py::array& out, bool is_binary, int threads, const std::string& method)
      : arrays_{x, out} {
    selection::Call call{
        .input = image_from(x), .rank = rank, .is_binary = is_binary, .method = method};
    call.output = output_from(out, call.input);
    if (call.output.type != call.input.type || constant.size() != 1 ||
        image_from(constant).type != call.input.type) {
      throw py::type_error("x, out and the one constant must have the same dtype");
    }
    call.constant = static_cast<const std::byte*>(arrays_.emplace_back(constant).data());
    std::vector<Index> lengths;
    for (const auto& [axis, length, before, mode] : sides) {
      const sweep::Span span = checked_span(axis, length, before, call.input);
      if (std::ranges::count(call.sides, span.axis,
                             [](const auto& side) { return side.span.axis; }) > 0) {
        throw py::value_error("two sides of the window have the same axis");
      }
      call.sides.push_back({span, mode_named(mode)});
      lengths.push_back(length);
    }
    if (mask) {
      if (!std::equal(lengths.begin(), lengths.end(), mask->shape(),
                      mask->shape() + mask->ndim())) {
        throw py::value_error("the mask must have the lengths of the sides");
      }
      // A copy, since the plan relies on its contents and another thread could change the caller's.
      mask_.assign(bytes_in(*mask), bytes_in(*mask) + mask->size());
      if (std::ranges::count(mask_, 0) == std::ssize(mask_))
        throw py::value_error("the mask is all false");
      call.mask = mask_.data();
    }
    if (out.size() == 0) return;
    passes_ = selection::plan_passes(call, machine_with(threads),
                                     [&] { return image_like(out, arrays_); });
  }

  bool run() const {
    bool has_met_nan = false;
    run_unlocked([&](Team::InterruptCheck check) { has_met_nan = selection::run(passes_, check); });
    return has_met_nan;
  }

  std::string_view method() const { return passes_.empty() ? "" : passes_.front().method->name; }

 private:
  std::vector<py::array> arrays_;
  std::vector<std::uint8_t> mask_;
  selection::Passes passes_;
};

selection::Triple three_sizes(const py::array& array) {
  if (array.ndim() != 3) throw py::value_error("an array must have three axes");
  return {array.shape(0), array.shape(1), array.shape(2)};
}

void spread_front(const DenseMask& front, DenseMask& open, const DenseMask& structure,
                  const selection::Triple& before, Index rounds) {
  if (three_sizes(front) != three_sizes(open))
    throw py::value_error("the images must have one shape");
  const selection::Triple size = three_sizes(structure);
  const selection::Footprint footprint{size, bytes_in(structure), {size[1] * size[2], size[2], 1}};
  if (!footprint.contains(before)) throw py::value_error("the structure must hold its centre");
  const selection::Spreading spreading{
      three_sizes(open), bytes_in(front), reinterpret_cast<std::uint8_t*>(open.mutable_data()),
      footprint,         before,          std::max<Index>(rounds, 0)};
  run_unlocked([&](Team::InterruptCheck check) { selection::spread(spreading, check); });
}

}  // namespace

void bind_selection(py::module_& module) {
  py::class_<PlannedSelection>(module, "PlannedSelection")
      .def(py::init<const py::array&, const std::vector<SideArguments>&,
                    const std::optional<DenseMask>&, Index, const py::array&, const py::array&,
                    bool, int, const std::string&>())
      .def("run", &PlannedSelection::run)
      .def_property_readonly("method", &PlannedSelection::method);
  module.def("spread_front", spread_front, py::arg(), py::arg().noconvert(), py::arg(), py::arg(),
             py::arg());
}

}  // namespace fastconv
