#include "bindings/sweep.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/images.hpp"
#include "bindings/interpreter.hpp"
#include "sweep/sequence.hpp"

namespace py = pybind11;

namespace fastconv {
namespace {

using sweep::Filter;
using sweep::Span;
using Weights = py::array_t<double, py::array::c_style | py::array::forcecast |
                                        py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

constexpr std::array<std::string_view, 6> kCombines = {
    "assign", "add", "square", "add_square", "square_root", "add_square_root"};

sweep::Call call_from(const py::array& x, const py::array& out, std::string_view combine,
                      bool corrects) {
  sweep::Call call{.input = image_from(x),
                   .combine = named<Combine>(combine, kCombines, "combine"),
                   .corrects = corrects};
  call.output = output_from(out, call.input);
  return call;
}

std::span<const double> values_of(const Weights& weights) {
  return {weights.data(), weights.data() + weights.size()};
}

// Filters that are ready to run on two arrays, which it keeps alive.
class PlannedSweep {
 public:
  // The images are the input and the output.
  // Returns null if a filter's window does not fit the workspace.
  static std::unique_ptr<PlannedSweep> of(sweep::Call call, std::vector<Filter> filters,
                                          std::vector<py::array> images, int threads) {
    const py::array out = images.back();
    auto planned = std::make_unique<PlannedSweep>();
    if (out.size() == 0) return planned;
    planned->arrays_ = std::move(images);
    call.filters = planned->filters_ = std::move(filters);
    planned->sequence_ = sweep::plan_sequence(call, machine_with(threads),
                                              [&] { return image_like(out, planned->arrays_); });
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
    const sweep::Border border{mode_named(mode), value};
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
  const sweep::Border border{mode_named(mode), value};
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
