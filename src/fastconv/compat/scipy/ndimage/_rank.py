"""The rank filters of scipy.ndimage, with its minimum and maximum filters."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ...._inner import Array, native
from ..._shared.drop_in import Declined, Ready, Rules, drop_in
from .._arguments import one_axis
from ._images import result_for
from ._selections import GREATEST, LEAST, ready_selection, real_image
from ._windows import Neighbours, RankedWindow, Window, line, window_of_extremes

# Along one axis SciPy keeps a heap. From about this many samples that is as fast, on a Zen 3.
_LONGEST_SWITCHED_LINE = 4096
# A longer window would not fit the workspace, and be read again for each bit of the result.
_LONGEST_LINE = 200_000


class _Pixels(NamedTuple):
    """What is filtered, what lies around it, and where the result goes."""

    input: Any
    cval: Any
    output: Any


@drop_in("scipy.ndimage")
def median_filter(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The median of each window. Of an even count, it is the upper of the middle two.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.median_filter([1, 9, 2, 3, 8], 3).tolist()
        [1, 2, 3, 3, 8]
    """
    return _ranked(
        rules,
        _Pixels(input, cval, output),
        Neighbours(size, footprint, mode, origin, axes),
        lambda count: count // 2,
    )


@drop_in("scipy.ndimage")
def rank_filter(
    rules: Rules,
    /,
    input: ArrayLike,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The sample of each window that has this rank. The least has 0, and the greatest -1.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.rank_filter([1, 9, 2, 3, 8], -2, 5).tolist()
        [9, 3, 8, 8, 8]
    """
    rank = operator.index(rank)
    return _ranked(
        rules,
        _Pixels(input, cval, output),
        Neighbours(size, footprint, mode, origin, axes),
        lambda _: rank,
    )


@drop_in("scipy.ndimage")
def percentile_filter(
    rules: Rules,
    /,
    input: ArrayLike,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The sample at a percentile of each window. A negative one counts from 100.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.percentile_filter([1, 9, 2, 3, 8], 25, 5).tolist()
        [1, 1, 2, 3, 3]
    """

    def rank_in(count: int) -> int:
        share = percentile + 100.0 if percentile < 0.0 else percentile
        if share < 0 or share > 100:
            raise RuntimeError(f"invalid percentile: it must be from -100 to 100, got {percentile}")
        return count - 1 if share == 100.0 else int(float(count) * share / 100.0)

    return _ranked(
        rules,
        _Pixels(input, cval, output),
        Neighbours(size, footprint, mode, origin, axes),
        rank_in,
    )


@drop_in("scipy.ndimage")
def minimum_filter(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The least sample of each window.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.minimum_filter([1, 9, 2, 3, 8], 3).tolist()
        [1, 1, 2, 2, 3]
    """
    x = real_image(input)
    window = window_of_extremes(rules, x.shape, Neighbours(size, footprint, mode, origin, axes))
    return ready_selection(rules, x, window, LEAST, cval, output)


@drop_in("scipy.ndimage")
def minimum_filter1d(
    rules: Rules,
    /,
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Ready:
    """The least of `size` neighbours along one axis.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.minimum_filter1d([1, 9, 2, 3, 8], 3).tolist()
        [1, 1, 2, 2, 3]
    """
    x = real_image(input)
    return ready_selection(rules, x, _along(x, axis, size, origin, mode), LEAST, cval, output)


@drop_in("scipy.ndimage")
def maximum_filter(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The greatest sample of each window.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.maximum_filter([1, 9, 2, 3, 8], 3).tolist()
        [9, 9, 9, 8, 8]
    """
    x = real_image(input)
    window = window_of_extremes(rules, x.shape, Neighbours(size, footprint, mode, origin, axes))
    return ready_selection(rules, x, window, GREATEST, cval, output)


@drop_in("scipy.ndimage")
def maximum_filter1d(
    rules: Rules,
    /,
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Ready:
    """The greatest of `size` neighbours along one axis.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.maximum_filter1d([1, 9, 2, 3, 8], 3).tolist()
        [9, 9, 9, 8, 8]
    """
    x = real_image(input)
    return ready_selection(rules, x, _along(x, axis, size, origin, mode), GREATEST, cval, output)


def _along(x: Array, axis: Any, size: Any, origin: Any, mode: Any) -> Window:
    axis = one_axis(axis, x.ndim)
    if size < 1:
        raise RuntimeError(f"incorrect filter size: it must be at least 1, got {size}")
    return Window([line(axis, operator.index(size), origin, mode)], is_separable=True)


def _ranked(
    rules: Rules, pixels: _Pixels, neighbours: Neighbours, rank_in: Callable[[int], int]
) -> Ready:
    x = real_image(pixels.input)
    ranked = RankedWindow(rules, x.shape, neighbours)
    rank, count = rank_in(ranked.count), ranked.count
    if not -count <= rank < count:
        raise RuntimeError(f"rank not within filter footprint size: got {rank} of {count} samples")
    rank %= count
    window, out = ranked.for_rank(rank), result_for(rules, pixels.output, x)
    if rank == count - 1:
        rank = GREATEST
    elif rank != LEAST and x.ndim == 1:
        _check_line(rules, x, window, out)
    return ready_selection(rules, x, window, rank, pixels.cval, out)


def _check_line(rules: Rules, x: Array, window: Window, out: Array) -> None:
    """SciPy has other code for one axis, with other faults."""
    length = window.sides[0][1]
    if length > (_LONGEST_LINE if rules.corrects else _LONGEST_SWITCHED_LINE):
        raise Declined("a window on one axis so long that SciPy's heap is faster")
    if rules.corrects:
        return
    if window.mask is not None or length > x.size:
        raise Declined("a window on one axis that has holes, or is longer than the array")
    if (
        x.dtype.kind == "b"
        or not x.dtype.isnative
        or out.dtype != x.dtype
        or not out.flags.c_contiguous
    ):
        raise Declined("a rank on one axis whose result SciPy converts")
    if any(array.dtype.num != native(array.dtype).num for array in (x, out)):
        raise Declined("a rank on one axis of a C type that SciPy may refuse")
