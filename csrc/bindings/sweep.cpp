#include "bindings/sweep.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/interpreter.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"
#include "sweep/sequence.hpp"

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
  constexpr std::string_view kKinds = "uiuiuiuiff";  // NumPy's kind of each Element.
  if (dtype.kind() == 'b') return Element::kUint8;   // To SciPy a bool is a byte.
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

sweep::Call call_from(const py::array& x, const py::array& out, std::string_view combine,
                      bool corrects) {
  sweep::Call call{
      image_from(x), {}, image_from(out), named<Combine>(combine, kCombines, "combine"), corrects};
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

// Filters that are ready to run on two arrays, which it keeps alive.
class PlannedSweep {
 public:
  // The images are the input and the output. No threads means the usual number.
  // Returns null if a filter's window does not fit the workspace.
  static std::unique_ptr<PlannedSweep> of(sweep::Call call, std::vector<Filter> filters,
                                          std::vector<py::array> images, int threads) {
    const py::array out = images.back();
    auto planned = std::make_unique<PlannedSweep>();
    if (out.size() == 0) return planned;
    planned->arrays_ = std::move(images);
    call.filters = planned->filters_ = std::move(filters);
    const Machine machine{&kernel_table(chosen_instruction_set()), cache_sizes(),
                          threads > 0 ? std::min(threads, kMaxThreads) : thread_limit()};
    planned->sequence_ = sweep::plan_sequence(call, machine, [&] {
      const py::object empty_like = py::module_::import("numpy").attr("empty_like");
      return image_from(planned->arrays_.emplace_back(empty_like(out)));
    });
    return planned->sequence_.empty() ? nullptr : std::move(planned);
  }

  bool run() const {
    bool remarkable = false;
    run_unlocked([&](Team::InterruptCheck check) { remarkable = sweep::run(sequence_, check); });
    return remarkable;
  }

 private:
  std::vector<py::array> arrays_;
  std::vector<Filter> filters_;
  sweep::Sequence sequence_;
};

// The axis, the weights or a box's size, the taps before the result, and the mode.
using PassArguments = std::tuple<Index, py::object, Index, std::string>;

auto separable(const py::array& x, const std::vector<PassArguments>& passes, double value,
               const py::array& out, std::string_view combine, bool corrects, int threads) {
  sweep::Call call = call_from(x, out, combine, corrects);
  if (passes.empty()) throw py::value_error("there must be at least one pass");
  std::vector<Filter> filters;
  filters.reserve(passes.size());
  for (const auto& [axis, taps, before, mode] : passes) {
    const sweep::Border border{named<PaddingMode>(mode, kModes, "mode"), value};
    if (!py::isinstance<py::array>(taps)) {
      if (call.combine != Combine::kAssign) throw py::value_error("a box can only be assigned");
      const Span span = checked_span(axis, taps.cast<Index>(), before, call.input);
      const Element read = (filters.empty() ? call.input : call.output).type;
      filters.push_back(sweep::box_filter(span, border, read, call.output.type));
      continue;
    }
    const Weights weights(taps);
    if (weights.ndim() != 1) throw py::value_error("the weights of a pass must have one axis");
    const Span span = checked_span(axis, weights.size(), before, call.input);
    filters.push_back(sweep::pass_filter(values_of(weights), span, border));
  }
  return PlannedSweep::of(std::move(call), std::move(filters), {x, out}, threads);
}

auto correlate_dense(const py::array& x, const Weights& weights,
                     const std::vector<std::pair<Index, Index>>& places, std::string_view mode,
                     double value, const py::array& out, bool corrects, int threads) {
  sweep::Call call = call_from(x, out, "assign", corrects);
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
  std::vector<Filter> filters;
  filters.push_back(sweep::dense_filter(values_of(weights), spans, border));
  return PlannedSweep::of(std::move(call), std::move(filters), {x, out}, threads);
}

}  // namespace

void bind_sweep(py::module_& module) {
  py::class_<PlannedSweep>(module, "PlannedSweep").def("run", &PlannedSweep::run);
  module.def("separable", separable);
  module.def("correlate_dense", correlate_dense);
}

}  // namespace fastconv
