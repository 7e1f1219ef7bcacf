"""What the core's image filters need of their arrays. `_fastconv.pyi` describes the filters.

Along each axis, result i reads x[i + t - before] for each t of its window, where a mode of np.pad
continues x past its ends. The arrays hold bool, integers, float32 or float64, and must be as
`for_the_core` gives them.
"""

import numpy as np

from .._arrays.dtypes import native
from .._problem.types import Array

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
