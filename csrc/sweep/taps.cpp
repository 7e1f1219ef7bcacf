#include "sweep/taps.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace fastconv::sweep {
namespace {

std::pair<Index, Index> by_line(const Place& place) { return {place.line, place.offset}; }

}  // namespace

std::vector<Tap> ordered_taps(const Filter& filter, const Plan& plan, Role line_axis) {
  std::array<Place, kWindowAxes> steps{};
  for (Index span = 0; span < std::ssize(filter.spans); ++span) {
    const Role role = plan.role_of(filter.spans[span]);
    steps[span] =
        role == line_axis ? Place{1, 0} : Place{0, role == kRows ? plan.row_stride : plan.channels};
  }
  const Index count = filter.terms();
  std::vector<Tap> taps;
  taps.reserve(count);
  const auto add = [&](Index number) {
    Tap& tap = taps.emplace_back(Tap{{}, filter.is_box() ? 1 : filter.weights[number]});
    for (Index span = std::ssize(filter.spans) - 1; span >= 0; --span) {
      const Index position = span == 0 ? number : take_digit(number, filter.spans[span].length);
      tap.place.line += position * steps[span].line;
      tap.place.offset += position * steps[span].offset;
    }
  };
  if (filter.kind == Kind::kSymmetric || filter.kind == Kind::kAntisymmetric) {
    add(count / 2);
    for (Index number = 0; number < count / 2; ++number) {
      add(number);
      add(count - 1 - number);
    }
  } else if (filter.kind == Kind::kDense) {
    for (Index number = 0; number < count; ++number) {
      if (filter.weights[number] != 0) add(number);
    }
  } else {
    add(count - 1);
    for (Index number = 0; number < count - 1; ++number) add(number);
  }
  return taps;
}

SharedTaps shared_by_two_lines(std::span<const Tap> taps) {
  const Index count = std::ssize(taps);
  // The numbers of the taps, sorted by their places.
  std::vector<Index> numbers(count);
  for (Index number = 0; number < count; ++number) numbers[number] = number;
  const auto place_of = [&](Index number) { return by_line(taps[number].place); };
  std::ranges::sort(numbers, {}, place_of);

  SharedTaps shared;
  shared.taps.reserve(2 * count);
  const auto add = [&](const SharedTap& tap, Readers readers) {
    shared.taps.push_back(tap);
    if (shared.groups.empty() || shared.groups.back().readers != readers) {
      shared.groups.push_back({0, readers});
    }
    ++shared.groups.back().count;
  };
  Index done = 0;  // The taps that the first line has had.
  const auto advance_first_line_to = [&](Index end) {
    for (; done < end; ++done) add({taps[done].place, {taps[done].weight, 0}}, Readers::kFirst);
  };
  for (const Tap& tap : taps) {
    const Place place{tap.place.line + 1, tap.place.offset};
    const auto found = std::ranges::lower_bound(numbers, by_line(place), {}, place_of);
    if (found != numbers.end() && place_of(*found) == by_line(place) && *found >= done) {
      advance_first_line_to(*found);
      add({place, {taps[done++].weight, tap.weight}}, Readers::kBoth);
    } else {
      add({place, {0, tap.weight}}, Readers::kSecond);
    }
  }
  advance_first_line_to(count);
  return shared;
}

LineRuns in_runs(std::vector<Tap> taps, const Place& step, Index longest) {
  std::erase_if(taps, [](const Tap& tap) { return tap.weight == 0; });
  std::ranges::sort(taps, {}, [&](const Tap& tap) {
    return step.line == 0 ? by_line(tap.place) : std::pair(tap.place.offset, tap.place.line);
  });
  const auto continues = [&](const LineRun& run, const Place& place) {
    return run.length < longest && place.line == run.first.line + run.length * step.line &&
           place.offset == run.first.offset + run.length * step.offset;
  };
  LineRuns result;
  result.runs.reserve(taps.size());
  result.weights.reserve(taps.size());
  for (const Tap& tap : taps) {
    if (result.runs.empty() || !continues(result.runs.back(), tap.place)) {
      result.runs.push_back({tap.place, 0});
    }
    ++result.runs.back().length;
    result.weights.push_back(static_cast<float>(tap.weight));
  }
  return result;
}

}  // namespace fastconv::sweep
