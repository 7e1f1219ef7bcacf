#include "algorithms/methods/winograd/tiling.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>

namespace fastconv {
namespace {

constexpr double kCallsPerRowOfTiles = 0.23;

constexpr TileOffsets kAllOutside = {
    {kOutside, kOutside, kOutside, kOutside, kOutside, kOutside, kOutside, kOutside}};

TileOffsets offsets_of(const Range& range, Index stride) {
  TileOffsets offsets = kAllOutside;
  for (Index index = 0; index < range.count; ++index) {
    offsets.at[index] = (range.first + index * range.step) * stride;
  }
  return offsets;
}

// For each tile and piece along an axis, where its inputs are in the window. Those in a constant
// border and those that no output of the block needs count as outside, and are never read.
const TileOffsets* input_offsets(const Correlation& part, const Window& window, Axis axis,
                                 const WinogradAxis& tiling, Scratch& scratch) {
  const Border& border = part.border;
  const bool in_place = window.first_tap.memory == part.input.memory;
  const Index size = part.input.size[axis];
  const auto [stride, dilation, padding] = part.sampling[axis];
  auto* table = scratch.array<TileOffsets>(tiling.tiles * tiling.pieces);
  for (Index piece = 0; piece < tiling.pieces; ++piece) {
    const Range taps = tiling.piece(piece);
    const Index tap_offset = window.offset(axis, taps.first);
    // A window is indexed by output and tap. A tile's last inputs lie past the last output, so they
    // are found as what that output's later taps read.
    const Index last = part.output.size[axis] - 1;
    for (Index tile = 0; tile < tiling.tiles; ++tile) {
      const Range outputs = block_range(last + 1, tiling.tile, tile);
      auto& offsets = (table[tile * tiling.pieces + piece] = kAllOutside).at;
      const Index needed = outputs.count + taps.count - 1;
      const Index first_input = outputs.first * stride + taps.first * dilation - padding;
      // A signal has many tiles, and most of them need none of the tests below.
      const bool is_inner = first_input >= 0 && first_input + (needed - 1) * stride < size &&
                            outputs.first + needed - 1 <= last;
      for (Index index = 0; is_inner && index < needed; ++index) {
        offsets[index] = (outputs.first + index) * window.first_tap.stride[axis] + tap_offset;
      }
      for (Index index = 0; !is_inner && index < needed; ++index) {
        const Index output = outputs.first + index;
        const Index input = first_input + index * stride;
        const bool in_border = input < 0 || input >= size;
        if (in_border && border.is_constant()) continue;
        offsets[index] = output <= last
                             ? output * window.first_tap.stride[axis] + tap_offset
                             : last * window.first_tap.stride[axis] +
                                   window.offset(axis, taps.first + (output - last) * taps.step);
        if (in_border && in_place) {
          offsets[index] += (source_of(border.mode, input, size) - input) * part.input.stride[axis];
        }
      }
      // A partial tile has inputs that none of its outputs needs. They cancel only up to rounding,
      // and a constant border may be huge. So the tile repeats its last needed input in their
      // place.
      if (border.is_constant() && !border.is_zero()) {
        std::fill(offsets + needed, offsets + kTileOffsets, offsets[needed - 1]);
      }
    }
  }
  return table;
}

}  // namespace

WinogradAxis::WinogradAxis(const Correlation& part, Axis axis, const Schedule& schedule)
    : taps(part.filter.size[axis]),
      period(std::min(taps, part.sampling[axis].tap_period())),
      tile(taps > period ? static_cast<int>(schedule.tile[axis]) : 1),
      point_count(tile == 1 ? 1 : static_cast<int>(schedule.transform[axis])),
      piece_taps(point_count + 1 - tile),
      is_local(schedule.has_local_tiles && tile > 1),
      tiles(ceil_divide(part.output.size[axis], tile)) {
  const Index rounds = taps / (period * piece_taps);
  const Index rest = taps % (period * piece_taps);
  pieces = rounds * period + std::min(rest, period);
  full_pieces = rounds * period + std::max<Index>(0, rest - period * (piece_taps - 1));
}

WinogradTiling::WinogradTiling(const Context& context, const Correlation& part)
    : context_(context),
      part_(part),
      depth_(part, kDepth, context.schedule),
      height_(part, kHeight, context.schedule),
      width_(part, kWidth, context.schedule) {}

Box WinogradTiling::taps_of(Index piece) const {
  Box taps;
  taps[kWidth] = width_.piece(take_digit(piece, width_.pieces));
  taps[kHeight] = height_.piece(take_digit(piece, height_.pieces));
  taps[kDepth] = depth_.piece(piece);
  return taps;
}

int WinogradTiling::kind_of(Index point) const {
  const auto is_infinity = [](const WinogradAxis& axis, Index index) {
    return index > 0 && index == axis.points() - 1;
  };
  return (is_infinity(height_, point / width_.points()) ? 2 : 0) +
         (is_infinity(width_, point % width_.points()) ? 1 : 0);
}

// Along each axis the full pieces come first.
bool WinogradTiling::piece_takes_part(Index piece, int point_kind) const {
  const bool short_in_width = take_digit(piece, width_.pieces) >= width_.full_pieces;
  const bool short_in_height = take_digit(piece, height_.pieces) >= height_.full_pieces;
  return (point_kind & ((short_in_height ? 2 : 0) + (short_in_width ? 1 : 0))) == 0;
}

Index WinogradTiling::sort_tiles(int point_kind, Index* order) const {
  const Extents& size = part_.output.size;
  const Index rows = (point_kind & 2) != 0 ? size[kHeight] / height_.tile : height_.tiles;
  const Index columns = (point_kind & 1) != 0 ? size[kWidth] / width_.tile : width_.tiles;
  const Index count = tiles();
  Index front = 0;
  Index back = count;
  for (Index tile = 0; tile < count;) {
    for (Index row = 0; row < height_.tiles; ++row) {
      for (Index column = 0; column < width_.tiles; ++column) {
        order[row < rows && column < columns ? front++ : --back] = tile++;
      }
    }
  }
  return front;
}

// A transform touches all points at once, so no two may share a cache set.
WinogradTiling::Points WinogradTiling::points_for(Index rows, Index pitch) const {
  return {nullptr, pitch, in_odd_lines(rows * pitch, context_.bytes(1))};
}

bool WinogradTiling::reads_in_place() const {
  // Offsets in the padding are computed but never used. They still must not overflow.
  constexpr Index kModest = Index{1} << 16;
  return has_whole_vectors(context_, part_.input, kChannel) &&
         std::all_of(kSpatialAxes.begin(), kSpatialAxes.end(), [&](Axis axis) {
           const auto [stride, dilation, padding] = part_.sampling[axis];
           return std::max({stride, dilation, padding, -padding - part_.input.size[axis]}) <
                  kModest;
         });
}

Window WinogradTiling::window(Scratch& scratch) const {
  if (reads_in_place()) return window_in_place(part_);
  return WindowCopy(part_, WindowFormat::kInterleaved)
      .make(context_.table, scratch, Constant::kSkip);
}

Transform WinogradTiling::transform_for(const Points& values, Index channels,
                                        Scratch& scratch) const {
  Transform transform{};
  transform.rows = height_.tile;
  transform.columns = width_.tile;
  transform.points_per_axis = std::max(height_.points(), width_.points());
  transform.lines = 1;
  transform.width = round_up(channels, context_.lanes());
  transform.outside = scratch.bytes(context_.bytes(transform.width));
  std::memset(transform.outside, 0, context_.bytes(transform.width));
  transform.points = values.memory;
  transform.point_stride = values.stride;
  transform.point_line_stride = values.pitch;
  return transform;
}

void WinogradTiling::transform_input(const Window& window, Index group,
                                     const Points& result) const {
  Scratch scratch;
  const TileOffsets* depths = input_offsets(part_, window, kDepth, depth_, scratch);
  const TileOffsets* rows = input_offsets(part_, window, kHeight, height_, scratch);
  const TileOffsets* columns = input_offsets(part_, window, kWidth, width_, scratch);
  const Tensor& input = window.first_tap;
  Transform transform = transform_for(result, input_channels(), scratch);
  if (!part_.border.is_zero()) {
    const Tensor row = lay_out(context_.type, {1, 1, 1, 1, 1, transform.width}, kPlanar)
                           .at(static_cast<std::byte*>(transform.outside));
    copy(context_.table, row, part_.border.constant(row.type, row.size));
  }
  // The window's origin may lie in the padding, so it joins the offsets and not the pointer.
  transform.tile = input.memory;
  transform.lines = width_.tiles;
  transform.offsets_line_stride = width_.pieces;
  transform.tile_ahead = width_.tile * input.stride[kWidth];
  std::byte* tile_row = result.memory;

  const auto transform_row = [&](Index image, Index depth, Index row) {
    const Index origin = input.origin + image * input.stride[kBatch] + group * input.stride[kGroup];
    std::byte* points = tile_row;
    for (Index k = 0; k < depth_.pieces; ++k) {
      const Index plane = depths[depth * depth_.pieces + k].at[0];
      for (Index i = 0; i < height_.pieces; ++i) {
        TileOffsets row_offsets = rows[row * height_.pieces + i];
        for (Index& offset : row_offsets.at) offset += origin + plane;
        transform.row_offsets = &row_offsets;
        for (Index j = 0; j < width_.pieces; ++j) {
          transform.column_offsets = columns + j;
          transform.points = points;
          winograd_kernels(context_).input(transform);
          points += context_.bytes(transform.width);
        }
      }
    }
    tile_row += context_.bytes(width_.tiles * result.pitch);
  };
  for (Index image = 0; image < input.size[kBatch]; ++image) {
    for (Index depth = 0; depth < depth_.tiles; ++depth) {
      for (Index row = 0; row < height_.tiles; ++row) transform_row(image, depth, row);
    }
  }
}

Work WinogradTiling::input_work() const {
  Work work;
  WindowCopy(part_, WindowFormat::kInterleaved).count(context_, work, reads_in_place());
  // The window is read only once, so it need not stay in cache. A copy counts at half its size, and
  // the caller's array not at all.
  work.hot_bytes = reads_in_place() ? 0 : work.hot_bytes / 2;
  const auto bytes = static_cast<double>(bytes_of(input_points()));
  work.add_scratch(bytes);
  work.hot_bytes += bytes;
  for (const WinogradAxis& axis : {depth_, height_, width_}) {
    work.add_table(static_cast<double>(axis.tiles * axis.pieces * kTileOffsets));
  }
  work.add_table(static_cast<double>(width_.tiles * kTileOffsets));  // For the outputs.
  work.add_scratch(static_cast<double>(context_.bytes(input_channels())));
  const auto transforms = static_cast<double>(part_.input.size[kGroup] * tiles() * pieces());
  work.moves += transforms * static_cast<double>(input_channels() / context_.lanes()) *
                transform_moves(points());
  work.calls += static_cast<double>(part_.input.size[kGroup] * rows_of_tiles() * pieces()) *
                kCallsPerRowOfTiles;
  return work;
}

template <typename Visit>
void WinogradTiling::for_each_row(const Tensor& image, const Points& values,
                                  const Visit& visit) const {
  Scratch scratch;
  Transform transform = transform_for(values, image.size[kChannel], scratch);
  auto* columns = scratch.array<TileOffsets>(width_.tiles);
  for (Index column = 0; column < width_.tiles; ++column) {
    columns[column] =
        offsets_of(block_range(image.size[kWidth], width_.tile, column), image.stride[kWidth]);
  }
  transform.column_offsets = columns;
  transform.lines = width_.tiles;
  transform.offsets_line_stride = 1;
  transform.tile_ahead = width_.tile * image.stride[kWidth];
  for (Index plane = 0; plane < image.size[kBatch] * image.size[kDepth]; ++plane) {
    transform.tile = image.address(plane / image.size[kDepth] * image.stride[kBatch] +
                                   plane % image.size[kDepth] * image.stride[kDepth]);
    for (Index row = 0; row < height_.tiles; ++row) {
      const TileOffsets rows =
          offsets_of(block_range(image.size[kHeight], height_.tile, row), image.stride[kHeight]);
      transform.row_offsets = &rows;
      visit(transform);
      transform.points =
          static_cast<std::byte*>(transform.points) + context_.bytes(width_.tiles * values.pitch);
    }
  }
}

void WinogradTiling::evaluate_image(const Tensor& image, const Points& result) const {
  for_each_row(image, result, winograd_kernels(context_).evaluate);
}

bool WinogradTiling::combine_image(const Points& values, const Tensor& image,
                                   const Epilogue& epilogue) const {
  bool finite = true;
  for_each_row(image, values, [&](Transform& transform) {
    transform.epilogue = epilogue;
    finite &= winograd_kernels(context_).combine(transform);
  });
  return finite;
}

bool WinogradTiling::combine_filter(const Points& values, const Tensor& filter, bool accumulate,
                                    const std::byte* largest) const {
  Scratch scratch;
  Transform transform = transform_for(values, filter.size[kFilterOutput], scratch);
  transform.rows = height_.piece_taps;
  transform.columns = width_.piece_taps;
  transform.lines = filter.size[kChannel];
  transform.tile_line_stride = filter.stride[kChannel];
  transform.epilogue.accumulate = accumulate;
  // Where no product of two channels meets at a tap, its gradient is exactly zero, but the points
  // cancel only up to rounding. An optimiser that divides by the gradient's size would magnify that
  // noise. These units in the last place of the largest point cover it for sparse and chequered
  // gradients. Large tiles have far larger points than results, and nested ones round twice.
  const double units = largest != nullptr ? 80 : (is_large() ? 2 : 8);
  transform.noise =
      units * (context_.type == DataType::kFloat32 ? std::numeric_limits<float>::epsilon()
                                                   : std::numeric_limits<double>::epsilon());
  transform.largest_points = largest;
  bool finite = true;
  for (Index piece = 0; piece < pieces(); ++piece) {
    const Box taps = taps_of(piece);
    const TileOffsets rows = offsets_of(taps[kHeight], filter.stride[kHeight]);
    const TileOffsets columns = offsets_of(taps[kWidth], filter.stride[kWidth]);
    transform.tile = filter.address(taps[kDepth].first * filter.stride[kDepth]);
    transform.row_offsets = &rows;
    transform.column_offsets = &columns;
    transform.points = values.memory + context_.bytes(piece * transform.lines * values.pitch);
    finite &= winograd_kernels(context_).combine(transform);
  }
  return finite;
}

double WinogradTiling::transform_moves(Index spatial_size) const {
  constexpr double kMovesPerPoint = 1.35;
  constexpr double kMovesPerElement = 2.1;
  return kMovesPerPoint * static_cast<double>(points()) +
         kMovesPerElement * static_cast<double>(spatial_size);
}

double WinogradTiling::calls(double transforms, double products) const {
  constexpr double kCallsPerProduct = 0.19;
  constexpr double kCallsPerStep = 6;
  return transforms * static_cast<double>(rows_of_tiles()) * kCallsPerRowOfTiles +
         products * kCallsPerProduct + kCallsPerStep;
}

Tensor padded_copy(const Context& context, const Layout& layout, const Tensor& source,
                   Scratch& scratch) {
  const Tensor result = layout.in(scratch);
  const bool ragged = std::any_of(kPlanar.begin(), kPlanar.end(), [&](Axis axis) {
    return result.stride[axis] == 1 && result.size[axis] % context.lanes() != 0;
  });
  if (ragged) std::memset(result.memory, 0, layout.bytes());
  copy(context.table, result, source);
  return result;
}

}  // namespace fastconv
