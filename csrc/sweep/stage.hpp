// A filter in the form that the kernels take, for the buffers of one plan.
#pragma once

#include <vector>

#include "runtime/team.hpp"
#include "sweep/taps.hpp"

namespace fastconv::sweep {

class Stage {
 public:
  // The stage of the call's filter number `index`.
  Stage(const Call& call, const Plan& plan, Index index);

  // The axis along which the lines of one kernel call follow each other.
  Role line_axis() const { return line_axis_; }

  // Whether it can write finished results straight into an image of the output's type.
  bool can_write_image() const;

  struct Surroundings {
    void* box_scratch;
    Team& team;
    bool writes_image;  // If not, it writes a buffer, and the width is a whole number of vectors.
  };
  void run(const Lines& lines, const Surroundings& surroundings) const;

 private:
  enum class Form { kBox, kPaired, kShared, kQuick, kSliding };

  bool touches(Role role) const;
  Form choose_form() const;
  void sum(const Lines& lines, const Surroundings& surroundings) const;
  void round(const Lines& lines) const;

  const Filter& filter_;
  const Plan& plan_;
  const Rounding& rounding_;
  Element output_;
  bool is_last_;
  Role line_axis_;
  Form form_;
  std::vector<Tap> ordered_;
  SharedTaps shared_;
  LineRuns runs_;
};

}  // namespace fastconv::sweep
