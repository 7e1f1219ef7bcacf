#include "algorithms/method.hpp"

#include <cstddef>
#include <cstring>

namespace fastconv {

Index Method::packed_bytes(const Context& context, const Correlation& part) const {
  return filter_layout(context, part.filter.size).bytes();
}

void Method::pack(const Context& context, const Correlation& part, std::byte* packed) const {
  copy(context.table, filter_layout(context, part.filter.size).at(packed), part.filter);
}

Work Method::packing_work(const Context& context, const Correlation& part) const {
  Work work;
  work.add_copy(context, filter_layout(context, part.filter.size).tensor, part.filter);
  return work;
}

Index Method::outputs_in_cache(const Scenario& scenario, const Schedule& schedule) {
  const Index per_output =
      scenario.context(schedule).bytes(product(schedule.chunk, kReductionAxes));
  return scenario.machine.caches.level2 / 4 / per_output;
}

Index Method::filter_block(const Scenario& scenario, const Schedule& schedule) const {
  // A block one tile wide is read front to back, which is the fastest way out of memory.
  return scenario.is_bound_by_filter() ? 1 : outputs_in_cache(scenario, schedule);
}

Epilogue Step::epilogue_in_lanes(const Context& context, Index group, Index channel,
                                 const Lanes& lanes) const {
  Epilogue result = epilogue_at(group, channel);
  if (result.bias == nullptr) return result;
  const Index stride = lanes.axis == kGroup ? bias_group_stride : 1;
  if (stride == 1 && lanes.count % context.lanes() == 0) return result;
  std::memset(lanes.buffer + context.bytes(lanes.count), 0, context.bytes(context.lanes()));
  context.table.load[static_cast<int>(context.type)](
      {result.bias, lanes.buffer, {lanes.count, 1, 1}, {stride}, {1}});
  result.bias = lanes.buffer;
  return result;
}

Extents granule_of(const Scenario& scenario, const Schedule& schedule) {
  const Context context = scenario.context(schedule);
  return scenario.is_filter_gradient ? schedule.method->gradient()->granule(context)
                                     : schedule.method->granule(context);
}

Extents channel_tile_granule(const Context& context) {
  Extents granule = context.schedule.tile;
  granule[kChannel] = context.kernels().tile_columns;
  return granule;
}

Layout whole_vector_image(const Context& context, const Extents& size) {
  return lay_out(context.type, size, kInterleaved, {.multiple = context.lanes(), .skewed_axes = 2});
}

Layout whole_vector_filter(const Context& context, const Extents& size) {
  return lay_out(context.type, size, {kGroup, kChannel, kDepth, kHeight, kWidth, kFilterOutput},
                 {.multiple = context.lanes(), .skewed_axes = 1});
}

}  // namespace fastconv
