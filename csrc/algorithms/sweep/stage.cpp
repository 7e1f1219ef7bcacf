#include "algorithms/sweep/stage.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace fastconv::sweep {
namespace {

// A long sum is computed in pieces of a tile's lines, with a check for Ctrl-C after each. A piece
// has about this many terms, which take milliseconds even when they are summed in order.
constexpr Index kPieceLines = 4;
constexpr Index kPieceTerms = 1 << 24;
constexpr Index kNarrowestPiece = 64;
// Up to this size, adding a box's inputs one by one measured quicker than summing them in blocks.
// The limit doubles for 64-byte vectors, whose unaligned loads all straddle two cache lines.
constexpr Index kLongestSlidingBox = 28;
// A dense kernel narrower than this measured quicker with its runs across the lines.
constexpr Index kNarrowestSlidingKernel = 11;

// Whether each tap of a pass has a mirror image whose weight is `sign` times its own.
bool is_mirrored(const Filter& filter, double sign) {
  const Index last = filter.spans[0].length - 1;
  return last % 2 == 0 &&
         std::equal(filter.taps.begin(), filter.taps.end(), filter.taps.rbegin(),
                    [&](const Tap& tap, const Tap& mirror) {
                      return tap.position[0] + mirror.position[0] == last &&
                             (&tap == &mirror || tap.weight == sign * mirror.weight);
                    });
}

}  // namespace

Stage::Stage(const Filter& filter, const Plan& plan, const Rounding& rounding)
    : filter_(filter), plan_(plan), rounding_(rounding) {
  const bool rows_suit = touches(kRows) || plan.axes[kRows].block > plan.step;
  line_axis_ = rows_suit && !touches(kSlices) ? kRows : kSlices;
  form_ = choose_form();
  if (form_ == Form::kBox) return;
  runs_.reserve(filter.taps.size());
  weights_.reserve(filter.taps.size());
  chains_.reserve(2);
  chains_.push_back({0, 0});
  form_ == Form::kDifferences ? arrange_differences() : arrange_in_runs();
  chains_.push_back({std::ssize(runs_), std::ssize(weights_)});
  if (plan.precision.type == Element::kFloat32) {
    float_weights_.assign(weights_.begin(), weights_.end());
  }
  if (rounding.tolerance != 0) arrange_in_order();
}

bool Stage::touches(Role role) const {
  return std::ranges::any_of(filter_.spans,
                             [&](const Span& span) { return plan_.role_of(span) == role; });
}

Stage::Form Stage::choose_form() const {
  const Index terms = filter_.terms();
  const bool can_slide = touches(kColumns) && terms >= kMostPartialSums &&
                         plan_.channels <= plan_.kernels->longest_step;
  if (filter_.is_box) {
    const Index vector_bytes = plan_.kernels->lanes * bytes_of(plan_.precision.type);
    const bool is_short = terms <= (vector_bytes == kCacheLineBytes ? 2 : 1) * kLongestSlidingBox;
    return can_slide && is_short ? Form::kSliding : Form::kBox;
  }
  if (filter_.spans.size() == 1) {
    const bool is_short = terms > 0 && terms <= 2 * kLongestChain;
    if (is_short && terms % 2 == 0 && is_mirrored(filter_, -1)) return Form::kDifferences;
    return can_slide ? Form::kSliding : Form::kRuns;
  }
  const bool is_wide = plan_.axes[kColumns].reach + 1 >= kNarrowestSlidingKernel;
  return can_slide && is_wide ? Form::kSliding : Form::kRuns;
}

LineRun Stage::place(const Tap& tap) const {
  LineRun run{0, 0, 1};
  for (Index span = 0; span < std::ssize(filter_.spans); ++span) {
    const Role role = plan_.role_of(filter_.spans[span]);
    if (role == line_axis_) {
      run.line = tap.position[span];
    } else {
      run.offset += tap.position[span] * (role == kRows ? plan_.row_stride : plan_.channels);
    }
  }
  return run;
}

void Stage::arrange_in_runs() {
  if (filter_.is_box) {
    runs_.push_back({0, 0, filter_.terms()});
    weights_.assign(filter_.terms(), 1);
    return;
  }
  const bool slides = form_ == Form::kSliding;
  std::vector<std::pair<LineRun, double>> taps;
  taps.reserve(filter_.taps.size());
  for (const Tap& tap : filter_.taps) taps.emplace_back(place(tap), tap.weight / filter_.divisor);
  // What the taps of a run have in common, and what counts along it.
  const auto key = [&](const LineRun& run) {
    return slides ? std::pair(run.line, run.offset) : std::pair(run.offset, run.line);
  };
  std::ranges::sort(taps, {}, [&](const auto& tap) { return key(tap.first); });
  const auto continues = [&](const LineRun& run, const LineRun& tap) {
    const auto [common, first] = key(run);
    return key(tap) == std::pair(common, first + run.length * (slides ? plan_.channels : 1)) &&
           (slides || run.length < plan_.kernels->longest_run);
  };
  // A sliding sum deals the taps of a run out to at least three chains.
  const Index taps_per_term = slides ? kMostPartialSums - 1 : 1;
  Index chain_length = 0;
  for (const auto& [tap, weight] : taps) {
    const bool joins = !runs_.empty() && continues(runs_.back(), tap);
    if (!joins || runs_.back().length % taps_per_term == 0) ++chain_length;
    if (chain_length > kChain) {
      chains_.push_back({std::ssize(runs_), std::ssize(weights_)});
      chain_length = 1;
    }
    if (joins && chains_.back().first_run < std::ssize(runs_)) {
      ++runs_.back().length;
    } else {
      runs_.push_back(tap);
    }
    weights_.push_back(weight);
  }
}

