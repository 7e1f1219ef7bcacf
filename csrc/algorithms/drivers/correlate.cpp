#include "algorithms/drivers/correlate.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include "algorithms/chunks.hpp"
#include "algorithms/drivers/constant_output.hpp"
#include "algorithms/filter_blocks.hpp"
#include "algorithms/guard/image_guard.hpp"
#include "core/complex.hpp"

namespace fastconv {
namespace {

// Neighbouring tasks run on one thread, so they should be neighbours in memory. Output channels go
// outermost: they are split only so that a thread can keep its share of the filter in cache.
AxisOrder task_order(const Tensor& output) {
  if (output.stride[kGroup] < output.stride[kWidth]) {
    return {kChannel, kBatch, kDepth, kHeight, kWidth, kGroup};
  }
  return {kChannel, kBatch, kGroup, kDepth, kHeight, kWidth};
}

// How many chunks form a series, which is summed in one buffer. A method that scatters adds to that
// buffer once for each tap, so its series are shorter.
Index chunks_per_series(const Schedule& schedule, const Correlation& part) {
  const Index additions = part.transposed ? taps_per_result(part, schedule.chunk) : 1;
  return std::max<Index>(1, kLongestSeries / additions);
}

// The sums of several series are added as a tree. This counts its levels, each of which needs a
// buffer.
Index tree_levels(const Schedule& schedule, const Correlation& part) {
  const Index series =
      ceil_divide(chunks_of(part, schedule).count(), chunks_per_series(schedule, part));
  Index levels = 0;
  for (Index covered = 1; covered < series; covered *= kLongestSeries) ++levels;
  return levels;
}

bool writes_in_place(const Context& context, const Correlation& part) {
  return part.output.type == context.type && !part.output.is_complex &&
         context.method().accepts(context, part.output) && tree_levels(context.schedule, part) == 0;
}

// The layout of a buffer that holds both phases of the width, and the offset of the second phase.
struct PairLayout {
  Layout phase;
  Index distance;
};

// The pixels of the two phases alternate in the buffer, so one transposition stores both.
PairLayout pair_layout(const Context& context, Extents size) {
  const Method& method = context.method();
  if (method.traits.has_pixels_in_lanes) {
    const Layout layout = method.output_layout(context, size);
    return {{layout.tensor, 2 * layout.elements}, layout.elements};
  }
  const Index width = size[kWidth];
  size[kWidth] *= 2;
  const Layout both = method.output_layout(context, size);
  return {{both.tensor.slice(kWidth, {0, width, 2}), both.elements}, both.tensor.stride[kWidth]};
}

// In a channels-first result, each phase of a stride of 2 would be stored element by element.
// Both phases of the width together make whole vectors.
bool pairs_phases(const Context& context, const Correlation& whole) {
  const Method& method = context.method();
  if (!whole.transposed || method.traits.scatters || whole.output.is_complex ||
      whole.sampling[kWidth].stride != 2 || whole.sampling[kWidth].tap_period() != 2 ||
      whole.filter.size[kWidth] == 1) {
    return false;
  }
  if (method.traits.has_pixels_in_lanes) return true;
  // A tree of sums adds whole buffers, so it would add the other phase's results a second time.
  return whole.output.stride[kWidth] == 1 && !method.accepts(context, whole.output) &&
         tree_levels(context.schedule, phase(whole, 0)) == 0 &&
         method.accepts(context, pair_layout(context, context.schedule.block).phase.tensor);
}

class ImageDriver {
 public:
  ImageDriver(Team& team, const Context& context, const CorrelationCall& call)
      : team_(team),
        context_(context),
        schedule_(context.schedule),
        method_(context.method()),
        call_(call),
        slots_(context, call.correlation),
        guard_(team, context, call.correlation, call.distrusts_padding),
        packed_(call.packed_filter) {}

