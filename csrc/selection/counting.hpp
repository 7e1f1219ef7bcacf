// Bisection, for a method that has made narrow keys of its own.
#pragma once

#include <vector>

#include "selection/method.hpp"

namespace fastconv::selection {

// For each result, if the ranges within the windows have `rounds` bits.
double bisection_cycles(const Problem& problem, const KeyKernels& kernels, double rounds);

void bisect(Task& task, const KeyKernels& kernels, const std::vector<Index>& offsets,
            Windows windows);

}  // namespace fastconv::selection
