"""Image filters that read an array once and write it once.

All are correlations: out[i] = sum over t of weights[t] * x[i + t - before], where a mode of np.pad
continues x past its ends. A weight of zero enters no sum. The arrays hold bool, integers, float32
or float64; integer results are truncated and wrap.

`combine` says how the result r meets `out`, in that dtype: "assign" (r), "add" (out + r), "square"
(r**2), "add_square" (out + r**2), and "square_root" and "add_square_root", the roots of those two.

Both functions return False, having written nothing, if the inputs of one vector of results would
not fit the workspace, or if dense weights extend along more than three axes.
"""

from collections.abc import Sequence

import numpy as np

from . import _fastconv
from ._arrays.dtypes import native
from ._types import Array

# The axis, 1-D weights or the size of a box whose mean is taken, `before`, and the mode.
AxisPass = tuple[int, Array | int, int, str]


def separable(
    x: Array, passes: Sequence[AxisPass], value: float, out: Array, combine: str = "assign"
) -> bool:
    """Run the passes one after another. An integer `out` truncates the result of each."""
    x, result = _as_the_core_needs(x, out)
    done = _fastconv.separable(x, passes, value, result, combine)
    if result is not out:
        out[...] = result
    return done


def correlate_dense(
    x: Array,
    weights: Array,
    places: Sequence[tuple[int, int]],
    mode: str,
    value: float,
    out: Array,
    combine: str = "assign",
) -> bool:
    """Correlate with dense weights. Each of their axes has a place: an axis of x, and `before`.

    As in SciPy, a dense weight of at most float64's epsilon counts as zero.
    """
    x, result = _as_the_core_needs(x, out)
    done = _fastconv.correlate_dense(x, weights, places, mode, value, result, combine)
    if result is not out:
        out[...] = result
    return done


def _as_the_core_needs(x: Array, out: Array) -> tuple[Array, Array]:
    """The arrays or copies of them: aligned, in native byte order and apart in memory."""
    x_flags, out_flags = x.flags, out.flags
    if not (out_flags.aligned and out.dtype.isnative):
        out = out.astype(native(out.dtype))
    # Two arrays that each own their memory cannot overlap, which is far quicker to see.
    both_own = x_flags.owndata and out_flags.owndata and x is not out
    apart = both_own or not np.may_share_memory(x, out)
    if not (apart and x_flags.aligned and x.dtype.isnative):
        x = x.astype(native(x.dtype))
    return x, out
