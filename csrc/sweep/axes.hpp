// Which of an image's axes become the slices, the rows and the columns of a sweep's window.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "sweep/filter.hpp"

namespace fastconv::sweep {

// A window slides along its depth, a few slices at a time. Its rows lie in the vector lanes.
enum Role : int { kSlices, kRows, kColumns };
constexpr std::array<Role, kWindowAxes> kRoles = {kSlices, kRows, kColumns};

struct ImageAxis {
  Index size = 1;
  Index input_stride = 0;
  Index output_stride = 0;
  // Of the filter along this axis, if there is one.
  bool filtered = false;
  Index before = 0;
  Index reach = 0;  // The inputs that a block reads beyond its own number.
  PaddingMode mode = PaddingMode::kEdge;
  int number = -1;
  // The results of one task.
  Index block = 1;
};

// How tasks cut the images into blocks, and how a block lies in a buffer.
struct Grid {
  // A sweep in place never cuts a filtered axis, so that each task reads only what it writes.
  bool in_place = false;
  std::array<ImageAxis, kWindowAxes> axes;
  // The elements of one column: an innermost axis that no filter touches, such as RGB.
  Index channels = 1;
  // The remaining axes, which tasks take one index at a time.
  std::vector<ImageAxis> batch;
  Index row_stride = 0;
  Index slice_stride = 0;
  int threads = 1;
  Index tasks = 1;

  Role role_of(const Span& span) const {
    return span.axis == axes[kSlices].number ? kSlices
                                             : (span.axis == axes[kRows].number ? kRows : kColumns);
  }
};

// Below this many elements, it pays to gather the lanes from a longer axis. Timed on a Zen 5.
constexpr Index kShortestRow = 12;

// The image's axes, before any filter is known.
std::vector<ImageAxis> image_axes(const Image& input, const Image& output);

// Returns false if the span's axis has a filter already.
bool add_filter(std::vector<ImageAxis>& axes, const Span& span, PaddingMode mode);

// Puts the axes in the result's order, and merges neighbours that no filter tells apart.
void merge_axes(std::vector<ImageAxis>& axes);

// All three steps. Returns nothing if two filters share an axis.
std::optional<std::vector<ImageAxis>> merged_axes(const Image& input,
                                                  std::span<const Filter> filters,
                                                  const Image& output);

// Gives the window its three axes. Returns false if the filters touch more.
bool assign_roles(Grid& grid, std::vector<ImageAxis> axes, bool with_channels);

// For a filter that must take each line whole: its axis becomes the slices, and others fill the
// lanes.
void assign_roles_across_lines(Grid& grid, std::vector<ImageAxis> axes);

// Whether the input lies closer along this axis than along the others, so that loading transposes.
bool is_transposed(const Grid& grid, Role role);

}  // namespace fastconv::sweep
