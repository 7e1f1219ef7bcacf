#include "algorithms/guard/gradient_guard.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <memory>
#include <utility>

#include "algorithms/guard/floats.hpp"
#include "algorithms/methods/gemm_gradient.hpp"

namespace fastconv {
namespace {

// A lone tile pays for a whole pass over the sums. So beyond this share of doubtful tiles, the
// whole box is summed plainly. It is an estimate.
constexpr double kMostDoubtfulShare = 0.25;

// Calls visit(position) for each entry of a filter.
template <typename Visit>
void for_each_entry(const Tensor& sums, const Visit& visit) {
  for (Index group = 0; group < sums.size[kGroup]; ++group) {
    for (Index channel = 0; channel < sums.size[kChannel]; ++channel) {
      // A filter has its output channels where an image has its batch.
      for_each_pixel(sums, [&](Extents position) {
        position[kGroup] = group;
        position[kChannel] = channel;
        visit(position);
      });
    }
  }
}

template <typename T>
T& entry_at(const Tensor& sums, const Extents& position) {
  Index offset = 0;
  for (const Axis axis : kPlanar) offset += position[axis] * sums.stride[axis];
  return elements_of<T>(sums)[offset];
}

// Calls visit(box) for each run of tiles along a row in which every tile has a doubtful pixel.
template <typename Visit>
void for_each_doubtful_run(const Tensor& images, const Extents& tile, const Verdicts& verdicts,
                           const Visit& visit) {
  Box run = BlockGrid(images.size, images.size).box(0);
  run[kWidth].count = 0;
  for_each_pixel({}, images.size, tile, [&](const Pixel& first) {
    const Extents end = end_of_tile(images, first, tile);
    bool sound = true;
    for_each_pixel(first, end, kOnes,
                   [&](const Pixel& pixel) { sound &= verdicts.at(pixel) == Verdict::kSound; });
    if (!sound) {
      const Index start = first[kWidth] - run[kWidth].count;
      for (const Axis axis : kPixelAxes) run[axis] = {first[axis], end[axis] - first[axis]};
      run[kWidth] = {start, end[kWidth] - start};
    }
    if (run[kWidth].count > 0 && (sound || end[kWidth] == images.size[kWidth])) {
      visit(run);
      run[kWidth].count = 0;
    }
  });
}

}  // namespace

GradientGuard::GradientGuard(const Context& context, const Correlation& whole,
                             const BlockGrid& boxes)
    : context_(context), method_(*context.method().gradient()), whole_(whole), boxes_(boxes) {
  if (context.method().traits.is_plain_sum) return;
  const Index count = boxes.count() * whole.filter.size[kGroup];
  std::byte* const flags = known_sound_.emplace(count * Index{sizeof(std::atomic<bool>)}).data();
  std::uninitialized_value_construct_n(reinterpret_cast<std::atomic<bool>*>(flags), count);
}

const GradientMethod& GradientGuard::plain_method() { return gemm_gradient(); }

std::atomic<bool>& GradientGuard::known_sound(const Place& place, Index group) const {
  const Index number = place.box * whole_.filter.size[kGroup] + place.first_group + group;
  return reinterpret_cast<std::atomic<bool>*>(known_sound_->data())[number];
}

Correlation GradientGuard::with_all_channels(const Place& place, Index group) const {
  Correlation part = whole_;
  const Box box = boxes_.box(place.box);
  for (const Axis axis : kPixelAxes) part.narrow_output(axis, box[axis]);
  part.narrow_output(kGroup, {place.first_group + group, 1});
  return part;
}

bool GradientGuard::add_gradient(const Correlation& part, const Place& place, bool first) const {
  if (!known_sound_) return method_.add_gradient(context_, part, first);
  bool finite = true;
  for (Index group = 0; group < part.filter.size[kGroup]; ++group) {
    Correlation share = part;
    share.narrow_output(kGroup, {group, 1});
    const Correlation judged = with_all_channels(place, group);
    Scratch scratch;
    Verdicts verdicts(judged, scratch);
    // A flag only spares work, and guards no other memory.
    if (!known_sound(place, group).load(std::memory_order_relaxed)) {
      verdicts.judge_tiles(context_, kLargestPeakRatio);
      known_sound(place, group).store(verdicts.all_sound(), std::memory_order_relaxed);
    }
    finite &= verdicts.all_sound() ? method_.add_gradient(context_, share, first)
                                   : add_group(share, verdicts, first);
  }
  return finite;
}

bool GradientGuard::add_group(const Correlation& part, const Verdicts& verdicts, bool first) const {
  const auto for_each_run = [&](const auto& visit) {
    for_each_doubtful_run(part.output, context_.schedule.tile, verdicts, visit);
  };
  Index doubtful = 0;
  for_each_run([&](const Box& run) { doubtful += part.output_part(run).pixels(); });
  if (static_cast<double>(doubtful) > kMostDoubtfulShare * static_cast<double>(part.pixels())) {
    return plain_method().add_gradient(context_, part, first);
  }

  Scratch scratch;
  Correlation rest = part;
  rest.output = whole_vector_image(context_, part.output.size).in(scratch);
  copy(context_.table, rest.output, part.output);
  for_each_run([&](const Box& run) {
    const Tensor hidden = part_of(rest.output, run);
    copy(context_.table, hidden, zeros(hidden.type, hidden.size));
  });
  const bool finite = method_.add_gradient(context_, rest, first);

  // The runs are first added to one another, which keeps the chain of the whole sum short.
  const Layout layout = plain_method().sums_layout(context_, part.filter.size);
  Correlation runs = part;
  runs.filter = layout.in(scratch);
  bool untouched = true;
  for_each_run([&](const Box& run) {
    plain_method().add_gradient(context_, runs.output_part(run), std::exchange(untouched, false));
  });
  context_.add(part.filter.address(), runs.filter.memory, layout.elements);
  return finite;
}

std::optional<Box> GradientGuard::spoiled_block(const Tensor& sums) const {
  Extents first = sums.size;
  Extents end{};
  with_floats(context_.type, [&]<typename T>() {
    for_each_entry(sums, [&](const Extents& position) {
      if (std::isfinite(entry_at<T>(sums, position))) return;
      for (const Axis axis : kPlanar) {
        first[axis] = std::min(first[axis], position[axis]);
        end[axis] = std::max(end[axis], position[axis] + 1);
      }
    });
  });
  if (end == Extents{}) return std::nullopt;
  Box block;
  for (const Axis axis : kPlanar) block[axis] = {first[axis], end[axis] - first[axis]};
  return block;
}

void GradientGuard::replace_spoiled(const Tensor& sums, const Tensor& plain_sums) const {
  with_floats(context_.type, [&]<typename T>() {
    for_each_entry(sums, [&](const Extents& position) {
      T& entry = entry_at<T>(sums, position);
      if (!std::isfinite(entry)) entry = entry_at<T>(plain_sums, position);
    });
  });
}

}  // namespace fastconv
