"""The convolution of two signals in any dtype."""

from functools import partial

import numpy as np

from ..._inner import Array, DType
from .awkward_taps import run_inexact
from .drop_in import Ready
from .operands import flipped
from .signals import Arrangement, Part, Sums, arrange, run

_INT32, _INT64, _FLOAT64 = map(np.dtype, (np.int32, np.int64, np.float64))

# With fewer taps or products, an FFT gains too little to pay for its plan and a look at the values.
_LEAST_FFT_TAPS = 64
_LEAST_FFT_PRODUCTS = 1_000_000
# An FFT's error in float64 is a few times 2**-53 of the largest possible sum. Below this bound it
# is far under a half, so rounding gives the exact integer.
EXACT_UNDER_FFT = 2**46
# Larger integers take several FFTs, which beat the plain sum from about this many taps on a Zen 5.
_LEAST_SPLIT_TAPS = 2048


def convolution(first: Array, second: Array, part: Part, sums: Sums, correlate: bool) -> Ready:
    """A part of the full convolution or correlation of two arrays of one rank, neither empty.

    Integers are exact and wrap.
    """
    dtype, fft, threads = sums
    if correlate and second.dtype.kind == "c":
        second = second.conj()
    # The core correlates, so it takes the filter of a convolution backwards.
    if second.size <= first.size:
        x, w = first, second if correlate else flipped(second)
    else:
        x, w = flipped(second) if correlate else second, flipped(first)
    if part.paired:  # These axes are not convolved, so a flip must not reach them.
        w = np.flip(w, part.paired)
    fft = fft and w.size >= _LEAST_FFT_TAPS and w.size * x.size >= _LEAST_FFT_PRODUCTS
    if dtype.kind in "fc":
        return partial(run_inexact, arrange(x, w, part, Sums(dtype, fft, threads)), x, w, part)
    if fft and (w.size >= _LEAST_SPLIT_TAPS or _peak(x) * _peak(w) * w.size < EXACT_UNDER_FFT):
        arrangement = arrange(x, w, part, Sums(_FLOAT64, True, threads))
        if arrangement.is_fft:
            return lambda: _cast(_integers_by_fft(arrangement, x, w, part), dtype)
    # Sums that wrap have the same low bits in any wider type, with or without a sign.
    arrangement = arrange(
        x, w, part, Sums(_INT64 if dtype.itemsize == 8 else _INT32, False, threads)
    )
    return lambda: _cast(run(arrangement, x, w, part), dtype)


def _cast(sums: Array, dtype: DType) -> Array:
    # A long and a long long of one size are equal, but they print as different types.
    return sums.astype(dtype, copy=sums.dtype.num != dtype.num)


def _integers_by_fft(arrangement: Arrangement, x: Array, w: Array, part: Part) -> Array:
    """Exact sums that wrap in int64. Large integers are split into their high and low bits."""
    x_peak, w_peak = _peak(x), _peak(w)
    if x_peak * w_peak * w.size < EXACT_UNDER_FFT:
        sums = run(arrangement, x, w, part)
        return np.rint(sums, out=sums).astype(_INT64)
    bits = max(x_peak, w_peak).bit_length() // 2
    if x_peak >= w_peak:
        high, low = (_integers_by_fft(arrangement, half, w, part) for half in _halves(x, bits))
    else:
        high, low = (_integers_by_fft(arrangement, x, half, part) for half in _halves(w, bits))
    high <<= bits
    high += low
    return high


def _halves(array: Array, bits: int) -> tuple[Array, Array]:
    return array >> bits, array & (2**bits - 1)


def _peak(array: Array) -> int:
    return max(int(array.max()), -int(array.min()))