  void run() {
    std::optional<SharedBuffer> buffer;
    if (packed_ == nullptr && schedule_.filter_source == FilterSource::kPackedAhead) {
      slots_.pack_all(team_, buffer.emplace(slots_.bytes()).data());
      packed_ = buffer->data();
    }
    const Correlation& whole = call_.correlation;
    std::optional<ConstantOutput> gaps;
    if (!schedule_.method->traits.scatters && has_gaps_between_phases(whole)) {
      gaps.emplace(context_.table, whole.output, call_.bias, call_.activation);
      // Blocks on a lattice do not own the gaps between their outputs.
      if (schedule_.lattice == kOnes) {
        gaps_ = &*gaps;
      } else {
        gaps->fill(team_);
      }
    }

    const BlockGrid grid(task_space(whole, schedule_), schedule_.block, schedule_.lattice);
    if (schedule_.shard_size == 0) {
      const AxisOrder order = task_order(whole.output);
      team_.for_each(grid.count(), [&](Index task) { compute_box(grid.box(task, order)); });
    } else {
      run_shards(grid);
    }
  }

 private:
  void run_shards(const BlockGrid& grid) {
    const Index images = grid.count(kBatch);
    const Index per_image = grid.count() / images;
    for (Index first = 0; first < images; first += schedule_.shard_size) {
      team_.for_each(std::min(schedule_.shard_size, images - first), [&](Index image) {
        for (Index index = 0; index < per_image; ++index) {
          team_.checkpoint();
          compute_box(grid.box((first + image) * per_image + index));
        }
      });
    }
  }

  // All phases of a box go together, since their outputs share cache lines.
  void compute_box(const Box& box) {
    const Correlation& whole = call_.correlation;
    if (gaps_ != nullptr) {
      Box dense = box;
      for (const Axis axis : kSpatialAxes) {
        const Index stride = whole.sampling[axis].stride;
        dense[axis] = {box[axis].first * stride, box[axis].count * stride};
      }
      gaps_->fill(dense);
    }
    const Index phases = scheduled_phase_count(whole, schedule_);
    const bool in_pairs = pairs_phases(context_, whole);
    for (Index phase = 0; phase < phases; phase += in_pairs ? 2 : 1) {
      if (phase > 0) team_.checkpoint();
      in_pairs ? compute_pair(box, phase) : compute_phase(box, phase);
    }
  }

  Correlation part_of(const Box& box, Index phase) const {
    return scheduled_phase(call_.correlation, schedule_, phase).output_part(box);
  }

  void compute_phase(const Box& box, Index phase) {
    Correlation part = part_of(box, phase);
    const Tensor output = part.output;
    if (output.empty()) return;
    if (output.is_complex) return compute_complex(part, phase, box);
    Scratch scratch;
    const bool in_place = writes_in_place(context_, part);
    if (!in_place) part.output = method_.output_layout(context_, output.size).in(scratch);
    sum_chunks({part, phase, box, call_.bias});
    if (!in_place) copy(context_.table, output, part.output);
  }

  void compute_pair(const Box& box, Index phase) {
    std::array parts = {part_of(box, phase), part_of(box, phase + 1)};
    const std::array outputs = {parts[0].output, parts[1].output};
    // The last box of an odd width has one more output in one phase.
    if (outputs[0].empty() || outputs[0].size != outputs[1].size) {
      compute_phase(box, phase);
      return compute_phase(box, phase + 1);
    }
    const auto [layout, distance] = pair_layout(context_, outputs[0].size);
    Scratch scratch;
    std::byte* memory = scratch.bytes(layout.bytes());
    const Index left = outputs[0].origin < outputs[1].origin ? 0 : 1;
    for (const Index index : {0, 1}) {
      parts[index].output = layout.at(memory + context_.bytes(index == left ? 0 : distance));
      sum_chunks({parts[index], phase + index, box, call_.bias});
    }
    copy(context_.table, outputs[left], parts[left].output,
         {2, distance, outputs[1 - left].origin - outputs[left].origin});
  }

