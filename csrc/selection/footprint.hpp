// Which samples belong to a window: all of a box, or those that a mask marks.
#pragma once

#include <array>
#include <cstdint>

#include "sweep/block.hpp"

namespace fastconv::selection {

using sweep::kColumns;
using sweep::kRoles;
using sweep::kRows;
using sweep::kSlices;
using sweep::Region;
using sweep::Role;

// A number for each role.
using Triple = std::array<Index, sweep::kWindowAxes>;

// Neighbouring samples of one row.
struct Chord {
  Triple start;
  Index length;
};

struct Footprint {
  Triple size = {1, 1, 1};
  const std::uint8_t* mask = nullptr;  // Null for a whole box.
  Triple stride = {};

  Index volume() const { return size[kSlices] * size[kRows] * size[kColumns]; }
  Index count() const;
  Index chords() const;

  // The place may lie outside the box.
  bool contains(const Triple& place) const;
  Footprint part(const Region& region) const;
  // The smallest region that holds all samples. There must be one.
  Region bounds() const;

  template <typename Visit>
  void for_each_chord(const Visit& visit) const {
    for (Index slice = 0; slice < size[kSlices]; ++slice) {
      for (Index row = 0; row < size[kRows]; ++row) {
        if (mask == nullptr) {
          visit(Chord{{slice, row, 0}, size[kColumns]});
          continue;
        }
        const std::uint8_t* line = mask + slice * stride[kSlices] + row * stride[kRows];
        for (Index first = 0, end = 0; first < size[kColumns]; first = ++end) {
          while (end < size[kColumns] && line[end * stride[kColumns]] != 0) ++end;
          if (end > first) visit(Chord{{slice, row, first}, end - first});
        }
      }
    }
  }

  template <typename Visit>
  void for_each_place(const Visit& visit) const {
    for_each_chord([&](Chord chord) {
      for (; chord.length > 0; --chord.length, ++chord.start[kColumns]) visit(chord.start);
    });
  }
};

}  // namespace fastconv::selection
