// The input gradient of a convolution whose padding repeats its input. The gradient of each padded
// position belongs to the element that it repeats, so the border is folded back onto the input.
//
// Along each axis the padded input has three sides: before, inside and after. A region is one side
// of each axis. Its gradient is that of a small convolution with zero padding, and with only the
// taps that reach it. The region that is inside on all axes is the usual input gradient.
#pragma once

#include <array>
#include <vector>

#include "operation/planned_pass.hpp"

namespace fastconv {

class BorderGradient {
 public:
  BorderGradient(const Problem& problem, const Machine& machine, const Choice& choice);

  // A half type is rounded once, so its whole gradient is summed here, box by box. For other
  // types, run() adds the border to an input gradient that is otherwise complete.
  bool includes_inside() const { return includes_inside_; }

  void run(Team& team, const Correlation& forward) const;

 private:
  enum class Side { kBefore, kInside, kAfter };

  // Padded positions of one axis, as the input of a convolution with some of the taps.
  struct Span {
    Range positions;
    Range taps;
    Sampling sampling;
  };
  using Spans = std::array<Span, kAxes>;

  struct Region {
    std::array<std::vector<Span>, kAxes> spans;
    Extents slab;  // As much of it as is computed at a time.
    PlannedPass pass;
  };

  static std::vector<Span> spans_of(const Correlation& forward, Axis axis, Side side);
  static Correlation convolution_on(Correlation forward, const Spans& spans);

  // `sums` stands for a box of the input gradient.
  struct Target {
    Tensor sums;
    Box box;
  };
  void add_spans(Team& team, const Region& region, const Correlation& forward, Spans spans,
                 const Target& target) const;
  void add_regions(Team& team, Correlation forward, const Target& target) const;

  const KernelTable& table_;
  bool includes_inside_;
  std::vector<Region> regions_;
};

}  // namespace fastconv
