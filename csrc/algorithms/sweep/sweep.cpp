#include "algorithms/sweep/sweep.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "algorithms/sweep/stage.hpp"
#include "runtime/workspace.hpp"

namespace fastconv::sweep {
namespace {

// The elements computed between two checks for Ctrl-C, each of which reads the clock.
constexpr Index kElementsPerCheck = 1 << 17;

// The positions that a buffer holds on each axis. They may lie outside the image.
using Region = std::array<Range, kWindowAxes>;

// What all tasks share.
struct Sweep {
  const Call& call;
  const Plan& plan;
  const KernelTable& table;
  Team& team;
  std::vector<Stage> stages;
  // Where each line starts. The slices go round the ring twice, so that no run of them wraps.
  std::vector<Index> slice_offsets;
  std::vector<Index> row_offsets;
};

// Calls visit(index, elements) for each part of `positions` whose elements are evenly spaced.
// Constant padding is left out.
template <typename Visit>
void for_each_stretch(const ImageAxis& axis, const Range& positions, const Visit& visit) {
  if (axis.mode == PaddingMode::kConstant) {
    const Range inside = positions_inside(positions, axis.size);
    if (inside.count > 0) visit(inside.first, Range{positions.first + inside.first, inside.count});
    return;
  }
  for (Index index = 0; index < positions.count;) {
    const Range elements =
        first_stretch(axis.mode, {positions.first + index, positions.count - index}, axis.size);
    visit(index, elements);
    index += elements.count;
  }
}

// The copy kernels transpose between their first two axes, and loop best over a long second one.
Copy with_closer_axis_second(Copy copy) {
  const bool closer = std::abs(copy.source_stride[2]) < std::abs(copy.source_stride[1]);
  if (copy.size[1] == 1 || (closer && copy.size[2] > 1)) {
    std::swap(copy.size[1], copy.size[2]);
    std::swap(copy.source_stride[1], copy.source_stride[2]);
    std::swap(copy.destination_stride[1], copy.destination_stride[2]);
  }
  return copy;
}

// One block of results. Its inputs enter a ring a few slices at a time, by way of the filters
// before the pivot, and leave it for the image by way of the others.
class Task {
 public:
  Task(const Sweep& sweep, Index number)
      : sweep_(sweep),
        plan_(sweep.plan),
        bytes_(bytes_of(plan_.precision.type)),
        input_(sweep.call.input.memory),
        output_(sweep.call.output.memory) {
    for (const Role role : {kColumns, kRows, kSlices}) {
      const ImageAxis& axis = plan_.axes[role];
      const Index index = take_digit(number, ceil_divide(axis.size, axis.block));
      block_[role] = block_range(axis.size, axis.block, index);
    }
    for (const ImageAxis& axis : plan_.batch) {
      const Index index = take_digit(number, axis.size);
      input_ += index * axis.input_stride * bytes_of(sweep.call.input.type);
      output_ += index * axis.output_stride * bytes_of(sweep.call.output.type);
    }
    ring_ = new_buffer(plan_.ring);
    for (Index buffer = 0; buffer < plan_.spare_buffers; ++buffer) {
      spare_[buffer] = new_buffer(plan_.step);
    }
    box_scratch_ = scratch_.bytes(kBoxScratchRows * plan_.box_stride * bytes_);
  }

  void run() {
    const ImageAxis& slices = plan_.axes[kSlices];
    // The first slot is chosen so that, once the ring is full, no step wraps round its end.
    const Index start = plan_.ring - plan_.step - slices.reach;
    const Index first = block_[kSlices].first;
    Index entered = 0;
    for (Index done = 0; done < block_[kSlices].count; done += plan_.step) {
      const Index count = std::min(plan_.step, block_[kSlices].count - done);
      while (entered < done + count + slices.reach) {
        const Index slot = (start + entered) % plan_.ring;
        const Index entering = std::min({plan_.entering, plan_.step - slot % plan_.step,
                                         done + count + slices.reach - entered});
        enter({first - slices.before + entered, entering}, at(ring_, slot, 0, 0));
        entered += entering;
      }
      next_slice_ = first - slices.before + entered;
      leave({first + done, count}, (start + done) % plan_.ring);
    }
  }

