#include "bindings/images.hpp"

#include <array>

#include "bindings/arrays.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"

namespace py = pybind11;

namespace fastconv {
namespace {

// Far beyond any axis, and small enough that sums of such numbers cannot overflow.
constexpr Index kFarthest = Index{1} << 53;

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

}  // namespace

PaddingMode mode_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> kModes = {"constant", "edge", "reflect", "symmetric",
                                                      "wrap"};
  return named<PaddingMode>(name, kModes, "mode");
}

sweep::Image image_from(const py::array& array) {
  sweep::Image image{static_cast<std::byte*>(const_cast<void*>(array.data())),
                     element_of(array.dtype()),
                     {array.shape(), array.shape() + array.ndim()},
                     {array.strides(), array.strides() + array.ndim()}};
  check_aligned(array);
  for (Index& stride : image.stride) stride /= sweep::bytes_of(image.type);
  return image;
}

sweep::Image output_from(const py::array& out, const sweep::Image& input) {
  sweep::Image output = image_from(out);
  if (output.size != input.size) throw py::value_error("out must have the shape of x");
  if (!out.writeable()) throw py::value_error("out is read-only");
  return output;
}

sweep::Image image_like(const py::array& model, std::vector<py::array>& owners) {
  return image_from(owners.emplace_back(py::module_::import("numpy").attr("empty_like")(model)));
}

sweep::Span checked_span(Index axis, Index length, Index before, const sweep::Image& image) {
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

Machine machine_with(int threads) {
  return {&kernel_table(chosen_instruction_set()), cache_sizes(),
          threads > 0 ? std::min(threads, kMaxThreads) : thread_limit()};
}

}  // namespace fastconv
