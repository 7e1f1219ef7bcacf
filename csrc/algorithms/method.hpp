// A method is a way to compute one cache-sized part of a correlation. It describes itself, so the
// planner names none. The two drivers, correlate and filter_gradient, do the blocking, threading
// and type conversion for all methods.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "algorithms/context.hpp"
#include "algorithms/cost/work.hpp"
#include "algorithms/layout.hpp"

namespace fastconv {

class FilterBlocks;

// The algorithm that applies to every problem.
constexpr std::string_view kDirectAlgorithm = "direct";

// "auto" leaves the plain sum only with so many channels on both sides, so that image filters and
// small examples come out exact.
constexpr Index kLeastLayerChannels = 16;

struct MethodTraits {
  std::string_view name;
  // What callers pass as `algorithm`. Of the methods that share one, the cheapest is taken.
  std::string_view algorithm = kDirectAlgorithm;
  // The start of a plan's reason.
  std::string_view description;
  // Further names for `algorithm`, each of which forces one of the method's strategies.
  std::span<const std::string_view> strategies;
  // Whether each result is a sum of its own products and nothing else. If not, inputs outside a
  // result's window sway its rounding, so the guard judges its tiles.
  bool is_plain_sum = true;
  // With fewer channels on either side, the guard mends only the results that are not finite.
  Index least_judged_channels = 1;
  // Whether it takes a transposed correlation whole. Other methods take it phase by phase.
  bool scatters = false;
  bool has_pixels_in_lanes = false;
  // Whether compute() takes a filter that was not packed ahead as it is, and so needs no buffer.
  bool packs_as_it_goes = false;
};

// The error of a method that is no plain sum, which sets the guard's strictness.
struct Rounding {
  double factor = 1;      // As a multiple of that of Winograd's 4x4 tiles under 3x3 taps.
  double end_weight = 1;  // How much more the first and last tap of a row or column add to it.
};

// How a method's tasks share the batch.
struct Strategy {
  std::string_view name;
  Index shard_size;  // As in Schedule.
  std::string reason;
};

inline Epilogue with_bias_moved(Epilogue epilogue, Index bytes) {
  if (epilogue.bias != nullptr)
    epilogue.bias = static_cast<const std::byte*>(epilogue.bias) + bytes;
  return epilogue;
}

// One chunk of the sums of one block of outputs.
struct Step {
  // Its output has the accumulator's type, in a layout that the method has accepted.
  const Correlation& part;
  const FilterBlocks& filter;
  // The bias starts at the part's first channel, and its groups lie `bias_group_stride` apart.
  Epilogue epilogue;
  Index bias_group_stride;

  Epilogue epilogue_at(Index group, Index channel) const {
    return with_bias_moved(epilogue,
                           (group * bias_group_stride + channel) * element_bytes(part.output.type));
  }

  // The same for a kernel that loads a whole vector of biases at once. It copies the biases of the
  // groups or channels in `lanes` into `buffer`, and fills the rest with zeros.
  struct Lanes {
    Axis axis;
    Index count;
    std::byte* buffer;
  };
  Epilogue epilogue_in_lanes(const Context& context, Index group, Index channel,
                             const Lanes& lanes) const;
};

class GradientMethod;

class Method {
 public:
  constexpr explicit Method(const MethodTraits& own_traits) : traits(own_traits) {}

  const MethodTraits traits;

  // Null if the method computes no filter gradients.
  virtual const GradientMethod* gradient() const { return nullptr; }

  // Why the method cannot compute a scenario, if it cannot, as words that follow a colon.
  virtual std::optional<std::string> objection(const Scenario&) const { return std::nullopt; }
  // Whether it can keep every input from swaying, even by rounding, a result that does not read it.
  virtual bool can_stay_local(const Scenario&) const { return traits.is_plain_sum; }
  virtual Rounding rounding(const Schedule&) const { return {}; }
  // False where it cannot beat other methods, which saves pricing it if there is a choice.
  virtual bool is_candidate(const Scenario&) const { return true; }

  // Sets the chunk, the tile and the lattice. These fix the order of each sum, so they must not
  // depend on the batch or the threads. `plain` is the first phase of the scenario, with the
  // outputs that the tasks share out.
  virtual void order_sums(const Scenario& scenario, const Correlation& plain,
                          Schedule& schedule) const = 0;
  // Blocks lose no work if they are multiples of this.
  virtual Extents granule(const Context& context) const = 0;
  // The output channels that it would like in a packed block of the filter.
  virtual Index filter_block(const Scenario& scenario, const Schedule& schedule) const;
  // For a method that has strategies. `forced` is one of their names, or else the algorithm's.
  virtual std::optional<Strategy> strategy(const Scenario&, std::string_view /*forced*/) const {
    return std::nullopt;
  }
  virtual std::string describe(const Schedule&) const { return std::string(traits.description); }

  // The packed form of a part's filter. By default it is a copy in filter_layout().
  virtual Layout filter_layout(const Context& context, const Extents& size) const = 0;
  virtual Index packed_bytes(const Context& context, const Correlation& part) const;
  virtual void pack(const Context& context, const Correlation& part, std::byte* packed) const;
  virtual Work packing_work(const Context& context, const Correlation& part) const;
  // If compute() can read a filter unpacked, how many times as long it then takes.
  virtual std::optional<double> unpacked_slowdown(const Context&, const Tensor& /*filter*/) const {
    return std::nullopt;
  }

  // Whether compute() can write to such an output, and the layout that stands in if not.
  virtual bool accepts(const Context& context, const Tensor& output) const = 0;
  virtual Layout output_layout(const Context& context, const Extents& size) const = 0;

  // Returns false if it left outputs that are not finite, for the guard to mend.
  virtual bool compute(const Context& context, const Step& step) const = 0;
  virtual Work work(const Context& context, const Correlation& part) const = 0;

 protected:
  ~Method() = default;

  // The output channels whose chunk of the packed filter takes a quarter of L2.
  static Index outputs_in_cache(const Scenario& scenario, const Schedule& schedule);
};

class GradientMethod {
 public:
  virtual Extents granule(const Context& context) const = 0;
  // The same for the input channels of a chunk, given that of the output channels.
  virtual Index input_granule(Index /*output_granule*/) const { return 1; }
  // The longest chain of additions in a block with the given numbers of granules along and across
  // its rows.
  virtual Index chain_length(Index along, Index across) const { return along * across; }

  // The layout in which the sums for a block of the filter are kept.
  virtual Layout sums_layout(const Context& context, const Extents& size) const = 0;

  // Adds the part's pixels to its filter, which is in sums_layout(). The first part must overwrite
  // the filter instead. Returns false if it left sums that are not finite, for the guard to mend.
  virtual bool add_gradient(const Context& context, const Correlation& part, bool first) const = 0;
  virtual Work gradient_work(const Context& context, const Correlation& part) const = 0;

 protected:
  ~GradientMethod() = default;
};

// The granule of the method, or of its gradient, whichever the scenario needs.
Extents granule_of(const Scenario& scenario, const Schedule& schedule);

// The granule of the methods that have output channels along a register tile.
Extents channel_tile_granule(const Context& context);

// Layouts for such methods, with the channels innermost and rounded up to whole vectors. A filter
// has its output channels there.
Layout whole_vector_image(const Context& context, const Extents& size);
Layout whole_vector_filter(const Context& context, const Extents& size);

}  // namespace fastconv