  // Both components are summed in scratch memory, and then stored side by side.
  void compute_complex(const Correlation& part, Index phase, const Box& box) {
    const Layout layout = method_.output_layout(context_, part.output.size);
    const Index biases = call_.correlation.output.size[kGroup] * channels();
    Scratch scratch;
    std::byte* const memory = scratch.bytes(3 * layout.bytes());
    std::byte* const second_term = memory + 2 * layout.bytes();
    for (const Index component : {0, 1}) {
      std::byte* const total = memory + component * layout.bytes();
      for_each_real_term(part.input, part.filter, component, [&](RealTerm term, bool is_first) {
        team_.checkpoint();
        Sums sums{part.components(term.first, term.second, 0), phase, box, nullptr, term.second};
        sums.part.output = layout.at(is_first ? total : second_term);
        if (is_first && call_.bias != nullptr) {
          sums.bias = call_.bias + context_.bytes(component * biases);
        }
        sum_chunks(sums);
        if (is_first) return;
        term.is_subtracted() ? context_.subtract(total, second_term, layout.elements)
                             : context_.add(total, second_term, layout.elements);
      });
    }
    copy(context_.table, part.output.component(0), layout.at(memory), {2, layout.elements, 1});
  }

  // The real sums of one phase of one box.
  struct Sums {
    Correlation part;
    Index phase;
    const Box& box;
    const std::byte* bias;  // Of the whole output.
    Index filter_component = 0;
  };

  const std::byte* bias_of(const Sums& sums) const {
    const Index first_channel = sums.box[kGroup].first * channels() + sums.box[kChannel].first;
    return sums.bias == nullptr ? nullptr : sums.bias + context_.bytes(first_channel);
  }
  Index channels() const { return call_.correlation.output.size[kChannel]; }

  void sum_chunks(const Sums& sums) {
    const Correlation& part = sums.part;
    const Range all{0, chunks_of(part, schedule_).count()};
    if (all.count <= chunks_per_series(schedule_, sums.part)) {
      const bool finite = sum_series(sums, all, call_.activation);
      return guard_.mend({part, {false, bias_of(sums), call_.activation}, channels(), finite});
    }
    const Layout layout = method_.output_layout(context_, part.output.size);
    const bool finite = sum_tree(sums, all, layout);
    guard_.mend({part, {false, bias_of(sums), Activation::kNone}, channels(), finite});
    context_.kernels().activate(part.output.memory, layout.elements, call_.activation);
  }

  // Computes into scratch memory of the given layout. Returns false if the method left results for
  // the guard to mend.
  bool sum_tree(const Sums& sums, const Range& chunks, const Layout& layout) {
    Index branch = chunks_per_series(schedule_, sums.part);
    if (chunks.count <= branch) return sum_series(sums, chunks, Activation::kNone);
    while (branch * kLongestSeries < chunks.count) branch *= kLongestSeries;
    bool finite = sum_tree(sums, {chunks.first, branch}, layout);
    Scratch scratch;
    Sums later = sums;
    later.part.output = layout.in(scratch);
    for (Index done = branch; done < chunks.count; done += branch) {
      finite &=
          sum_tree(later, {chunks.first + done, std::min(branch, chunks.count - done)}, layout);
      context_.add(sums.part.output.memory, later.part.output.memory, layout.elements);
    }
    return finite;
  }

  bool sum_series(const Sums& sums, const Range& chunks, Activation activation) {
    const std::byte* bias = chunks.first == 0 ? bias_of(sums) : nullptr;
    bool finite = true;
    const BlockGrid grid = chunks_of(sums.part, schedule_);
    const Index end = chunks.first + chunks.count;
    const auto packed = [&](Index index) {
      return packed_ == nullptr ? nullptr
                                : packed_ + slots_.offset_bytes(sums.filter_component, sums.phase,
                                                                sums.box, index);
    };
    for (Index index = chunks.first; index < end; ++index) {
      if (index > 0) team_.checkpoint();
      const Correlation chunk = sums.part.reduction_part(grid.box(index));
      FilterBlocks::Source next{};
      if (index + 1 < grid.count())
        next = {sums.part.reduction_part(grid.box(index + 1)).filter, packed(index + 1)};
      Scratch scratch;
      const FilterBlocks filter(context_, chunk, packed(index), next, slots_.slot_bytes(), scratch);
      const Epilogue epilogue{index > chunks.first, bias,
                              index == end - 1 ? activation : Activation::kNone};
      finite &= method_.compute(context_, {chunk, filter, epilogue, channels()});
    }
    return finite;
  }

