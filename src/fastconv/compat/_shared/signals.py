"""Any part of the full convolution of two arrays, as one call of the core.

NumPy's and SciPy's modes each name such a part. The full convolution is the same with its operands
swapped, so the smaller one is always the filter.
"""

import math
from typing import NamedTuple

import numpy as np

from ... import get_num_threads
from ..._inner import (
    CONV,
    Array,
    Call,
    DType,
    Options,
    Shape,
    check,
    plans,
    remember,
    settings_revision,
)
from .drop_in import Declined

_MOST_SUMMED_AXES = 3
# For how many pairs of shapes a front remembers a small fact, such as their Part.
CACHED_SHAPES = 1024


class Part(NamedTuple):
    """A box within a full convolution."""

    start: Shape
    shape: Shape
    paired: Shape = ()  # axes that are not convolved: entry i of each operand gives entry i


class Sums(NamedTuple):
    """How a part is to be summed."""

    dtype: DType
    fft: bool  # whether by an FFT, where that is cheaper
    threads: int  # or 0 for the usual number


class Arrangement(NamedTuple):
    """How two operands of known shapes and dtypes are given to the core."""

    call: Call
    is_fft: bool
    threads: int
    padded: bool
    crops: tuple[tuple[slice, ...], tuple[slice, ...]] | None  # to what the part needs of each
    order: Shape | None  # of the axes, if they must move: batch, groups, filters, summed
    shapes: tuple[Shape, Shape]  # of the operands as the core takes them


def arrange(x: Array, w: Array, part: Part, sums: Sums) -> Arrangement:
    """Plan the sums."""
    kinds = x.dtype.kind == "c", w.dtype.kind == "c"
    threads = sums.threads or get_num_threads()
    # A plan made under other settings is out of date.
    key = x.shape, w.shape, kinds, part, sums, threads, settings_revision()
    found: Arrangement | None = plans.get(key)
    return found or remember(
        key, _arrangement(x.shape, w.shape, kinds, part, sums._replace(threads=threads))
    )


def run(arrangement: Arrangement, x: Array, w: Array, part: Part) -> Array:
    """The part of the convolution of `x` with `w` backwards, in an array that owns its memory."""
    call, _, _, _, crops, order, (x_shape, w_shape) = arrangement
    result = np.empty(part.shape if order is None else call.shape, call.dtype)
    if crops is not None:
        x, w = x[crops[0]], w[crops[1]]
    if order is not None:
        x, w = x.transpose(order), w.transpose(order)
    x_dtype, w_dtype = call.operand_dtypes
    if x.dtype is not x_dtype or not x.flags.aligned:
        x = x.astype(x_dtype, copy=not x.flags.aligned)
    if w.dtype is not w_dtype or not w.flags.aligned:
        w = w.astype(w_dtype, copy=not w.flags.aligned)
    call.operation.run(
        x.reshape(x_shape), w.reshape(w_shape), result.reshape(call.shape), None, None
    )
    if order is None:
        return result
    permuted = result.reshape([part.shape[axis] for axis in order])
    return permuted.transpose(np.argsort(order)).copy()


def _arrangement(
    x_shape: Shape, w_shape: Shape, is_complex: tuple[bool, bool], part: Part, sums: Sums
) -> Arrangement:
    dtype, fft, threads = sums
    # An axis on which only x is long is a batch, and one on which only w is long lists filters.
    axes = range(len(x_shape))
    batch = [axis for axis in axes if w_shape[axis] == 1]
    filters = [axis for axis in axes if x_shape[axis] == 1 < w_shape[axis]]
    summed = [axis for axis in axes if axis not in (*batch, *filters, *part.paired)]
    if len(summed) > _MOST_SUMMED_AXES:
        raise Declined("a dense kernel on more than three axes")

    x_crop, w_crop = [slice(None)] * len(axes), [slice(None)] * len(axes)
    x_size, w_size, pads = list(x_shape), list(w_shape), [(0, 0)] * len(axes)
    for axis in (*batch, *filters, *summed):
        start, length, taps = part.start[axis], part.shape[axis], w_shape[axis]
        if axis in filters:  # Each result is one tap's product, and the last tap gives the first.
            w_crop[axis] = slice(-1 - start, -1 - start - length, -1)
            w_size[axis] = length
        else:
            first, end = start - (taps - 1), start + length  # The inputs that the part reads.
            x_crop[axis] = slice(max(first, 0), end)
            x_size[axis] = min(end, x_shape[axis]) - max(first, 0)
            pads[axis] = max(-first, 0), max(end - x_shape[axis], 0)
    crops = (tuple(x_crop), tuple(w_crop)) if filters or tuple(x_size) != x_shape else None

    order = None
    if len(axes) <= _MOST_SUMMED_AXES and not filters and not part.paired:
        batch, spatial = [], list(axes)  # The core itself merges the axes that have one tap.
    else:
        order, spatial = (*batch, *part.paired, *filters, *summed), summed
    images = math.prod(x_size[axis] for axis in batch)
    groups = math.prod(x_size[axis] for axis in part.paired)
    channels = groups * math.prod(w_size[axis] for axis in filters)
    shapes = (
        (images, groups, *([x_size[axis] for axis in spatial] or [1])),
        (channels, 1, *([w_size[axis] for axis in spatial] or [1])),
    )
    options = Options(
        padding=tuple(pads[axis] for axis in spatial) or 0,
        groups=groups,
        data_format="channels_first",
        algorithm="fft" if fft else "direct",
        or_direct=fft,
    )
    # A real operand stays real beside a complex one, which halves the products.
    real = np.empty(0, dtype).real.dtype
    x, w = (
        np.broadcast_to(np.empty((), dtype if own else real), shape)
        for own, shape in zip(is_complex, shapes, strict=True)
    )
    call = check(CONV, x, w, None, None, options, threads)[0]
    return Arrangement(
        call, call.operation.algorithm == "fft", threads, any(map(any, pads)), crops, order, shapes
    )
