// From NumPy arrays and Python's arguments to the images and spans of the image filters.
#pragma once

#include <pybind11/numpy.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/context.hpp"
#include "sweep/filter.hpp"

namespace fastconv {

// The names are in the order of the enum. They are compared here, as casting an enum takes a
// microsecond.
template <typename Enum>
Enum named(std::string_view name, std::span<const std::string_view> names, const char* argument) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string message = std::string(argument) + " must be one of ";
  for (const std::string_view known : names) message.append("'").append(known).append("', ");
  throw pybind11::value_error(message + "got '" + std::string(name) + "'");
}

PaddingMode mode_named(std::string_view name);

sweep::Image image_from(const pybind11::array& array);
// Checks that it can be written, and has the input's shape.
sweep::Image output_from(const pybind11::array& out, const sweep::Image& input);
// A new image with the shape, the type and the order of another. Its array joins the owners.
sweep::Image image_like(const pybind11::array& model, std::vector<pybind11::array>& owners);

sweep::Span checked_span(Index axis, Index length, Index before, const sweep::Image& image);

// No threads means the usual number.
Machine machine_with(int threads);

}  // namespace fastconv
