#include "algorithms/drivers/filter_gradient.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>
#include <utility>

#include "algorithms/guard/gradient_guard.hpp"
#include "core/complex.hpp"

namespace fastconv {
namespace {

// Rounding errors grow with the length of a chain of additions, so a series ends here.
constexpr Index kBoxesPerSeries = 64;
// The splits are added in strips that stay in L1.
constexpr Index kStripElements = 2048;

Correlation block_part(const Correlation& correlation, const Box& block) {
  Correlation part = correlation.reduction_part(block);
  part.narrow_output(kGroup, block[kGroup]);
  part.narrow_output(kChannel, block[kFilterOutput]);
  return part;
}

Correlation box_part(Correlation part, const Box& box) {
  for (const Axis axis : kPixelAxes) part.narrow_output(axis, box[axis]);
  return part;
}

class GradientDriver {
 public:
  GradientDriver(Team& team, const Context& context, const Correlation& correlation)
      : team_(team),
        context_(context),
        method_(*context.method().gradient()),
        correlation_(correlation),
        blocks_(gradient_blocks(correlation, context.schedule)),
        boxes_(gradient_boxes(correlation, context.schedule)),
        splits_(context.schedule.splits),
        guard_(context, correlation, boxes_) {}

  void run() {
    if (splits_ == 1) {
      team_.for_each(blocks_.count(), [&](Index block) {
        const Correlation part = part_of(block);
        Scratch scratch;
        const Tensor sums = layout_of(part).in(scratch);
        sum_split(block, 0, sums.memory);
        copy(context_.table, part.filter, sums);
      });
    } else {
      run_splits();
    }
  }

 private:
  Correlation part_of(Index block) const { return block_part(correlation_, blocks_.box(block)); }
  Layout layout_of(const Correlation& part) const {
    return method_.sums_layout(context_, part.filter.size);
  }

  void run_splits() {
    const Index blocks = blocks_.count();
    const Index slot = round_up(layout_of(part_of(0)).elements, kCacheLineBytes);
    const Index elements = blocks * slot;
    const SharedBuffer buffer(context_.bytes(splits_ * elements));
    const auto at = [&](Index offset) { return buffer.data() + context_.bytes(offset); };

    team_.for_each(splits_ * blocks,
                   [&](Index task) { sum_split(task % blocks, task / blocks, at(task * slot)); });
    team_.for_each(ceil_divide(elements, kStripElements), [&](Index index) {
      const Range strip = block_range(elements, kStripElements, index);
      for (Index split = 1; split < splits_; ++split) {
        context_.add(at(strip.first), at(split * elements + strip.first), strip.count);
      }
    });
    team_.for_each(blocks, [&](Index block) {
      const Correlation part = part_of(block);
      copy(context_.table, part.filter, layout_of(part).at(at(block * slot)));
    });
  }

  void sum_split(Index block, Index split, std::byte* total) {
    const Index share = boxes_.count() / splits_;
    const Index longer = boxes_.count() % splits_;
    const Range boxes{split * share + std::min(split, longer), share + (split < longer ? 1 : 0)};
    Correlation part = part_of(block);
    part.filter = layout_of(part).at(total);
    const Index first_group = blocks_.box(block)[kGroup].first;
    bool finite = true;
    sum_boxes(part, boxes, [&](const Correlation& pixels, Index box, bool first) {
      finite &= guard_.add_gradient(pixels, {box, first_group}, first);
    });
    const std::optional<Box> spoiled = finite ? std::nullopt : guard_.spoiled_block(part.filter);
    if (!spoiled) return;
    part = block_part(part, *spoiled);
    const Tensor sums = part.filter;
    Scratch scratch;
    part.filter = layout_of(part).in(scratch);
    sum_boxes(part, boxes, [&](const Correlation& pixels, Index, bool first) {
      GradientGuard::plain_method().add_gradient(context_, pixels, first);
    });
    guard_.replace_spoiled(sums, part.filter);
  }

