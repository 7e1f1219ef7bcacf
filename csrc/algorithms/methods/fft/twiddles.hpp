// The roots of unity that the FFT's kernels read. Each is a real part and an imaginary part.
//
// Block b of an axis is a remainder modulo z^m - c(b), where c(b) = exp(-2 pi i r(b)) and r(b) is
// the binary fraction whose digits are those of b, last first.
#pragma once

#include <bit>
#include <cstdint>

#include "algorithms/context.hpp"
#include "kernels/fft/kernels.hpp"

namespace fastconv {

// To base 2, of a power of two.
inline int logarithm(Index power) { return std::countr_zero(static_cast<std::uint64_t>(power)); }

// Gives a shape, whose stages are set, its three tables. With L lanes:
//   block_twiddles[b][k]   c(b)^((k + 1) / 4), for k < 3
//   square_twists[s][k]    c(s)^(k / L^2), for k < L
//   lane_twists[k][part][lane]    c(lane modulo the vectors of a row)^(k / L)
// A table is made on first use and kept. Together they never take more than a few MiB.
void find_twiddles(const Context& context, Index row_points, FftShape& shape);

}  // namespace fastconv
