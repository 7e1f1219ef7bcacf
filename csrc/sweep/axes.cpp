#include "sweep/axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <limits>
#include <utility>

namespace fastconv::sweep {
namespace {

// From this many elements on, an axis that no filter touches fills the rows by itself. Timed on a
// Zen 5.
constexpr Index kMostChannels = 128;

}  // namespace

std::vector<ImageAxis> image_axes(const Image& input, const Image& output) {
  std::vector<ImageAxis> axes(input.size.size());
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    axes[axis] = {input.size[axis], input.stride[axis], output.stride[axis]};
  }
  return axes;
}

bool add_filter(std::vector<ImageAxis>& axes, const Span& span, PaddingMode mode) {
  ImageAxis& axis = axes[span.axis];
  if (axis.filtered) return false;
  axis = {axis.size, axis.input_stride, axis.output_stride, true, span.before, span.length - 1,
          mode,      span.axis};
  return true;
}

void merge_axes(std::vector<ImageAxis>& axes) {
  std::erase_if(axes, [](const ImageAxis& axis) { return axis.size == 1 && !axis.filtered; });
  std::ranges::sort(axes, std::greater{},
                    [](const ImageAxis& axis) { return std::abs(axis.output_stride); });
  for (Index index = std::ssize(axes) - 1; index > 0; --index) {
    const ImageAxis& outer = axes[index - 1];
    ImageAxis& inner = axes[index];
    if (!outer.filtered && !inner.filtered &&
        outer.input_stride == inner.size * inner.input_stride &&
        outer.output_stride == inner.size * inner.output_stride) {
      inner.size *= outer.size;
      axes.erase(axes.begin() + index - 1);
    }
  }
}

std::optional<std::vector<ImageAxis>> merged_axes(const Image& input,
                                                  std::span<const Filter> filters,
                                                  const Image& output) {
  std::vector<ImageAxis> axes = image_axes(input, output);
  for (const Filter& filter : filters) {
    for (const Span& span : filter.spans) {
      if (!add_filter(axes, span, filter.border.mode)) return std::nullopt;
    }
  }
  merge_axes(axes);
  return axes;
}

bool assign_roles(Grid& grid, std::vector<ImageAxis> axes, bool with_channels) {
  const Index places = grid.in_place ? kWindowAxes - 1 : kWindowAxes;
  Index filtered = std::ranges::count_if(axes, &ImageAxis::filtered);
  if (filtered > places) return false;
  if (with_channels && axes.size() >= 2) {
    const ImageAxis& inner = axes.back();
    const ImageAxis& outer = axes[axes.size() - 2];
    if (!inner.filtered && (inner.size < kMostChannels || filtered == places) &&
        inner.input_stride == 1 && outer.input_stride == inner.size && inner.output_stride == 1 &&
        outer.output_stride == inner.size) {
      grid.channels = inner.size;
      axes.pop_back();
    }
  }
  // Takes the innermost axis that suits, if any does.
  const auto take = [&](Role role, const auto& suits) {
    const auto found = std::find_if(axes.rbegin(), axes.rend(), suits);
    if (found == axes.rend()) return false;
    grid.axes[role] = *found;
    filtered -= found->filtered ? 1 : 0;
    axes.erase(std::next(found).base());
    return true;
  };
  const auto is_filtered = [](const ImageAxis& axis) { return axis.filtered; };
  const auto any = [](const ImageAxis&) { return true; };
  const auto may_be_columns = [&](const ImageAxis& axis) {
    return axis.filtered || filtered < places;
  };
  const auto fills_lanes = [&](const ImageAxis& axis) {
    return may_be_columns(axis) && axis.size >= kShortestRow;
  };
  if (grid.channels > 1) {
    if (!may_be_columns(axes.back())) return false;
    take(kColumns, any);
  } else if (!take(kColumns, fills_lanes)) {
    take(kColumns, may_be_columns);
  }
  // The other two are the axes along which the input lies closest.
  std::ranges::sort(axes, std::greater{},
                    [](const ImageAxis& axis) { return std::abs(axis.input_stride); });
  if (filtered == 2 || grid.in_place) take(kRows, is_filtered);
  if (!take(kSlices, is_filtered)) take(kSlices, any);
  if (!grid.axes[kRows].filtered) take(kRows, any);
  grid.batch = std::move(axes);
  return true;
}

void assign_roles_across_lines(Grid& grid, std::vector<ImageAxis> axes) {
  const auto take = [&](Role role, std::vector<ImageAxis>::iterator axis) {
    grid.axes[role] = *axis;
    axes.erase(axis);
  };
  take(kSlices, std::ranges::find_if(axes, &ImageAxis::filtered));
  // The innermost axis that fills the lanes, or else the longest.
  std::ranges::reverse(axes);
  const auto fill = [](const ImageAxis& axis) { return std::min(axis.size, kShortestRow); };
  if (!axes.empty()) take(kColumns, std::ranges::max_element(axes, {}, fill));
  if (!axes.empty()) take(kRows, axes.begin());
  grid.batch = std::move(axes);
}

bool is_transposed(const Grid& grid, Role role) {
  const auto distance = [](const ImageAxis& axis) {
    const bool counts = axis.size >= kShortestRow && axis.input_stride != 0;
    return counts ? std::abs(axis.input_stride) : std::numeric_limits<Index>::max();
  };
  const Index own = distance(grid.axes[role]);
  return own < distance(grid.axes[role == kRows ? kSlices : kRows]) &&
         own < std::abs(grid.axes[kColumns].input_stride);
}

}  // namespace fastconv::sweep