 private:
  // Where a stage writes: a buffer, or the image itself.
  struct Destination {
    std::byte* memory;
    Index slice_stride;
    Index row_stride;
    Index width;
  };

  // A sliding sum reads up to a vector beyond each end of a line.
  std::byte* new_buffer(Index slices) {
    return scratch_.bytes(slices * plan_.slice_stride * bytes_ + 2 * kCacheLineBytes) +
           kCacheLineBytes;
  }

  // What filter number `index` fetches while it computes one row or slice of `region`. The last one
  // fetches the inputs that enter next, and the first the place of the results to come.
  UpcomingLines upcoming_lines(Index index, const Region& region, Index other) const {
    const bool is_last = index + 1 == std::ssize(sweep_.stages);
    if (!is_last && index > 0) return {};
    const ImageAxis& slices = plan_.axes[kSlices];
    const auto stride = is_last ? &ImageAxis::input_stride : &ImageAxis::output_stride;
    const Index lag = plan_.pivot > 0 ? slices.reach - slices.before : 0;
    const Range next{is_last ? next_slice_ : region[kSlices].first - lag, region[kSlices].count};
    const bool is_inside = next.first >= 0 && next.first + next.count <= slices.size;
    if (!is_inside || plan_.axes[kColumns].*stride != plan_.channels) return {};
    const Role line_axis = sweep_.stages[index].line_axis();
    std::array first = {next.first, region[kRows].first, region[kColumns].first};
    first[line_axis == kRows ? kSlices : kRows] += other;
    const Index bytes = bytes_of((is_last ? sweep_.call.input : sweep_.call.output).type);
    const auto* start = reinterpret_cast<const char*>(is_last ? input_ : output_);
    for (const Role role : {kSlices, kRows, kColumns}) {
      start += first[role] * (plan_.axes[role].*stride) * bytes;
    }
    return {start, plan_.axes[line_axis].*stride * bytes, bytes};
  }

  std::byte* at(std::byte* buffer, Index slice, Index row, Index column) const {
    return buffer +
           (slice * plan_.slice_stride + row * plan_.row_stride + column * plan_.channels) * bytes_;
  }

  // What filter number `index` reads of some slices: the block, and the reach of those to come.
  Region region_before(Index index, const Range& slices) const {
    Region region = {slices, block_[kRows], block_[kColumns]};
    for (const Filter& filter : sweep_.call.filters.subspan(index)) {
      for (const Span& span : filter.spans) {
        const Role role = plan_.role_of(span);
        if (role == kSlices) continue;
        region[role] = {region[role].first - span.before, region[role].count + span.length - 1};
      }
    }
    return region;
  }

  // The methods' copy kernels are quick on more layouts, so they serve where nothing is converted.
  CopyKernel loader(Element type) const {
    if (type != plan_.precision.type) return plan_.kernels->load[static_cast<int>(type)];
    const DataType same = type == Element::kFloat32 ? DataType::kFloat32 : DataType::kFloat64;
    return sweep_.table.load[static_cast<int>(same)];
  }

