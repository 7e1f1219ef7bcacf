"""Image filters that read an array once and write it once, with the bits of `scipy.ndimage`.

All are correlations: out[i] = sum over t of weights[t] * x[i + t - before], where a mode of np.pad
continues x past its ends. The arrays hold bool, integers, float32 or float64, and must be as
`for_the_core` gives them. `_fastconv.pyi` describes the two functions, which only plan.
"""

import numpy as np

from .._arrays.dtypes import native
from .._fastconv import PlannedSweep, correlate_dense, separable
from .._problem.types import Array

__all__ = ["AxisPass", "PlannedSweep", "correlate_dense", "for_the_core", "overlap", "separable"]

# The axis, 1-D weights or the size of a box whose mean is taken, `before`, and the mode.
AxisPass = tuple[int, Array | int, int, str]


def overlap(x: Array, out: Array) -> bool:
    """Whether two arrays may share memory."""
    # Two arrays that each own their memory cannot, which is far quicker to see.
    both_own = x.flags.owndata and out.flags.owndata
    return x is out or (not both_own and bool(np.may_share_memory(x, out)))


def for_the_core(x: Array, out: Array, overlapping: bool) -> tuple[Array, Array]:
    """The arrays, or stand-ins that are aligned, in native byte order and apart in memory.

    A stand-in for `out` is empty, and the caller copies it back.
    """
    if not (out.flags.aligned and out.dtype.isnative):
        out, overlapping = np.empty_like(out, native(out.dtype)), False
    if overlapping or not (x.flags.aligned and x.dtype.isnative):
        x = x.astype(native(x.dtype))
    return x, out
