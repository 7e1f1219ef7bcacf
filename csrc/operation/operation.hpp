// A checked problem with its plan, ready to run on any arrays of its shapes. This is the whole of
// the core as the bindings and the native tests see it.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "operation/border_gradient.hpp"
#include "operation/planned_pass.hpp"
#include "runtime/system.hpp"

namespace fastconv {

// A filter in the form that a plan's kernels read.
struct Packing {
  std::vector<Index> key;
  Index bytes;
  Pages pages;
};

// The three tensors of the forward convolution, with the problem's sizes. The one that the pass
// computes has the problem's type and overlaps nothing.
struct Operands {
  Tensor input;
  Tensor filter;
  Tensor output;
  const std::byte* bias = nullptr;
  const Packing* packing = nullptr;
};

class Operation {
 public:
  // The problem has passed check_limits(). Throws std::invalid_argument.
  Operation(const Problem& problem, const Machine& machine, const Choice& choice = {});
  ~Operation() { delete plain_.load(); }

  // Whether "auto" has left the plain sum, which it does only for ordinary values.
  bool depends_on_values() const { return depends_on_values_; }
  // Returns this operation, or its plain-sum replacement if the operands' values need one. run()
  // calls this itself. Whoever packs a filter must call it too, since the two pack differently.
  const Operation& suited_to(const Operands& operands) const;

  const Problem& problem() const { return problem_; }
  const Plan& plan() const { return pass_.plan(); }
  double cycles_at(const Prices& prices) const { return pass_.cycles_at(prices); }
  const std::vector<Index>& packing_key() const { return packing_key_; }
  Index packed_bytes() const { return packed_bytes_; }

  // These throw std::bad_alloc and Interrupted.
  void run(const Operands& operands, Team::InterruptCheck check = nullptr,
           const OpenMpTeam* borrowed = nullptr) const;
  std::unique_ptr<Packing> pack(const Tensor& filter, Team::InterruptCheck check = nullptr) const;

 private:
  // The problem's forward convolution on these tensors, simplified.
  Correlation forward_on(const Operands& operands) const;
  Problem as_planned(bool may_merge) const;

  Problem problem_;
  bool drops_taps_;
  PlannedPass pass_;
  bool depends_on_values_ = false;
  // Planned when it is first needed. Threads that race each plan one, so a fork finds no lock held.
  mutable std::atomic<const Operation*> plain_ = nullptr;
  // If the pass merges axes, this one is for arrays whose strides do not allow that.
  std::unique_ptr<PlannedPass> unmerged_;
  std::unique_ptr<BorderGradient> border_gradient_;
  std::vector<Index> packing_key_;
  Index packed_bytes_ = 0;
};

}  // namespace fastconv
