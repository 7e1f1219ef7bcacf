#include "bindings/sweep.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "algorithms/sweep/sequence.hpp"
#include "algorithms/sweep/sweep.hpp"
#include "bindings/arrays.hpp"
#include "bindings/interpreter.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"

namespace py = pybind11;

namespace fastconv {
namespace {

using sweep::Filter;
using sweep::Image;
using sweep::Span;
using Weights = py::array_t<double, py::array::c_style | py::array::forcecast |
                                        py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

// Far beyond any axis, and small enough that sums of such numbers cannot overflow.
constexpr Index kFarthest = Index{1} << 53;

// In the order of their enums. Names are compared here, as casting an enum takes a microsecond.
constexpr std::array<std::string_view, 5> kModes = {"constant", "edge", "reflect", "symmetric",
                                                    "wrap"};
constexpr std::array<std::string_view, 6> kCombines = {
    "assign", "add", "square", "add_square", "square_root", "add_square_root"};

template <typename Enum>
Enum named(std::string_view name, std::span<const std::string_view> names, const char* argument) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string message = std::string(argument) + " must be one of ";
  for (const std::string_view known : names) message.append("'").append(known).append("', ");
  throw py::value_error(message + "got '" + std::string(name) + "'");
}

Element element_of(const py::dtype& dtype) {
  constexpr std::string_view kKinds = "buiuiuiuiff";  // NumPy's kind of each Element.
  for (int index = 0; index < kElements && has_native_byte_order(dtype); ++index) {
    const auto type = static_cast<Element>(index);
    if (dtype.kind() == kKinds[index] && dtype.itemsize() == sweep::bytes_of(type)) return type;
  }
  throw py::type_error("a filtered array must hold bool, integers, float32 or float64, got " +
                       std::string(py::str(dtype)));
}

Image image_from(const py::array& array) {
  Image image{static_cast<std::byte*>(const_cast<void*>(array.data())),
              element_of(array.dtype()),
              {array.shape(), array.shape() + array.ndim()},
              {array.strides(), array.strides() + array.ndim()}};
  check_aligned(array);
  for (Index& stride : image.stride) stride /= sweep::bytes_of(image.type);
  return image;
}

sweep::Call call_from(const py::array& x, const py::array& out, std::string_view combine) {
  sweep::Call call{
      image_from(x), {}, image_from(out), named<Combine>(combine, kCombines, "combine")};
  if (call.output.size != call.input.size) throw py::value_error("out must have the shape of x");
  if (!out.writeable()) throw py::value_error("out is read-only");
  return call;
}

std::span<const double> values_of(const Weights& weights) {
  return {weights.data(), weights.data() + weights.size()};
}

Span checked_span(Index axis, Index length, Index before, const Image& image) {
  const Index rank = std::ssize(image.size);
  if (axis < 0 || axis >= rank) throw py::value_error("a filter's axis is out of range");
  if (length < 1 || length > kFarthest) {
    throw py::value_error("a filter must have from 1 to 2**53 taps");
  }
  if (before < 0 || before >= length) {
    throw py::value_error("a filter must stand on one of its taps");
  }
  return {static_cast<int>(axis), length, before};
}

// Returns false, having written nothing, if a filter's window does not fit the workspace.
bool run(const sweep::Call& call, const py::array& out) {
  const Machine machine{&kernel_table(chosen_instruction_set()), cache_sizes(), thread_limit()};
  std::vector<py::array> owners;
  const auto sequence = sweep::plan_sequence(call, machine, [&] {
    return image_from(owners.emplace_back(py::module_::import("numpy").attr("empty_like")(out)));
  });
  run_unlocked([&](Team::InterruptCheck check) {
    for (const auto& [part, plan] : sequence) sweep::run(part, plan, *machine.table, check);
  });
  return !sequence.empty();
}

// The axis, the weights or a box's size, the taps before the result, and the mode.
using PassArguments = std::tuple<Index, py::object, Index, std::string>;

bool separable(const py::array& x, const std::vector<PassArguments>& passes, double value,
               const py::array& out, std::string_view combine_name) {
  sweep::Call call = call_from(x, out, combine_name);
  if (out.size() == 0) return true;
  std::vector<Filter> filters;
  filters.reserve(passes.size());
  for (const auto& [axis, taps, before, mode] : passes) {
    const sweep::Border border{named<PaddingMode>(mode, kModes, "mode"), value};
    if (!py::isinstance<py::array>(taps)) {
      const Span span = checked_span(axis, taps.cast<Index>(), before, call.input);
      filters.push_back(sweep::box_filter(span, border, call.output));
      continue;
    }
    const Weights weights(taps);
    if (weights.ndim() != 1) throw py::value_error("the weights of a pass must have one axis");
    const Span span = checked_span(axis, weights.size(), before, call.input);
    filters.push_back(sweep::pass_filter(values_of(weights), span, border, call.output));
  }
  // With no passes, a filter of one tap still converts and combines.
  if (filters.empty()) filters.push_back({.taps = {{.weight = 1}}});
  sweep::order_passes(filters, call.output);
  call.filters = filters;
  return run(call, out);
}

bool correlate_dense(const py::array& x, const Weights& weights,
                     const std::vector<std::pair<Index, Index>>& places, std::string_view mode,
                     double value, const py::array& out, std::string_view combine_name) {
  sweep::Call call = call_from(x, out, combine_name);
  const sweep::Border border{named<PaddingMode>(mode, kModes, "mode"), value};
  if (weights.ndim() != std::ssize(places)) {
    throw py::value_error("each axis of the weights must have a place");
  }
  std::vector<Span> spans;
  spans.reserve(places.size());
  for (const auto& [axis, before] : places) {
    const Span span = checked_span(axis, weights.shape(std::ssize(spans)), before, call.input);
    if (std::ranges::count(spans, span.axis, &Span::axis) > 0) {
      throw py::value_error("two axes of the weights have the same place");
    }
    spans.push_back(span);
  }
  if (out.size() == 0) return true;
  const auto filter = sweep::dense_filter(values_of(weights), spans, border, call.output);
  if (!filter) return false;
  call.filters = {&*filter, 1};
  return run(call, out);
}

}  // namespace

void bind_sweep(py::module_& module) {
  module.def("separable", separable);
  module.def("correlate_dense", correlate_dense);
}

}  // namespace fastconv