  void load(const Region& region, std::byte* buffer) const {
    const ImageAxis& slices = plan_.axes[kSlices];
    const ImageAxis& rows = plan_.axes[kRows];
    const ImageAxis& columns = plan_.axes[kColumns];
    const Element type = sweep_.call.input.type;
    const CopyKernel kernel = loader(type);
    const Index channels = plan_.channels;
    for_each_stretch(slices, region[kSlices], [&](Index slice, const Range& in_slices) {
      for_each_stretch(rows, region[kRows], [&](Index row, const Range& in_rows) {
        for_each_stretch(columns, region[kColumns], [&](Index column, const Range& in_columns) {
          const Index origin = in_slices.first * slices.input_stride +
                               in_rows.first * rows.input_stride +
                               in_columns.first * columns.input_stride;
          // Copies `count` elements of each row, from one place in the stretch.
          const auto copy = [&](Index from, Index to, Index count, Index from_step, Index to_step) {
            kernel(with_closer_axis_second({input_ + (origin + from) * bytes_of(type),
                                            at(buffer, slice, row, column) + to * bytes_,
                                            {count, in_rows.count, in_slices.count},
                                            {from_step, in_rows.step * rows.input_stride,
                                             in_slices.step * slices.input_stride},
                                            {to_step, plan_.row_stride, plan_.slice_stride}}));
          };
          const Index step = in_columns.step * columns.input_stride;
          if (channels == 1 || in_columns.step == 1) {
            copy(0, 0, in_columns.count * channels, channels == 1 ? step : 1, 1);
          } else if (channels < in_columns.count) {
            for (Index channel = 0; channel < channels; ++channel) {
              copy(channel, channel, in_columns.count, step, channels);
            }
          } else {
            for (Index index = 0; index < in_columns.count; ++index) {
              copy(index * step, index * channels, channels, 1, 1);
            }
          }
        });
      });
    });
  }

  // Writes `value` wherever the region lies outside the image along one axis.
  void fill_outside(Role role, double value, const Region& region, std::byte* buffer) const {
    const auto narrow = static_cast<float>(value);
    const void* source = &value;
    if (plan_.precision.type == Element::kFloat32) source = &narrow;
    const Range inside = positions_inside(region[role], plan_.axes[role].size);
    const Index end = inside.first + inside.count;
    for (const Range& outside : {Range{0, inside.first}, Range{end, region[role].count - end}}) {
      if (outside.count == 0) continue;
      Region part = {Range{0, region[kSlices].count}, Range{0, region[kRows].count},
                     Range{0, region[kColumns].count}};
      part[role] = outside;
      loader(plan_.precision.type)(
          {source,
           at(buffer, part[kSlices].first, part[kRows].first, part[kColumns].first),
           {part[kColumns].count * plan_.channels, part[kRows].count, part[kSlices].count},
           {},
           {1, plan_.row_stride, plan_.slice_stride}});
    }
  }

  // Padding that repeats the image is loaded with it, and still repeats it after filters along
  // other axes. Those would change a constant, so that is written just before its filter runs.
  void pad(Index index, const Range& slices, std::byte* buffer) const {
    const Filter& filter = sweep_.call.filters[index];
    if (filter.border.mode != PaddingMode::kConstant) return;
    const Region region = region_before(index, slices);
    for (const Span& span : filter.spans) {
      fill_outside(plan_.role_of(span), filter.border.value, region, buffer);
    }
  }

  Destination in_buffer(std::byte* buffer, const Region& region) const {
    return {buffer, plan_.slice_stride, plan_.row_stride,
            round_up(region[kColumns].count * plan_.channels, plan_.kernels->lanes)};
  }

  // Computes `region` with filter number `index`, from the slices of a buffer from `slot` on.
  void apply(Index index, const Region& region, const std::byte* source, Index slot,
             const Destination& to) {
    const Stage& stage = sweep_.stages[index];
    const Index* slices = sweep_.slice_offsets.data() + slot;
    const Index* rows = sweep_.row_offsets.data();
    const bool by_rows = stage.line_axis() == kRows;
    const Index count = region[stage.line_axis()].count;
    const Index line_stride = by_rows ? to.row_stride : to.slice_stride;
    // The store truncates the sums of the last filter.
    const bool is_last = index + 1 == std::ssize(sweep_.stages);
    const std::optional<Element>& truncation = plan_.precision.roundings[index].truncation;
    for (Index other = 0; other < region[by_rows ? kSlices : kRows].count; ++other) {
      std::byte* output = to.memory + other * (by_rows ? to.slice_stride : to.row_stride) * bytes_;
      stage.run(
          {count, to.width, source + (by_rows ? slices : rows)[other] * bytes_,
           by_rows ? rows : slices, output, line_stride, upcoming_lines(index, region, other)},
          box_scratch_, sweep_.team);
      for (Index line = 0; !is_last && truncation && line < count; ++line) {
        plan_.kernels->truncate[static_cast<int>(*truncation)](output + line * line_stride * bytes_,
                                                               to.width);
      }
      unchecked_ += count * to.width;
      if (unchecked_ >= kElementsPerCheck) {
        unchecked_ = 0;
        sweep_.team.checkpoint();
      }
    }
  }

