// What the stencil kernels offer. The rules of kernels/kernels.hpp hold here too.
#pragma once

#include "kernels/kernels.hpp"

namespace fastconv {

// The lanes are the output channels of one or more groups. This is how each gets its input.
enum class Spread {
  kNone,       // Each lane is a group with one input channel, so a plain load does it.
  kShuffle,    // A load takes the channels of several groups, and each lane picks one of its own.
  kBroadcast,  // All lanes belong to one group, and share a scalar.
};

// The longest tiles whose sums fit in 32 and in 16 registers beside the weights of a run.
constexpr int kLongStencilTile = 14;
constexpr int kShortStencilTile = 8;
// The sizes that the kernels are compiled for, largest first. Multiples of seven beside those of
// eight let most widths come out with no remainder.
constexpr int kStencilTiles[] = {kLongStencilTile, kShortStencilTile, 7, 4, 2, 1};
constexpr int kStencilRuns[] = {7, 5, 3, 2, 1};
// Every pair of a tile size and a run length is compiled separately, which takes long. So only
// float32 outside the baseline gets all pairs. Other types, and inputs that need a shuffle, stop at
// these sizes.
constexpr int kPlainStencilTile = 4;
constexpr int kLongestPlainRun = 3;
static constexpr bool has_tuned_stencil(bool is_float32, Index vector_bytes, bool many_registers) {
  return is_float32 && (vector_bytes > 16 || many_registers);
}

// Vectors of this size come with mask registers, so one that is partly filled costs little more.
constexpr int kMaskedVectorBytes = 64;

// Where one vector of channels starts in each operand, and how many of its lanes exist.
struct StencilVector {
  Index input;
  Index output;
  Index weight;
  Index bias;
  std::int32_t input_lanes;
  std::int32_t lanes;
};

// A row of taps of one input channel. Only a shuffle needs the channel's number.
struct StencilRow {
  Index input;
  Index weight;
  Index channel;
};

// A line of outputs, with those rows of taps that meet the image and not its padding.
struct StencilLine {
  Index input;
  Index output;
  const StencilRow* first_row;
  const StencilRow* end_row;
};

// Neighbouring positions of a line. For each run, a bit for each input that it reads tells whether
// that input lies in the image.
struct StencilTile {
  Index positions;
  const std::uint32_t* inside;
};

// Memory that the next tile will be the first to touch: a row of the input or of the output.
struct StencilStream {
  bool is_output;
  // Whether the vectors cover whole pixels, so that the row can be fetched from front to back.
  bool is_dense;
  Index offset;
  Index step;
  // With a stride, the pixels that lie between two positions count as further channels.
  Index first_channel;
};

// output[line.output + vector.output + p * output_step + j] = sum over runs r, the line's rows and
// t < r.length of
//     input[line.input + row.input + r.input + vector.input + (p + t) * input_step + lane(j)] *
//     weights[row.weight + r.weight + vector.weight + t * weight_step + j],
// where j runs over the vector's lanes. Terms outside the image are left out, and nothing else is
// read or written.
struct Stencil {
  const void* input;
  Index input_step;
  void* output;
  Index output_step;
  void* weights;
  Index weight_step;
  const StencilLine* lines;
  Index line_count;
  const StencilTile* tiles;
  Index tile_count;
  const StencilVector* vectors;
  Index vector_count;
  const TapRun* runs;
  Index run_count;
  Spread spread;
  // For a shuffle, lane(j) = j / group_outputs * group_inputs + row.channel.
  Index group_inputs;
  Index group_outputs;
  Epilogue epilogue;
  const StencilStream* streams;
  Index stream_count;
};

// How the outputs of a 3x3 window lie among its inputs, along both axes.
enum class Pace {
  kEven,      // Output p and tap t meet input p + t.
  kHalving,   // They meet input 2 * p + t.
  kDoubling,  // Input i and tap t meet output 2 * i + t - 2: the transpose of halving.
};

constexpr int kSquareTaps = 3;

// The rows or the columns of such a layer. Only the first and the last input may lie outside the
// image, and only under kDoubling may the first and the last output.
struct SquareAxis {
  Index outputs;
  Index input_step;
  Index output_step;
  Index weight_step;
  bool has_first_input;
  bool has_last_input;
  bool has_first_output;
  bool has_last_output;
};

// One image of a depthwise 3x3 layer in float32, whose channels are whole vectors. The pointers are
// those of the first input and output, even if these lie outside.
struct Square {
  Pace pace;
  SquareAxis rows;
  SquareAxis columns;
  Index channels;
  const void* input;
  void* output;
  void* weights;
  Epilogue epilogue;
  bool walks_backwards;  // Through the channels.
  bool fetches_ahead;    // Allowed if the pixels follow each other without a gap.
};

// The sums or gradients of so many rows of a plane and nine weights leave three of sixteen
// registers for inputs.
constexpr int kBandRows = 4;

// The same layer with the pixels of a row in the lanes, in either float type. Each channel is a
// plane, whose rows have at least a vector of outputs, or under kDoubling two. The columns' steps
// are 1 but for the weights'. Under kDoubling all columns of outputs exist, and one input for each
// two of them.
struct SquarePlanes {
  Square square;
  Index input_step;
  Index output_step;
  Index weight_step;
  Index bias_step;
};

struct StencilTypeKernels {
  void (*correlate)(const Stencil&);
  // Reads the output, which holds its gradient, and adds the weights' gradient to the weights.
  void (*add_gradient)(const Stencil&);
  void (*correlate_planes)(const SquarePlanes&);
  void (*add_planes_gradient)(const SquarePlanes&);
};

struct StencilKernels {
  StencilTypeKernels by_type[kAccumulatorTypes];
  // Only where float32 is tuned.
  void (*correlate_square)(const Square&);
  void (*add_square_gradient)(const Square&);
};

}  // namespace fastconv
