#include "bindings/arrays.hpp"

#include <array>
#include <bit>
#include <cstddef>

namespace py = pybind11;

namespace fastconv {
namespace {

// Of a complex dtype, the type of its parts.
DataType type_of(const py::dtype& dtype) {
  const char kind = has_native_byte_order(dtype) ? dtype.kind() : '?';
  const auto bytes = dtype.itemsize();
  if (kind == 'c' && bytes == 8) return DataType::kFloat32;
  if (kind == 'c' && bytes == 16) return DataType::kFloat64;
  if (kind == 'f' && bytes == 4) return DataType::kFloat32;
  if (kind == 'f' && bytes == 8) return DataType::kFloat64;
  if (kind == 'f' && bytes == 2) return DataType::kFloat16;
  if (kind == 'u' && bytes == 2) return DataType::kBfloat16;
  if (kind == 'i' && bytes == 4) return DataType::kInt32;
  if (kind == 'i' && bytes == 8) return DataType::kInt64;
  throw py::type_error("an array's dtype or byte order is not one that the kernels read");
}

bool is_complex(const py::array& array) { return array.dtype().kind() == 'c'; }

}  // namespace

bool has_native_byte_order(const py::dtype& dtype) {
  return dtype.byteorder() != (std::endian::native == std::endian::little ? '>' : '<');
}

void check_aligned(const py::array& array) {
  if ((array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) == 0) {
    throw py::value_error("an array is not aligned to its dtype");
  }
}

Tensor tensor_from(const py::array& array, const Convolution& convolution, Role role,
                   bool written) {
  check_aligned(array);
  const DataType type = type_of(array.dtype());
  const bool fits = written ? type == convolution.type
                            : accumulator_type(type) == accumulator_type(convolution.type);
  if (!fits || is_complex(array) != convolution.is_complex[static_cast<int>(role)]) {
    throw py::type_error("an array's dtype is not the one that was planned for");
  }
  if (written && !array.writeable()) throw py::value_error("the result is read-only");

  constexpr std::size_t kMostAxes = 5;
  const auto rank = static_cast<std::size_t>(array.ndim());
  if (rank > kMostAxes) throw py::value_error("an array has too many axes");
  std::array<Index, kMostAxes> shape{};
  std::array<Index, kMostAxes> strides{};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape[axis] = array.shape()[axis];
    strides[axis] =
        array.strides()[axis] >> std::countr_zero(static_cast<unsigned>(element_bytes(type)));
  }
  auto* memory = static_cast<std::byte*>(const_cast<void*>(array.data()));
  return convolution.tensor(role, {memory, type, {shape.data(), rank}, {strides.data(), rank}});
}

const std::byte* bias_from(const py::array& array, const Convolution& convolution) {
  if (convolution.pass == Pass::kBackpropFilter) {
    throw py::value_error("a filter gradient takes no bias");
  }
  check_aligned(array);
  if (type_of(array.dtype()) != accumulator_type(convolution.type) ||
      is_complex(array) != (convolution.is_complex != std::array<bool, 3>{})) {
    throw py::type_error("the bias must have the accumulator's dtype");
  }
  const Index channels =
      convolution.pass == Pass::kForward ? convolution.output_channels : convolution.input_channels;
  if (array.ndim() != 1 || array.shape(0) != convolution.groups * channels ||
      (array.flags() & py::array::c_style) == 0) {
    throw py::value_error("the bias must be contiguous, with one entry per channel of the result");
  }
  return static_cast<const std::byte*>(array.data());
}

}  // namespace fastconv
