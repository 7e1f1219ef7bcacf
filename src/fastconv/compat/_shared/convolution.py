"""The convolution of two signals in any dtype, in which each sample stays with its own results.

The core keeps a NaN or a huge sample of its *input* local. Here both operands are signals, so the
same is arranged for the one that serves as the filter.
"""

import math

import numpy as np

from ..._inner import Array, DType
from .operands import flipped
from .signals import Arrangement, Part, arrange, run

_INT32, _INT64, _FLOAT64 = map(np.dtype, (np.int32, np.int64, np.float64))

# With fewer taps an FFT gains too little to pay for a look at the values.
_LEAST_FFT_TAPS = 64
# An FFT's error in float64 is a few times 2**-53 of the largest possible sum. Below this bound it
# is far under a half, so rounding gives the exact integer.
_EXACT_UNDER_FFT = 2**46
# Larger integers take several FFTs, which beat the plain sum from about this many taps on a Zen 5.
_LEAST_SPLIT_TAPS = 2048
# Each huge tap costs a pass over the result, and this many about as much as SciPy's whole FFT.
_MOST_HUGE_TAPS = 8


def convolution(
    first: Array, second: Array, part: Part, dtype: DType, fft: bool, correlate: bool
) -> Array:
    """A part of the full convolution or correlation of two arrays of one rank, neither empty.

    Integers are exact and wrap. With `fft`, an FFT is used where it is cheaper.
    """
    if correlate and second.dtype.kind == "c":
        second = second.conj()
    # The core correlates, so it takes the filter of a convolution backwards.
    if second.size <= first.size:
        x, w = first, second if correlate else flipped(second)
    else:
        x, w = flipped(second) if correlate else second, flipped(first)
    if part.paired:  # These axes are not convolved, so a flip must not reach them.
        w = np.flip(w, part.paired)
    fft = fft and w.size >= _LEAST_FFT_TAPS
    if dtype.kind in "fc":
        return _inexact(x, w, part, dtype, fft)
    if fft and (w.size >= _LEAST_SPLIT_TAPS or _peak(x) * _peak(w) * w.size < _EXACT_UNDER_FFT):
        arrangement = arrange(x, w, part, _FLOAT64, True)
        if arrangement.call.operation.algorithm == "fft":
            return _integers_by_fft(arrangement, x, w, part).astype(dtype, copy=False)
    # Sums that wrap have the same low bits in any wider type, with or without a sign.
    arrangement = arrange(x, w, part, _INT64 if dtype.itemsize == 8 else _INT32, False)
    return run(arrangement, x, w, part).astype(dtype, copy=False)


def _integers_by_fft(arrangement: Arrangement, x: Array, w: Array, part: Part) -> Array:
    """Exact sums that wrap in int64. Large integers are split into their high and low bits."""
    x_peak, w_peak = _peak(x), _peak(w)
    if x_peak * w_peak * w.size < _EXACT_UNDER_FFT:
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


def _inexact(x: Array, w: Array, part: Part, dtype: DType, fft: bool) -> Array:
    arrangement = arrange(x, w, part, dtype, fft)
    # Without padding every tap enters every sum, so no result needs shielding from one.
    if not arrangement.padded:
        return run(arrangement, x, w, part)
    if np.count_nonzero(np.isfinite(w)) < w.size:  # This is quicker than all() on a few taps.
        return _with_non_finite_taps(x, w, part, dtype, fft)
    if fft and arrangement.call.operation.algorithm == "fft":
        huge = _huge_taps(w.astype(arrangement.call.operand_dtypes[1], copy=False))
        if huge is not None:
            result = run(arrangement, x, np.where(huge, np.zeros((), w.dtype), w), part)
            return _add_products(result, x, np.where(huge, w, 0), part)
    return run(arrangement, x, w, part)


def _huge_taps(w: Array) -> Array | None:
    """The few taps whose rounding in an FFT would cost all the others half of their digits."""
    sizes, ratio = np.abs(w), math.sqrt(np.finfo(w.dtype).eps)
    if not 0 < np.count_nonzero(sizes > float(sizes.max()) * ratio) <= _MOST_HUGE_TAPS:
        return None
    ordinary = np.partition(sizes, -_MOST_HUGE_TAPS - 1, axis=None)[-_MOST_HUGE_TAPS - 1]
    huge: Array = sizes * ratio > ordinary
    return huge


def _with_non_finite_taps(x: Array, w: Array, part: Part, dtype: DType, fft: bool) -> Array:
    """Such a tap would meet the padding's zeros, and so reach results that it does not enter."""
    # An infinity's stand-in keeps its sign, for the product with an infinity in x.
    size = float(np.abs(w[np.isfinite(w)]).max(initial=0)) or 1.0
    tame = np.nan_to_num(w, posinf=size, neginf=-size)
    result = _inexact(x, tame, part, dtype, fft)
    _add_products(result, x, np.where(np.isinf(w) & ~np.isnan(w), w, 0), part)
    # There may be very many NaNs, so their reach is found by counting, not one by one.
    ones, nans = np.broadcast_to(1.0, x.shape), np.isnan(w)
    reached = run(arrange(ones, nans, part, _FLOAT64, fft), ones, nans, part) > 0.5
    result[reached] = complex(np.nan, np.nan) if result.dtype.kind == "c" else np.nan
    return result


def _add_products(result: Array, x: Array, w: Array, part: Part) -> Array:
    """Add the products of the few taps that are not zero, each onto the results that it enters."""
    w = np.flip(w, tuple(axis for axis in range(w.ndim) if axis not in part.paired))
    for tap in np.argwhere(w).tolist():
        source, target = [], []
        for axis, offset in enumerate(tap):
            if axis in part.paired:
                source.append(slice(offset, offset + 1))
                target.append(source[-1])
                continue
            shift = offset - part.start[axis]
            first = max(shift, 0)
            end = max(min(shift + x.shape[axis], part.shape[axis]), first)
            source.append(slice(first - shift, end - shift))
            target.append(slice(first, end))
        with np.errstate(all="ignore"):
            result[tuple(target)] += x[tuple(source)].astype(result.dtype) * w[tuple(tap)]
    return result
