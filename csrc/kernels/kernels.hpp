// What the kernels offer. Each object file of an instruction set exports one table and nothing
// else. An inline function shared with other files could be merged into its AVX copy and crash an
// older CPU, so this file holds plain structs only and the kernels call no library functions.
//
// Pointers are untyped: the element type is that of the table entry, and offsets count elements.
#pragma once

#include "core/types.hpp"

namespace fastconv {

// What happens to a finished sum on its way to memory.
struct Epilogue {
  bool accumulate;   // Add what the destination holds; else add the bias, if there is one.
  const void* bias;  // One value per output channel.
  Activation activation;
};

// Copies a three-axis block. Axis 0 is the one along which the destination is closest packed.
struct Copy {
  const void* source;
  void* destination;
  Index size[3];
  Index source_stride[3];
  Index destination_stride[3];
};

// The most interleaved channels that a copy splits or joins with shuffles: those of an RGBA image.
constexpr int kMostZipped = 4;

constexpr int kNarrowTileRows = 8;
// A lone row of dot products has a load for each product, so six sums keep the arithmetic busy.
constexpr int kColumnsOfLoneRow = 6;

// The most terms that are added one after another. Rounding errors grow with the length of such a
// chain: 256 equal float32 terms are summed to within 4e-6. Longer sums are sums of chains.
constexpr Index kLongestChain = 256;

// A float32 product of so few terms takes a leaner tile, without chains and fetches. On a Zen 3
// that gains 1.6x at two terms, 10% at sixteen and nothing at 256.
constexpr Index kFewTerms = 128;

constexpr Index kFetchBytes = 4 * kCacheLineBytes;

// The addresses of stretches of kFetchBytes that a product brings into the cache as it goes, as far
// as time allows. They are only hints, and need not be readable.
struct Fetches {
  const std::uintptr_t* next;
  const std::uintptr_t* end;
};

// c[c_rows[i] + j] = sum over segments s and k < depth of
//     a[a_rows[i] + a_segments[s] + k * a_step] * b[b_segments[s] + k * b_step + j].
// The offset tables let one kernel read image patches in place. Rows of b must be readable up to
// a whole number of vectors. There is at least one row and one column.
struct Gemm {
  Index rows;
  Index columns;
  Index segments;
  Index depth;
  const void* a;
  const Index* a_rows;
  const Index* a_segments;
  Index a_step;
  const void* b;
  const Index* b_segments;
  Index b_step;
  void* c;
  const Index* c_rows;
  Epilogue epilogue;
  bool bias_by_row;
  // If not 0, how far from a tile of c lies one that will soon be written, to be fetched now.
  Index c_ahead;
  // How much of each row of a to fetch a band ahead, when a comes straight from memory.
  Index a_ahead;
  // If not 0, b is cut into panels as wide as a register tile, which lie so far apart. Each is read
  // from front to back, as the hardware prefetcher likes. The columns are then whole panels.
  Index b_panel_stride;
  // The product works through these, and leaves the rest for the next one.
  mutable Fetches fetches;
};

// Some lags of a correlation:
// output[output_lines[l] + j * output_step] = sum over segments s and k < depth of
//     input[input_lines[l] + j * lag_step + input_segments[s] + k] *
//     weights[weight_segments[s] + k],
// where j runs over the width. Nothing else is read. The kernel cuts the sums into chains.
struct Lags {
  Index lines;
  Index width;
  Index columns;  // The neighbouring lags that share their loads of the input.
  Index segments;
  Index depth;
  const void* input;
  const Index* input_lines;
  const Index* input_segments;
  Index lag_step;
  const void* weights;
  const Index* weight_segments;
  void* output;
  const Index* output_lines;
  Index output_step;
  Epilogue epilogue;
};

// The largest tile of lags, for 16 and for 32 registers. It leaves room for a vector of weights for
// each column and one of inputs.
struct LagTile {
  int rows;
  int columns;
};
constexpr LagTile kSmallLagTile = {4, 3};
constexpr LagTile kLargeLagTile = {6, 4};

// Adds a block of contiguous runs onto another: one pixel's columns onto its window of the image.
struct AddRuns {
  const void* source;
  void* destination;
  Index length;
  Index count[2];
  Index source_stride[2];
  Index destination_stride[2];
};

// Taps whose inputs are one output step apart, so that each loaded vector serves them all.
struct TapRun {
  Index input;
  Index weight;
  Index length;
};

// The longest run whose weights fit in sixteen registers beside the sums.
constexpr int kLongestTapRun = 7;

// The same for a filter that slides along a row, where shuffles take two registers more.
constexpr int kLongestRowRun = 4;
// The spacings, in half vectors, at which such a run can share loads. They cover every dilation
// that divides three vectors, and so the usual channel counts of sound and images.
constexpr int kRowSpacings = 4;
constexpr int kRowRunHalves[kRowSpacings] = {1, 2, 3, 6};
// The vectors of a short tile of a row. A long one is as wide as so many tiles of a GEMM.
constexpr int kShortRowTile = 4;

// A gradient takes this many positions at a time: enough to outweigh the start and end of each run,
// and few enough to stay in L1 for the next run. The number is an estimate.
constexpr Index kPositionsTogether = 112;

// A filter sliding along one axis while the lanes lie along another:
// output[output_lines[l] + p * output_step + j] = sum over runs r and t < r.length of
//     input[input_lines[l] + r.input + (p + t) * input_step + j] *
//     weights[r.weight + t * weight_step],
// where j runs over the width. A width below one vector must still be readable and writable as one.
struct Slide {
  Index lines;
  Index positions;
  Index width;
  const void* input;
  const Index* input_lines;
  Index input_step;
  void* output;
  const Index* output_lines;
  Index output_step;
  void* weights;
  Index weight_step;
  const TapRun* runs;
  Index run_count;
  Epilogue epilogue;
};

// output[j] = the largest magnitude among input[j * input_step + offset of t], for t < terms, in
// each of some rows. Without a table the terms lie side by side, and with one the step is 1. The
// output may be the input if no offset is negative.
struct Peaks {
  Index rows;
  Index width;
  Index terms;
  const void* input;
  const Index* term_offsets;
  Index input_step;
  Index input_row_stride;
  void* output;
  Index output_row_stride;
};

using CopyKernel = void (*)(const Copy&);

// The kernels for one accumulator type.
struct Kernels {
  Index lanes;
  Index tile_rows;
  Index tile_columns;
  void (*gemm)(const Gemm&);
  // The same with b transposed: b[b_segments[s] + k + j * b_step]. The depth is a whole number of
  // vectors, a_step is 1, and the bias goes by column.
  void (*dot)(const Gemm&);
  void (*dot_lags)(const Lags&);
  void (*add_runs)(const AddRuns&);
  void (*subtract_runs)(const AddRuns&);
  void (*activate)(void* values, Index count, Activation);
  void (*slide)(const Slide&);
  // Like `slide`, but the filter slides along the width, where the lanes are.
  void (*slide_row)(const Slide&);
  // Reads the output, which holds its gradient, and adds the weights' gradient to the weights.
  void (*slide_gradient)(const Slide&);
  void (*peaks)(const Peaks&);  // For floats only.
};

// These families have headers and object files of their own.
struct FftKernels;
struct SweepKernels;
struct WinogradKernels;
struct StencilKernels;
struct SelectionKernels;

struct KernelTable {
  Kernels by_type[kAccumulatorTypes];
  // By the type of the data outside: to its accumulator type, and back.
  CopyKernel load[kDataTypes];
  CopyKernel store[kDataTypes];
  // Multiplies and adds in registers alone, and returns the operations done: the machine's limit.
  double (*fma_loop)(Index iterations);
  const FftKernels* fft;
  const SweepKernels* sweep;
  const WinogradKernels* winograd;  // For float32, then for float64.
  const StencilKernels* stencil;
  const SelectionKernels* selection;
};

}  // namespace fastconv
