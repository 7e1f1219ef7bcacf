// The one list of methods, and the names that follow from it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "algorithms/method.hpp"

namespace fastconv {

// Of two methods that cost the same, the earlier is taken.
std::span<const Method* const> all_methods();

// Each algorithm once, without its strategies.
std::vector<std::string_view> algorithm_names();

// The methods of an algorithm, or the one with a strategy of that name. None if it is unknown.
std::vector<const Method*> methods_of(std::string_view algorithm);

}  // namespace fastconv
