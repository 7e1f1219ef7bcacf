"""Keeps a NaN or a huge tap of a filter to the results that it enters.

The core's guard does that for its *input*. In a convolution of two signals either may be the
filter, and the padding stands for no sample at all.
"""

import math

import numpy as np

from ..._inner import Array
from .drop_in import Declined
from .signals import Arrangement, Part, Sums, arrange, run

_FLOAT64 = np.dtype(np.float64)
# Each huge tap costs a pass over the result, and this many about as much as SciPy's whole FFT.
_MOST_HUGE_TAPS = 8


def decline_non_finite(taps: Array) -> None:
    """For the switch. Shielding results from such taps takes longer than the original does."""
    if taps.dtype.kind in "fc" and np.count_nonzero(np.isfinite(taps)) < taps.size:
        raise Declined("a kernel that is not finite")


def run_inexact(arrangement: Arrangement, x: Array, w: Array, part: Part) -> Array:
    """As `run`, for floats and complex numbers."""
    # Without padding every tap enters every sum, so no result needs shielding from one.
    if not arrangement.padded:
        return run(arrangement, x, w, part)
    if np.count_nonzero(np.isfinite(w)) < w.size:  # This is quicker than all() on a few taps.
        return _with_non_finite_taps(arrangement, x, w, part)
    if arrangement.is_fft:
        huge = _huge_taps(w.astype(arrangement.dtypes.operands[1], copy=False))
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


def _with_non_finite_taps(arrangement: Arrangement, x: Array, w: Array, part: Part) -> Array:
    """Such a tap would meet the padding's zeros, and so reach results that it does not enter."""
    # An infinity's stand-in keeps its sign, for the product with an infinity in x.
    size = float(np.abs(w[np.isfinite(w)]).max(initial=0)) or 1.0
    tame = np.nan_to_num(w, posinf=size, neginf=-size)
    result = run_inexact(arrangement, x, tame, part)
    _add_products(result, x, np.where(np.isinf(w) & ~np.isnan(w), w, 0), part)
    # There may be very many NaNs, so their reach is found by counting, not one by one.
    ones, nans = np.broadcast_to(1.0, x.shape), np.isnan(w)
    counts = Sums(_FLOAT64, arrangement.is_fft, arrangement.threads)
    reached = run(arrange(ones, nans, part, counts), ones, nans, part) > 0.5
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
