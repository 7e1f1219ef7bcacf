#include "selection/footprint.hpp"

#include <algorithm>

namespace fastconv::selection {

Index Footprint::count() const {
  if (mask == nullptr) return volume();
  Index samples = 0;
  for_each_chord([&](const Chord& chord) { samples += chord.length; });
  return samples;
}

Index Footprint::chords() const {
  if (mask == nullptr) return size[kSlices] * size[kRows];
  Index found = 0;
  for_each_chord([&](const Chord&) { ++found; });
  return found;
}

bool Footprint::contains(const Triple& place) const {
  Index offset = 0;
  for (const Role role : kRoles) {
    if (place[role] < 0 || place[role] >= size[role]) return false;
    offset += place[role] * stride[role];
  }
  return mask == nullptr || mask[offset] != 0;
}

Footprint Footprint::part(const Region& region) const {
  Footprint taken = *this;
  for (const Role role : kRoles) {
    taken.size[role] = region[role].count;
    if (mask != nullptr) taken.mask += region[role].first * stride[role];
  }
  return taken;
}

Region Footprint::bounds() const {
  Triple first = size;
  Triple end = {};
  for_each_chord([&](const Chord& chord) {
    for (const Role role : kRoles) {
      first[role] = std::min(first[role], chord.start[role]);
      end[role] = std::max(end[role], chord.start[role] + (role == kColumns ? chord.length : 1));
    }
  });
  Region region;
  for (const Role role : kRoles) region[role] = {first[role], end[role] - first[role]};
  return region;
}

}  // namespace fastconv::selection