  // Computes the part's filter, which must be in layout_of(part). It calls add(pixels, box,
  // is_first) for each box of pixels.
  template <typename Add>
  void sum_boxes(Correlation part, const Range& boxes, const Add& add) {
    const Layout layout = layout_of(part);
    std::byte* const total = part.filter.memory;
    const Index end = boxes.first + boxes.count;
    Scratch scratch;
    std::byte* later_sums = boxes.count > kBoxesPerSeries ? scratch.bytes(layout.bytes()) : nullptr;

    for (Index start = boxes.first; start < end; start += kBoxesPerSeries) {
      part.filter = layout.at(start == boxes.first ? total : later_sums);
      bool untouched = true;
      for (Index box = start; box < std::min(end, start + kBoxesPerSeries); ++box) {
        const Correlation pixels = box_part(part, boxes_.box(box));
        if (pixels.output.empty()) continue;
        if (box > boxes.first) team_.checkpoint();
        add(pixels, box, std::exchange(untouched, false));
      }
      if (untouched) std::memset(part.filter.memory, 0, layout.bytes());
      if (start != boxes.first) context_.add(total, later_sums, layout.elements);
    }
  }

  Team& team_;
  const Context& context_;
  const GradientMethod& method_;
  const Correlation& correlation_;
  const BlockGrid blocks_;
  const BlockGrid boxes_;
  const Index splits_;
  const GradientGuard guard_;
};

// Each component of the filter is one real gradient, or the sum or difference of two.
void complex_gradient(Team& team, const Context& context, const Correlation& correlation) {
  const Tensor& filter = correlation.filter;
  const Layout layout = lay_out(context.type, filter.size, memory_order(filter));
  const SharedBuffer buffer(2 * layout.bytes());
  std::byte* const total = buffer.data();
  std::byte* const second_term = total + layout.bytes();
  for (const Index component : {0, 1}) {
    const auto add = [&](RealTerm term, bool is_first) {
      team.checkpoint();
      Correlation real = correlation.components(term.first, 0, term.second);
      real.filter = layout.at(is_first ? total : second_term);
      GradientDriver(team, context, real).run();
      if (is_first) return;
      term.is_subtracted() ? context.subtract(total, second_term, layout.elements)
                           : context.add(total, second_term, layout.elements);
    };
    for_each_real_term(correlation.input, correlation.output, component, add);
    copy(context.table, filter.component(component), layout.at(total));
  }
}

}  // namespace

BlockGrid gradient_blocks(const Correlation& correlation, const Schedule& schedule) {
  Extents block = schedule.chunk;
  block[kFilterOutput] = schedule.block[kChannel];
  block[kGroup] = schedule.block[kGroup];
  return {correlation.filter.size, block};
}

BlockGrid gradient_boxes(const Correlation& correlation, const Schedule& schedule) {
  return {only(correlation.output.size, kPixelAxes), schedule.block, schedule.lattice};
}

void filter_gradient(Team& team, const Context& context, const Correlation& correlation) {
  if (correlation.filter.is_complex) return complex_gradient(team, context, correlation);
  GradientDriver(team, context, correlation).run();
}

GradientWork filter_gradient_work(const Context& context, const Correlation& correlation) {
  const Schedule& schedule = context.schedule;
  const GradientMethod& method = *context.method().gradient();
  Correlation part = block_part(correlation, gradient_blocks(correlation, schedule).box(0));
  const Layout sums = method.sums_layout(context, part.filter.size);

  GradientWork work;
  work.per_block.add_copy(context, part.filter, sums.tensor);
  work.per_task.add_scratch(2 * static_cast<double>(sums.bytes()));
  if (schedule.splits > 1) {
    // Partial sums are written to cold memory, and then read by another core.
    constexpr double kMovesPerVector = 6;
    work.per_task.moves = kMovesPerVector * static_cast<double>(sums.elements / context.lanes());
  }
  part.filter = sums.tensor;
  part = box_part(part, gradient_boxes(correlation, schedule).box(0));
  work.per_box = method.gradient_work(context, part);
  work.per_box.add_traffic(part.output);
  return work;
}

}  // namespace fastconv
