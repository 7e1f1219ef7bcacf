// What the methods that slide a filter share. Their gradient kernels add into sums that are laid
// out as the filter is, and read the outputs' gradient in the layout in which outputs are written.
#pragma once

#include <cstring>

#include "algorithms/copy.hpp"
#include "algorithms/method.hpp"

namespace fastconv {

class SlidingMethod : public Method, public GradientMethod {
 public:
  using Method::Method;

  const GradientMethod* gradient() const final { return this; }

  Layout sums_layout(const Context& context, const Extents& size) const final {
    return filter_layout(context, size);
  }

  bool add_gradient(const Context& context, const Correlation& part, bool first) const final {
    Scratch scratch;
    // The kernels add piece by piece, so each part starts from zero to keep that chain short.
    const Layout sums = sums_layout(context, part.filter.size);
    Correlation staged = part;
    if (!first) staged.filter = sums.in(scratch);
    std::memset(staged.filter.memory, 0, sums.bytes());
    if (!reads_gradient_in_place(context, part)) {
      staged.output = output_layout(context, part.output.size).in(scratch);
      copy(context.table, staged.output, part.output);
    }
    add_staged_gradient(context, staged, scratch);
    if (!first) context.add(part.filter.memory, staged.filter.memory, sums.elements);
    return true;
  }

 protected:
  ~SlidingMethod() = default;

  virtual bool reads_gradient_in_place(const Context& context, const Correlation& part) const = 0;
  // Runs the kernel on a part whose sums and gradient are ready. Its input is still the caller's.
  virtual void add_staged_gradient(const Context& context, Correlation part,
                                   Scratch& scratch) const = 0;
};

}  // namespace fastconv
