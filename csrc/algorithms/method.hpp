// A way to compute one cache-sized part of a correlation. The two drivers, correlate and
// filter_gradient, do the blocking, threading and type conversion for all methods.
#pragma once

#include <string_view>

#include "algorithms/layout.hpp"
#include "algorithms/schedule.hpp"
#include "algorithms/work.hpp"
#include "kernels/kernels.hpp"

namespace fastconv {

class FilterBlocks;

// What stays the same for all parts of a call.
struct Context {
  const KernelTable& table;
  DataType type;  // Of the accumulator.
  const Schedule& schedule;

  const Kernels& kernels() const { return table.by_type[static_cast<int>(type)]; }
  Index lanes() const { return kernels().lanes; }
  Index bytes(Index elements) const { return elements * element_bytes(type); }

  void add(std::byte* destination, const std::byte* source, Index elements) const {
    kernels().add_runs({source, destination, elements, {1, 1}, {}, {}});
  }
};

// One chunk of the sums of one block of outputs.
struct Step {
  // Its output has the accumulator's type, in a layout that the method has accepted.
  const Correlation& part;
  const FilterBlocks& filter;
  // The bias starts at the part's first channel, and its groups lie `bias_group_stride` apart.
  Epilogue epilogue;
  Index bias_group_stride;

  Epilogue epilogue_at(Index group, Index channel) const {
    Epilogue moved = epilogue;
    if (moved.bias != nullptr) {
      moved.bias = static_cast<const std::byte*>(moved.bias) +
                   (group * bias_group_stride + channel) * element_bytes(part.output.type);
    }
    return moved;
  }
};

class Method {
 public:
  // Blocks lose no work if they are multiples of this.
  virtual Extents granule(const Context& context) const = 0;

  // The packed form of a part's filter. By default it is a copy in filter_layout().
  virtual Layout filter_layout(const Context& context, const Extents& size) const = 0;
  virtual Index packed_bytes(const Context& context, const Correlation& part) const;
  virtual void pack(const Context& context, const Correlation& part, std::byte* packed) const;
  virtual Work packing_work(const Context& context, const Correlation& part) const;

  // Whether compute() can write to such an output, and the layout that stands in if not.
  virtual bool accepts(const Context& context, const Tensor& output) const = 0;
  virtual Layout output_layout(const Context& context, const Extents& size) const = 0;

  // Returns false if it left outputs that are not finite, for a direct sum to compute again.
  virtual bool compute(const Context& context, const Step& step) const = 0;
  virtual Work work(const Context& context, const Correlation& part) const = 0;

 protected:
  ~Method() = default;
};

class GradientMethod {
 public:
  virtual Extents granule(const Context& context) const = 0;

  // The layout in which the sums for a block of the filter are kept.
  virtual Layout sums_layout(const Context& context, const Extents& size) const = 0;

  // Adds the part's pixels to its filter, which is in sums_layout(); the first part finds it
  // undefined. Returns false if a direct sum must compute the gradient again.
  virtual bool add_gradient(const Context& context, const Correlation& part, bool first) const = 0;
  virtual Work gradient_work(const Context& context, const Correlation& part) const = 0;

 protected:
  ~GradientMethod() = default;
};

struct MethodEntry {
  std::string_view name;
  std::string_view description;
  const Method* method;
  const GradientMethod* gradient;  // Null if there is none.
};

const MethodEntry& entry_for(MethodKind kind);

inline const Method& method_for(MethodKind kind) { return *entry_for(kind).method; }
inline const GradientMethod& gradient_method_for(MethodKind kind) {
  return *entry_for(kind).gradient;
}

}  // namespace fastconv
