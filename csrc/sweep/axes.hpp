// Which of an image's axes become the slices, the rows and the columns of a sweep's window.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sweep/plan.hpp"

namespace fastconv::sweep {

// Below this many elements, it pays to gather the lanes from a longer axis. Timed on a Zen 5.
constexpr Index kShortestRow = 12;

// The image's axes, outermost first in the result, with neighbours merged where no filter tells
// them apart. Returns nothing if two filters share an axis.
std::optional<std::vector<ImageAxis>> merged_axes(const Image& input,
                                                  std::span<const Filter> filters,
                                                  const Image& output);

// Gives the window its three axes. Returns false if the filters touch more.
bool assign_roles(Plan& plan, std::vector<ImageAxis> axes, bool with_channels);

// For a filter that must take each line whole: its axis becomes the slices, and others fill the
// lanes.
void assign_roles_across_lines(Plan& plan, std::vector<ImageAxis> axes);

// Whether the input lies closer along this axis than along the others, so that loading transposes.
bool is_transposed(const Plan& plan, Role role);

}  // namespace fastconv::sweep