void Stage::arrange_differences() {
  const Index count = filter_.terms();
  for (Index tap = 0; tap < count / 2; ++tap) {
    runs_.push_back(place(filter_.taps[tap]));
    runs_.push_back(place(filter_.taps[count - 1 - tap]));
    weights_.push_back(filter_.taps[tap].weight);
  }
}

// SciPy adds a dense kernel's taps in C order. It starts a mirrored pass at its centre and goes on
// with pairs from the outside in, and starts any other pass at its last tap.
void Stage::arrange_in_order() {
  const std::vector<Tap>& taps = filter_.taps;
  const Index count = std::ssize(taps);
  const auto add = [&](Index tap) {
    ordered_taps_.push_back(place(taps[tap]));
    ordered_weights_.push_back(taps[tap].weight);
  };
  ordered_taps_.reserve(count);
  ordered_weights_.reserve(count);
  // Moving a stage leaves the vectors' elements where they are.
  order_ = {.runs = ordered_taps_.data(),
            .run_count = count,
            .weights = ordered_weights_.data(),
            .singles = count,
            .divisor = filter_.divisor,
            .keeps_flat = is_smoothing(filter_),
            .tolerance = rounding_.tolerance};
  const bool is_pass = !filter_.is_dense && !filter_.spans.empty() && count > 0;
  if (is_pass && (is_mirrored(filter_, 1) || is_mirrored(filter_, -1))) {
    order_.singles = count % 2;
    order_.subtract_pairs = !is_mirrored(filter_, 1);
    if (order_.singles == 1) add(count / 2);
    for (Index tap = 0; tap < count / 2; ++tap) {
      add(tap);
      add(count - 1 - tap);
    }
    return;
  }
  const bool last_first = is_pass && taps.back().position[0] == filter_.spans[0].length - 1;
  for (Index tap = 0; tap < count; ++tap) add(last_first ? (tap + count - 1) % count : tap);
}

bool Stage::stores_once() const {
  return form_ == Form::kBox ? touches(kColumns) : chains_.size() == 2;
}

void Stage::run_sums(const Lines& given) const {
  const LineKernels& kernels = *plan_.kernels;
  Lines lines = given;
  for (Index index = 0; index + 1 < std::ssize(chains_); ++index, lines.ahead = {}) {
    const Chain& chain = chains_[index];
    const LineRun* runs = runs_.data() + chain.first_run;
    const Index run_count = chains_[index + 1].first_run - chain.first_run;
    const void* weights = weights_.data() + chain.first_weight;
    if (!float_weights_.empty()) weights = float_weights_.data() + chain.first_weight;
    if (form_ == Form::kSliding) {
      const double divisor = filter_.is_box ? static_cast<double>(filter_.terms()) : 1;
      kernels.sliding_sum(lines, {runs, run_count, plan_.channels, weights, divisor, index > 0});
    } else {
      const auto kernel =
          form_ == Form::kRuns ? kernels.weighted_sum : kernels.weighted_differences;
      kernel(lines, {runs, run_count, weights, index > 0});
    }
  }
  if (rounding_.tolerance != 0) kernels.settle(lines, order_);
}

void Stage::run(const Lines& lines, void* box_scratch, Team& team) const {
  if (form_ == Form::kBox) {
    const BoxMean box{filter_.terms(), plan_.channels, box_scratch, plan_.box_stride};
    return (touches(kColumns) ? plan_.kernels->box_within_lines : plan_.kernels->box_across_lines)(
        lines, box);
  }
  if (stores_once()) return run_sums(lines);
  const Index bytes = bytes_of(plan_.precision.type);
  const Index width = round_up(kPieceTerms / kPieceLines / filter_.terms() + 1, kNarrowestPiece);
  for (Index line = 0; line < lines.count; line += kPieceLines) {
    for (Index column = 0; column < lines.width; column += width) {
      run_sums(
          {std::min(kPieceLines, lines.count - line), std::min(width, lines.width - column),
           static_cast<const std::byte*>(lines.input) + column * bytes, lines.input_lines + line,
           static_cast<std::byte*>(lines.output) + (line * lines.output_stride + column) * bytes,
           lines.output_stride});
      team.checkpoint();
    }
  }
}

}  // namespace fastconv::sweep
