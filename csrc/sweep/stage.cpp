#include "sweep/stage.hpp"

#include <algorithm>
#include <cstddef>

namespace fastconv::sweep {
namespace {

// A longer sum is computed in pieces of a few lines, with a check for Ctrl-C after each. A piece
// has about kPieceTerms terms, which take milliseconds.
constexpr Index kLongestWholeSum = 1024;
constexpr Index kPieceLines = 4;
constexpr Index kPieceTerms = 1 << 24;
constexpr Index kNarrowestPiece = 64;
// Up to this size, adding a box's inputs one by one measured quicker than summing them in blocks.
// The limit doubles for 64-byte vectors, whose unaligned loads all straddle two cache lines.
constexpr Index kLongestSlidingBox = 28;
// A dense kernel narrower than this measured quicker with its runs across the lines.
constexpr Index kNarrowestSlidingKernel = 11;

bool is_mirrored(Kind kind) { return kind == Kind::kSymmetric || kind == Kind::kAntisymmetric; }

OrderedSum ordered_sum(const std::vector<Tap>& taps, Kind kind) {
  const Index count = std::ssize(taps);
  return {taps.data(), count, is_mirrored(kind) ? 1 : count, kind == Kind::kAntisymmetric};
}

}  // namespace

Stage::Stage(const Call& call, const Plan& plan, Index index)
    : filter_(call.filters[index]),
      plan_(plan),
      rounding_(plan.precision.roundings[index]),
      output_(call.output.type),
      is_last_(index + 1 == std::ssize(call.filters)) {
  const bool rows_suit = touches(kRows) || plan.axes[kRows].block > plan.step;
  line_axis_ = rows_suit && !touches(kSlices) ? kRows : kSlices;
  form_ = choose_form();
  if (form_ == Form::kBox) return;
  ordered_ = ordered_taps(filter_, plan, line_axis_);
  if (form_ == Form::kShared) shared_ = shared_by_two_lines(ordered_);
  if (form_ == Form::kQuick) runs_ = in_runs(ordered_, {1, 0}, plan.kernels->longest_run);
  if (form_ == Form::kSliding) runs_ = in_runs(ordered_, {0, plan.channels}, filter_.terms());
}

bool Stage::touches(Role role) const {
  return std::ranges::any_of(filter_.spans,
                             [&](const Span& span) { return plan_.role_of(span) == role; });
}

Stage::Form Stage::choose_form() const {
  if (plan_.precision.type == Element::kFloat64) {
    if (filter_.is_box()) return Form::kBox;
    return is_mirrored(filter_.kind) ? Form::kPaired : Form::kShared;
  }
  const Index terms = filter_.terms();
  const bool can_slide = touches(kColumns) && terms >= kMostPartialSums &&
                         plan_.channels <= plan_.kernels->longest_step;
  if (filter_.is_box()) {
    const Index vector_bytes = plan_.lines().lanes * bytes_of(plan_.precision.type);
    const bool is_short = terms <= (vector_bytes == kCacheLineBytes ? 2 : 1) * kLongestSlidingBox;
    return can_slide && is_short ? Form::kSliding : Form::kBox;
  }
  const bool is_wide =
      filter_.spans.size() == 1 || plan_.axes[kColumns].reach + 1 >= kNarrowestSlidingKernel;
  return can_slide && is_wide ? Form::kSliding : Form::kQuick;
}

bool Stage::can_write_image() const {
  return is_floating(output_) && filter_.terms() <= kLongestWholeSum;
}

void Stage::sum(const Lines& lines, const Surroundings& surroundings) const {
  const SweepKernels& kernels = *plan_.kernels;
  Written written = Written::kFloat64;
  if (output_ == Element::kFloat32 && !is_last_) written = Written::kFloat64OfFloat32;
  if (output_ == Element::kFloat32 && surroundings.writes_image) written = Written::kFloat32;
  switch (form_) {
    case Form::kBox:
      return (touches(kColumns) ? plan_.lines().box_within_lines : plan_.lines().box_across_lines)(
          lines, {filter_.terms(), plan_.channels, surroundings.box_scratch, plan_.box_stride});
    case Form::kPaired:
      return kernels.paired_sum(lines, ordered_sum(ordered_, filter_.kind), written);
    case Form::kShared:
      return kernels.shared_sum(
          lines,
          {shared_.taps.data(), shared_.groups.data(), std::ssize(shared_.groups),
           filter_.kind == Kind::kDense ? 0.0 : -0.0, rounding_.exact_products},
          written);
    case Form::kQuick:
    case Form::kSliding:
      return (form_ == Form::kQuick ? kernels.quick_sum : kernels.sliding_sum)(
          lines, {runs_.runs.data(), std::ssize(runs_.runs), runs_.weights.data(), plan_.channels,
                  static_cast<float>(filter_.is_box() ? filter_.terms() : 1)});
  }
}

// Makes integer results of the sums, but leaves it to the store to truncate the last ones.
void Stage::round(const Lines& lines) const {
  if (rounding_.tolerance != 0) {
    plan_.lines().settle(
        lines, {ordered_sum(ordered_, filter_.kind), rounding_.tolerance, rounding_.keeps_flat});
  }
  void (*finish)(void*, Index) = nullptr;
  if (!is_last_ && rounding_.truncation) {
    finish = plan_.lines().truncate[static_cast<int>(*rounding_.truncation)];
  } else if (form_ == Form::kShared && filter_.kind == Kind::kDense &&
             output_ == Element::kUint64) {
    // SciPy's dense filter alone casts the magnitude of a negative sum, and negates that.
    finish = plan_.kernels->wrap_far_negatives;
  }
  const Index line_bytes = lines.output_stride * bytes_of(plan_.precision.type);
  for (Index line = 0; finish != nullptr && line < lines.count; ++line) {
    finish(static_cast<std::byte*>(lines.output) + line * line_bytes, lines.width);
  }
}

void Stage::run(const Lines& lines, const Surroundings& surroundings) const {
  if (form_ == Form::kBox || filter_.terms() <= kLongestWholeSum) {
    sum(lines, surroundings);
    return round(lines);
  }
  const Index bytes = bytes_of(plan_.precision.type);
  const Index width = round_up(kPieceTerms / kPieceLines / filter_.terms() + 1, kNarrowestPiece);
  for (Index line = 0; line < lines.count; line += kPieceLines) {
    for (Index column = 0; column < lines.width; column += width) {
      const Lines piece{
          std::min(kPieceLines, lines.count - line),
          std::min(width, lines.width - column),
          static_cast<const std::byte*>(lines.input) + column * bytes,
          lines.input_lines + line,
          static_cast<std::byte*>(lines.output) + (line * lines.output_stride + column) * bytes,
          lines.output_stride};
      sum(piece, surroundings);
      round(piece);
      surroundings.team.checkpoint();
    }
  }
}

}  // namespace fastconv::sweep
