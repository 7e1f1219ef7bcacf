// A filter in the form that the kernels take, for the buffers of one plan.
#pragma once

#include <vector>

#include "algorithms/sweep/plan.hpp"
#include "runtime/team.hpp"

namespace fastconv::sweep {

class Stage {
 public:
  Stage(const Filter& filter, const Plan& plan, const Rounding& rounding);

  // The axis along which the lines of one kernel call follow each other.
  Role line_axis() const { return line_axis_; }

  // Whether each result is stored once, so that it may as well be stored in the image.
  bool stores_once() const;

  // Unless the stage stores once, the width is a whole number of vectors.
  void run(const Lines& lines, void* box_scratch, Team& team) const;

 private:
  enum class Form { kBox, kRuns, kSliding, kDifferences };

  // A part of the sum that one kernel call adds.
  struct Chain {
    Index first_run;
    Index first_weight;
  };

  bool touches(Role role) const;
  Form choose_form() const;
  LineRun place(const Tap& tap) const;
  void arrange_in_runs();
  void arrange_differences();
  void arrange_in_order();
  void run_sums(const Lines& lines) const;

  const Filter& filter_;
  const Plan& plan_;
  Rounding rounding_;
  Role line_axis_;
  Form form_;
  std::vector<LineRun> runs_;
  std::vector<double> weights_;
  std::vector<float> float_weights_;
  std::vector<Chain> chains_;  // And one more, which marks the end of the last.
  // For integer results that must be settled.
  std::vector<LineRun> ordered_taps_;
  std::vector<double> ordered_weights_;
  OrderedSum order_{};
};

}  // namespace fastconv::sweep
