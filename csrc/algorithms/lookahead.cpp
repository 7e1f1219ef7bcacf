#include "algorithms/lookahead.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace fastconv {

void Lookahead::add(const Tensor& tensor) {
  if (tensor.empty()) return;
  const auto bytes = [&](Index elements) {
    return static_cast<std::uintptr_t>(elements) * element_bytes(tensor.type);
  };
  // The tensor may lie beyond its array, so this is no pointer arithmetic.
  std::uintptr_t address = reinterpret_cast<std::uintptr_t>(tensor.memory) + bytes(tensor.origin);
  struct Walk {
    Index size;
    std::uintptr_t step;
  };
  std::array<Walk, kAxes> walks{};
  int count = 0;
  for (const Axis axis : kPlanar) {
    if (tensor.size[axis] == 1) continue;
    const Walk walk{tensor.size[axis], bytes(std::abs(tensor.stride[axis]))};
    if (tensor.stride[axis] < 0) address -= (walk.size - 1) * walk.step;
    int place = count++;
    for (; place > 0 && walks[place - 1].step > walk.step; --place) walks[place] = walks[place - 1];
    walks[place] = walk;
  }
  // The innermost axes make one run, which goes on across gaps of less than a cache line.
  std::uintptr_t run = bytes(1);
  int outer = 0;
  for (; outer < count && walks[outer].step < run + kCacheLineBytes; ++outer) {
    run += (walks[outer].size - 1) * walks[outer].step;
  }
  if (run < kFetchBytes / 2) return;

  // Each further axis repeats the list so far.
  std::uintptr_t* const list = fetches_ + count_;
  const Index room = kMostFetches - count_;
  Index length = std::min(ceil_divide(static_cast<Index>(run), kFetchBytes), room);
  for (Index index = 0; index < length; ++index) list[index] = address + index * kFetchBytes;
  for (; outer < count; ++outer) {
    const Index longer = std::min(length * std::min(walks[outer].size, room), room);
    const std::uintptr_t step = walks[outer].step;
    if (length == 1) {
      for (Index index = 1; index < longer; ++index) list[index] = address + index * step;
    } else {
      for (Index index = length; index < longer; ++index) list[index] = list[index - length] + step;
    }
    length = longer;
  }
  count_ += length;
}

}  // namespace fastconv
