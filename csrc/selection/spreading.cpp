#include "selection/spreading.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace fastconv::selection {
namespace {

// The first column in [first, end) that does not hold the value, or else the end.
Index skip(std::uint8_t value, const std::uint8_t* row, Index first, Index end) {
  const std::uint64_t eight = value * std::uint64_t{0x0101010101010101};
  while (first + 8 <= end && std::memcmp(row + first, &eight, 8) == 0) first += 8;
  while (first < end && row[first] == value) ++first;
  return first;
}

// The front is a list of chords, so that a row of pixels moves as one.
class Spreader {
 public:
  Spreader(const Spreading& spreading, Team::InterruptCheck check)
      : own_(spreading), team_(1, check) {
    // A pixel reaches those whose windows hold it, which is its own window mirrored.
    own_.footprint.for_each_chord([&](Chord chord) {
      chord.start[kColumns] += chord.length - 1;
      for (const Role role : kRoles) chord.start[role] = own_.before[role] - chord.start[role];
      reaches_.push_back(chord);
    });
    // With no limit on the rounds their order does not matter, so a row is filled at once.
    const auto flows = [&](Index direction) {
      Triple neighbour = own_.before;
      neighbour[kColumns] -= direction;
      return own_.rounds == 0 && own_.footprint.contains(neighbour);
    };
    flows_left_ = flows(-1);
    flows_right_ = flows(1);
  }

  void run() {
    Footprint{own_.size}.for_each_chord([&](Chord row) {
      const std::uint8_t* front = own_.front + start_of(row.start);
      const Index width = row.length;
      for (Index& first = row.start[kColumns]; (first = skip(0, front, first, width)) < width;
           first += row.length) {
        row.length = skip(1, front, first + 1, width) - first;
        move_on(row);
      }
      count_work(width / 8);
    });
    std::vector<Chord> front;
    for (Index round = 1; round != own_.rounds && !next_.empty(); ++round) {
      front.swap(next_);
      next_.clear();
      for (const Chord& chord : front) move_on(chord);
    }
  }

 private:
  Index start_of(const Triple& place) const {
    return (place[kSlices] * own_.size[kRows] + place[kRows]) * own_.size[kColumns];
  }

  void count_work(Index steps) {
    constexpr Index kStepsPerCheckpoint = 1 << 16;
    if ((work_ += steps + 1) < kStepsPerCheckpoint) return;
    work_ = 0;
    team_.checkpoint();
  }

  void move_on(const Chord& changed) {
    const Index width = own_.size[kColumns];
    for (const Chord& reach : reaches_) {
      Triple place;
      for (const Role role : kRoles) place[role] = changed.start[role] + reach.start[role];
      if (place[kSlices] < 0 || place[kSlices] >= own_.size[kSlices] || place[kRows] < 0 ||
          place[kRows] >= own_.size[kRows]) {
        continue;
      }
      std::uint8_t* open = own_.open + start_of(place);
      Index& first = place[kColumns];
      const Index end = std::min(first + changed.length + reach.length - 1, width);
      for (first = std::max<Index>(first, 0); (first = skip(0, open, first, end)) < end;) {
        const Index last = skip(1, open, first + 1, flows_right_ ? width : end);
        while (flows_left_ && first > 0 && open[first - 1] != 0) --first;
        std::fill(open + first, open + last, 0);
        next_.push_back({place, last - first});
        first = last;
      }
    }
    count_work(std::ssize(reaches_) * (1 + changed.length / 8));
  }

  const Spreading& own_;
  Team team_;
  std::vector<Chord> reaches_;
  std::vector<Chord> next_;
  bool flows_left_ = false;
  bool flows_right_ = false;
  Index work_ = 0;
};

}  // namespace

void spread(const Spreading& spreading, Team::InterruptCheck check) {
  Spreader(spreading, check).run();
}

}  // namespace fastconv::selection
