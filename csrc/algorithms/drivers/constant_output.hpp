// Outputs whose sums have no terms: the activation of the bias, or zero.
#pragma once

#include <cstddef>
#include <optional>

#include "algorithms/schedule.hpp"
#include "kernels/kernels.hpp"
#include "runtime/team.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

class ConstantOutput {
 public:
  ConstantOutput(const KernelTable& table, const Tensor& output, const std::byte* bias,
                 Activation activation);

  // The box may run past the end of the output.
  void fill(const Box& box) const;
  void fill(Team& team) const;

 private:
  const KernelTable& table_;
  Tensor output_;
  Tensor values_;
  std::optional<SharedBuffer> activated_bias_;
};

}  // namespace fastconv
