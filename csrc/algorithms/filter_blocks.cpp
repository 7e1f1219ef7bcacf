#include "algorithms/filter_blocks.hpp"

#include <cstddef>
#include <limits>
#include <new>

namespace fastconv {

Index scheduled_phase_count(const Correlation& correlation, const Schedule& schedule) {
  return schedule.method->traits.scatters ? 1 : phase_count(correlation);
}

Correlation scheduled_phase(const Correlation& correlation, const Schedule& schedule, Index index) {
  return schedule.method->traits.scatters ? correlation : phase(correlation, index);
}

FilterSlots::FilterSlots(const Context& context, const Correlation& correlation)
    : context_(context), correlation_(correlation) {
  const Schedule& schedule = context.schedule;
  Correlation largest = scheduled_phase(correlation, schedule, 0);
  const Extents size = largest.filter.size;
  components_ = correlation.filter.components();
  phases_ = scheduled_phase_count(correlation, schedule);
  group_blocks_ = ceil_divide(size[kGroup], schedule.block[kGroup]);
  output_blocks_ = ceil_divide(size[kFilterOutput], schedule.filter_block);
  const BlockGrid chunks = chunks_of(largest, schedule);
  chunks_ = chunks.count();
  largest = largest.reduction_part(chunks.box(0));
  largest.narrow_output(kGroup, block_range(size[kGroup], schedule.block[kGroup], 0));
  largest.narrow_output(kChannel, block_range(size[kFilterOutput], schedule.filter_block, 0));
  // One spare cache line lets a vector load run past the end. It also keeps slots from lying a
  // power of two apart, where they would share cache sets.
  slot_bytes_ =
      round_up(schedule.method->packed_bytes(context, largest), kCacheLineBytes) + kCacheLineBytes;
  if (count() > std::numeric_limits<Index>::max() / 2 / slot_bytes_) throw std::bad_alloc();
}

Index FilterSlots::offset_bytes(Index component, Index phase, const Box& box, Index chunk) const {
  const Schedule& schedule = context_.schedule;
  const Index group_block = box[kGroup].first / schedule.block[kGroup];
  const Index row = ((component * phases_ + phase) * group_blocks_ + group_block) * chunks_ + chunk;
  return (row * output_blocks_ + box[kChannel].first / schedule.filter_block) * slot_bytes_;
}

void FilterSlots::pack_all(Team& team, std::byte* packed) const {
  const Schedule& schedule = context_.schedule;
  team.for_each(count(), [&](Index slot) {
    Index digits = slot;
    const Index output_block = take_digit(digits, output_blocks_);
    const Index chunk = take_digit(digits, chunks_);
    const Index group_block = take_digit(digits, group_blocks_);
    const Index phase = take_digit(digits, phases_);
    Correlation part = scheduled_phase(correlation_, schedule, phase).components(0, digits, 0);
    const BlockGrid chunks = chunks_of(part, schedule);
    if (chunk >= chunks.count()) return;
    const Extents size = part.filter.size;
    part = part.reduction_part(chunks.box(chunk));
    part.narrow_output(kGroup, block_range(size[kGroup], schedule.block[kGroup], group_block));
    part.narrow_output(kChannel,
                       block_range(size[kFilterOutput], schedule.filter_block, output_block));
    schedule.method->pack(context_, part, packed + slot * slot_bytes_);
  });
}

std::vector<Index> FilterSlots::key() const {
  const Schedule& schedule = context_.schedule;
  std::vector<Index> key = {reinterpret_cast<Index>(schedule.method),
                            static_cast<Index>(context_.type),
                            context_.lanes(),
                            correlation_.transposed ? 1 : 0,
                            schedule.block[kGroup],
                            schedule.filter_block,
                            schedule.has_local_tiles ? 1 : 0,
                            components_,
                            slot_bytes_};
  for (const Axis axis : kPlanar) {
    key.insert(key.end(),
               {correlation_.filter.size[axis], schedule.chunk[axis], schedule.tile[axis],
                schedule.transform[axis], correlation_.sampling[axis].tap_period()});
  }
  return key;
}

FilterBlocks::FilterBlocks(const Context& context, const Correlation& part, const std::byte* packed,
                           const Source& next, Index slot_bytes, Scratch& scratch)
    : context_(context),
      part_(part),
      packed_(packed),
      next_(next),
      slot_bytes_(slot_bytes),
      buffer_(packed_ahead() || context.method().traits.packs_as_it_goes
                  ? nullptr
                  : scratch.bytes(slot_bytes)) {}

Index FilterBlocks::count() const {
  return ceil_divide(part_.filter.size[kFilterOutput], context_.schedule.filter_block);
}

Range FilterBlocks::outputs(Index index) const {
  return block_range(part_.filter.size[kFilterOutput], context_.schedule.filter_block, index);
}

Tensor FilterBlocks::after(Index index) const {
  const bool is_last = index + 1 == count();
  const Tensor& filter = is_last ? next_.unpacked : part_.filter;
  if (filter.empty()) return filter;
  if (!packed_ahead()) return filter.slice(kFilterOutput, outputs(is_last ? 0 : index + 1));
  const std::byte* slot = is_last ? next_.packed : packed_ + (index + 1) * slot_bytes_;
  return lay_out(context_.type, {1, 1, 1, 1, 1, slot_bytes_ / context_.bytes(1)}, kPlanar)
      .at(const_cast<std::byte*>(slot));
}

Tensor FilterBlocks::tensor(Index index) const {
  const Method& method = context_.method();
  if (!packed_ahead() && context_.schedule.filter_source == FilterSource::kInPlace) {
    const Tensor unpacked = part_.filter.slice(kFilterOutput, outputs(index));
    if (method.unpacked_slowdown(context_, unpacked)) return unpacked;
  }
  const Block block = (*this)[index];
  // Methods only read it.
  return method.filter_layout(context_, block.size).at(const_cast<std::byte*>(block.data));
}

FilterBlocks::Block FilterBlocks::operator[](Index index) const {
  Extents size = part_.filter.size;
  const Range outputs = this->outputs(index);
  size[kFilterOutput] = outputs.count;
  if (packed_ahead()) return {outputs, size, packed_ + index * slot_bytes_};
  Correlation block = part_;
  block.narrow_output(kChannel, outputs);
  context_.method().pack(context_, block, buffer_);
  return {outputs, size, buffer_};
}

}  // namespace fastconv
