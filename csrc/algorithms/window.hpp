// The inputs that one block of outputs reads. Kernels see them through a Window, which is either
// the caller's array or a small copy with the padding, the type and the layout that they need.
// So the direct kernels know nothing of borders, strides or dilations. Copying a whole block to pad
// it was timed to be faster than reading its interior in place and its borders apart.
#pragma once

#include "algorithms/border.hpp"
#include "algorithms/cost/work.hpp"
#include "core/correlation.hpp"
#include "runtime/workspace.hpp"

namespace fastconv {

// Along each axis the inputs are held as one or more evenly spaced runs; tap t reads run t % runs.
struct Window {
  // What tap 0 reads: one element per input channel and output pixel.
  Tensor first_tap;
  Extents runs;
  Extents run_stride;
  Extents tap_stride;

  // From what tap 0 reads to what another tap, or channel, reads.
  Index offset(Axis axis, Index tap) const {
    if (runs[axis] == 1) return tap * tap_stride[axis];
    return tap % runs[axis] * run_stride[axis] + tap / runs[axis] * tap_stride[axis];
  }
};

enum class WindowFormat {
  kInterleaved,  // Channels innermost.
  kPlanar,       // A plane per channel, in which neighbouring outputs read neighbouring inputs.
  kColumns,      // The im2col matrix: a row of all the block's pixels per channel and tap.
  kOneChannel,   // One plane for all channels, which a Transfer reduces to one.
};

bool reads_padding(const Correlation& part);

// Only offsets that are not in the padding may be read.
Window window_in_place(const Correlation& part);

class WindowCopy {
 public:
  WindowCopy(const Correlation& part, WindowFormat format);

  Window make(const KernelTable& table, Scratch& scratch, Constant constant = Constant::kFill,
              Transfer transfer = nullptr) const;
  Index elements() const { return elements_; }

  // Scratch for a copy is counted even if this block is read in place, since a block at the border
  // needs one.
  void count(const Context& context, Work& work, bool in_place) const;

 private:
  const Correlation& part_;
  Window window_{};
  Tensor run_;       // The layout of one run on every axis.
  Extents steps_{};  // Between the inputs of a run.
  Index elements_ = 0;
};

// The caller's array if it is to be read in place, and else a copy in the given format.
Window window_of(const Context& context, const Correlation& part, WindowFormat format,
                 bool in_place, Scratch& scratch);

}  // namespace fastconv