  Team& team_;
  const Context& context_;
  const Schedule& schedule_;
  const Method& method_;
  const CorrelationCall& call_;
  const FilterSlots slots_;
  const ImageGuard guard_;
  const std::byte* packed_;
  const ConstantOutput* gaps_ = nullptr;
};

}  // namespace

Extents task_space(const Correlation& correlation, const Schedule& schedule) {
  Extents size = correlation.output.size;
  if (correlation.transposed && !schedule.method->traits.scatters) {
    for (const Axis axis : kSpatialAxes) {
      size[axis] = ceil_divide(size[axis], correlation.sampling[axis].stride);
    }
  }
  return size;
}

void correlate(Team& team, const Context& context, const CorrelationCall& call) {
  ImageDriver(team, context, call).run();
}

TaskWork correlation_work(const Context& context, const Correlation& correlation) {
  const Schedule& schedule = context.schedule;
  const Method& method = context.method();
  const Extents space = task_space(correlation, schedule);
  Correlation part = scheduled_phase(correlation, schedule, 0);
  part.output.size = space;
  part = part.output_part(BlockGrid(space, schedule.block, schedule.lattice).box(0));

  TaskWork task;
  Work& work = task.computing;
  work.add_traffic(part.output);
  const Layout staged = method.output_layout(context, part.output.size);
  const bool in_pairs = pairs_phases(context, correlation);
  work.add_scratch(
      static_cast<double>(staged.bytes() * (part.output.is_complex ? 3 : (in_pairs ? 2 : 1))));
  work.add_scratch(
      static_cast<double>(tree_levels(schedule, part) * (staged.bytes() + 3 * kCacheLineBytes)));
  if (!writes_in_place(context, part)) {
    Work storing;
    Tensor destination = part.output;
    if (in_pairs) destination.stride[kWidth] /= 2;
    for (Index& stride : destination.stride) stride /= destination.components();
    storing.add_copy(context, destination, staged.tensor);
    storing.hot_bytes = static_cast<double>(staged.bytes());
    work.add(storing, static_cast<double>(scheduled_phase_count(correlation, schedule) *
                                          destination.components()));
    part.output = staged.tensor;
  }

  // Only the first phase and chunk are priced. The others are scaled by their number of terms.
  const Correlation chunk = part.reduction_part(chunks_of(part, schedule).box(0));
  const double chunks = static_cast<double>(correlation.filter.components() *
                                            product(correlation.filter.size, kReductionAxes)) /
                        static_cast<double>(product(chunk.filter.size, kReductionAxes));
  // A phase with fewer taps still copies a whole window and stores all its sums.
  const auto terms = static_cast<double>(product(correlation.filter.size, kReductionAxes));
  const auto phases = static_cast<double>(scheduled_phase_count(correlation, schedule));
  const double unevenness =
      phases * static_cast<double>(product(part.filter.size, kReductionAxes)) / terms;
  Work per_chunk = method.work(context, chunk);
  per_chunk.scale_overheads(unevenness);
  work.add(per_chunk, chunks * static_cast<double>(chunk.input.components()));

  Correlation block = chunk;
  const Index outputs = chunk.filter.size[kFilterOutput];
  block.narrow_output(kChannel, block_range(outputs, schedule.filter_block, 0));
  const double blocks =
      chunks * static_cast<double>(outputs) / static_cast<double>(block.filter.size[kFilterOutput]);
  const auto block_bytes = static_cast<double>(method.packed_bytes(context, block));
  task.packing.add(method.packing_work(context, block), blocks);
  if (!method.traits.packs_as_it_goes) task.packing.add_scratch(block_bytes + kCacheLineBytes);
  task.packed_bytes = block_bytes * blocks;
  task.block_bytes = block_bytes;
  task.unpacked_slowdown = method.unpacked_slowdown(context, block.filter);
  return task;
}

}  // namespace fastconv
