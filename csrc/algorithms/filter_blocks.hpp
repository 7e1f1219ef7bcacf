// The packed filter: a slot for each component, phase, block of groups, chunk and block of output
// channels.
#pragma once

#include <cstddef>
#include <vector>

#include "algorithms/method.hpp"
#include "runtime/team.hpp"

namespace fastconv {

// The phases that a schedule works through. A method that scatters has just one.
Index scheduled_phase_count(const Correlation& correlation, const Schedule& schedule);
Correlation scheduled_phase(const Correlation& correlation, const Schedule& schedule, Index index);

class FilterSlots {
 public:
  FilterSlots(const Context& context, const Correlation& correlation);

  Index slot_bytes() const { return slot_bytes_; }
  Index count() const { return components_ * phases_ * group_blocks_ * chunks_ * output_blocks_; }
  Index bytes() const { return count() * slot_bytes_; }

  // Where the slots for the given chunk of a task's box begin.
  Index offset_bytes(Index component, Index phase, const Box& box, Index chunk) const;

  void pack_all(Team& team, std::byte* packed) const;

  // Equal for two problems if one can use what the other packed from the same filter.
  std::vector<Index> key() const;

 private:
  const Context& context_;
  const Correlation& correlation_;
  Index components_;
  Index phases_;
  Index group_blocks_;
  Index chunks_;
  Index output_blocks_;
  Index slot_bytes_;
};

// Hands out the blocks of one step's filter. They come from the filter that was packed ahead, or
// else are packed on demand.
class FilterBlocks {
 public:
  // A chunk of a task's filter.
  struct Source {
    Tensor unpacked;
    const std::byte* packed;  // Null unless the filter was packed ahead.
  };

  // `next` is the task's next chunk. If there is none, its tensor is empty.
  FilterBlocks(const Context& context, const Correlation& part, const std::byte* packed,
               const Source& next, Index slot_bytes, Scratch& scratch);

  struct Block {
    Range outputs;
    Extents size;
    const std::byte* data;  // Valid until the next block is asked for.
  };

  Index count() const;
  Block operator[](Index index) const;
  // The same block in filter_layout(). If the schedule and the method allow, it is the caller's
  // unpacked filter instead.
  Tensor tensor(Index index) const;
  Range outputs(Index index) const;
  // The memory that the block after this one is read or packed from, which may be empty.
  Tensor after(Index index) const;
  // Whether the blocks come from far away and follow each other in memory.
  bool packed_ahead() const { return packed_ != nullptr; }

 private:
  const Context& context_;
  const Correlation& part_;
  const std::byte* packed_;
  const Source& next_;
  Index slot_bytes_;
  std::byte* buffer_;
};

}  // namespace fastconv
