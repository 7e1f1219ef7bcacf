// The checks of the native test program. Each throws on its first failure.
#pragma once

#include <stdexcept>
#include <string>

#include "kernels/kernels.hpp"

namespace fastconv::testing {

inline void expect(bool condition, const std::string& claim) {
  if (!condition) throw std::logic_error(claim);
}

void check_conversions(const KernelTable& table);
void check_sums(const KernelTable& table);
void check_threaded_sums(const KernelTable& table);
void check_pool();

}  // namespace fastconv::testing