  void enter(const Range& slices, std::byte* place) {
    std::byte* buffer = plan_.pivot == 0 ? place : spare_[0];
    load(region_before(0, slices), buffer);
    for (Index index = 0; index < plan_.pivot; ++index) {
      pad(index, slices, buffer);
      std::byte* next = index + 1 == plan_.pivot ? place : spare_[(index + 1) % 2];
      const Region region = region_before(index + 1, slices);
      apply(index, region, buffer, 0, in_buffer(next, region));
      buffer = next;
    }
    pad(plan_.pivot, slices, place);
  }

  void leave(const Range& slices, Index slot) {
    const Call& call = sweep_.call;
    const Index last = std::ssize(call.filters) - 1;
    const Region block = {slices, block_[kRows], block_[kColumns]};
    Destination image{output_, plan_.axes[kSlices].output_stride, plan_.axes[kRows].output_stride,
                      block[kColumns].count * plan_.channels};
    for (const Role role : {kSlices, kRows, kColumns}) {
      image.memory +=
          block[role].first * plan_.axes[role].output_stride * bytes_of(call.output.type);
    }
    const Index step = plan_.channels > 1 ? 1 : plan_.axes[kColumns].output_stride;
    const bool direct = call.output.type == plan_.precision.type && step == 1 &&
                        call.combine == Combine::kAssign && image.width >= plan_.kernels->lanes &&
                        sweep_.stages[last].stores_once();

    std::byte* buffer = ring_;
    for (Index index = plan_.pivot; index <= last; ++index, slot = 0) {
      if (index > plan_.pivot) pad(index, slices, buffer);
      if (index == last && direct) return apply(index, block, buffer, slot, image);
      std::byte* next = spare_[(index - plan_.pivot) % 2];
      const Region region = region_before(index + 1, slices);
      apply(index, region, buffer, slot, in_buffer(next, region));
      buffer = next;
    }
    plan_.kernels->store[static_cast<int>(call.output.type)](
        with_closer_axis_second({buffer,
                                 image.memory,
                                 {image.width, block[kRows].count, slices.count},
                                 {1, plan_.row_stride, plan_.slice_stride},
                                 {step, image.row_stride, image.slice_stride}}),
        call.combine);
  }

  const Sweep& sweep_;
  const Plan& plan_;
  Index bytes_;  // Of one sum.
  const std::byte* input_;
  std::byte* output_;
  Region block_;
  Scratch scratch_;
  std::byte* ring_;
  std::array<std::byte*, 2> spare_{};
  std::byte* box_scratch_;
  Index next_slice_ = 0;  // The first that has yet to enter the ring.
  Index unchecked_ = 0;
};

}  // namespace

void run(const Call& call, const Plan& plan, const KernelTable& table, Team::InterruptCheck check) {
  Team team(plan.threads, check);
  Sweep sweep{call, plan, table, team};
  sweep.stages.reserve(call.filters.size());
  for (Index index = 0; index < std::ssize(call.filters); ++index) {
    sweep.stages.emplace_back(call.filters[index], plan, plan.precision.roundings[index]);
  }
  sweep.slice_offsets.resize(2 * plan.ring);
  for (Index slot = 0; slot < plan.ring; ++slot) {
    sweep.slice_offsets[slot] = sweep.slice_offsets[slot + plan.ring] = slot * plan.slice_stride;
  }
  sweep.row_offsets.resize(plan.axes[kRows].block + plan.axes[kRows].reach);
  for (Index row = 0; row < std::ssize(sweep.row_offsets); ++row) {
    sweep.row_offsets[row] = row * plan.row_stride;
  }
  team.for_each(plan.tasks, [&](Index number) { Task(sweep, number).run(); });
}

}  // namespace fastconv::sweep
