"""Any part of the full convolution of two arrays, as one call of the core.

NumPy's and SciPy's modes each name such a part. The full convolution is the same with its operands
swapped, so the smaller one is always the filter.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..._inner import (
    Array,
    DType,
    Dtypes,
    Operation,
    Shape,
    Sizes,
    Wishes,
    dtypes_of,
    get_num_threads,
    plan_operation,
    plans,
    real_dtype,
    remember,
    settings_revision,
)
from .drop_in import Declined

_MOST_SUMMED_AXES = 3
_FILTER_AXES = (0, 1, 2, 3, 4)
_WHOLE = slice(None)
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

    operation: Operation
    dtypes: Dtypes
    is_fft: bool
    threads: int
    padded: bool
    crops: tuple[tuple[slice, ...], tuple[slice, ...]] | None  # to what the part needs of each
    order: Shape | None  # of the axes, if they must move: batch, groups, filters, summed
    shapes: tuple[Shape, Shape, Shape]  # of the operands and the result, as the core takes them


def arrange(x: Array, w: Array, part: Part, sums: Sums) -> Arrangement:
    """Plan the sums."""
    kinds = x.dtype.kind == "c", w.dtype.kind == "c"
    threads = sums.threads or get_num_threads()
    # A plan made under other settings is out of date.
    key = x.shape, w.shape, kinds, part, sums, threads, settings_revision()
    found: Arrangement | None = plans.get(key)
    return found or remember(key, _arrangement(x.shape, w.shape, kinds, part, sums, threads))


def run(arrangement: Arrangement, x: Array, w: Array, part: Part) -> Array:
    """The part of the convolution of `x` with `w` backwards, in an array that owns its memory."""
    operation, dtypes, _, _, _, crops, order, (x_shape, w_shape, y_shape) = arrangement
    result = np.empty(part.shape if order is None else y_shape, dtypes.result)
    if crops is not None:
        x, w = x[crops[0]], w[crops[1]]
    if order is not None:
        x, w = x.transpose(order), w.transpose(order)
    x_dtype, w_dtype = dtypes.operands
    if x.dtype is not x_dtype or not x.flags.aligned:
        x = x.astype(x_dtype, copy=not x.flags.aligned)
    if w.dtype is not w_dtype or not w.flags.aligned:
        w = w.astype(w_dtype, copy=not w.flags.aligned)
    operation.run(x.reshape(x_shape), w.reshape(w_shape), result.reshape(y_shape), None, None)
    if order is None:
        return result
    permuted = result.reshape([part.shape[axis] for axis in order])
    return permuted.transpose(np.argsort(order)).copy()


def _arrangement(
    x_shape: Shape,
    w_shape: Shape,
    is_complex: tuple[bool, bool],
    part: Part,
    sums: Sums,
    threads: int,
) -> Arrangement:
    # An axis on which only x is long is a batch, and one on which only w is long lists filters.
    batch: list[int] = []
    filters: list[int] = []
    summed: list[int] = []
    x_crop, w_crop = [_WHOLE] * len(x_shape), [_WHOLE] * len(x_shape)
    x_size, w_size, before = list(x_shape), list(w_shape), [0] * len(x_shape)
    padded = False
    for axis, (size, taps, start, length) in enumerate(
        zip(x_shape, w_shape, part.start, part.shape, strict=True)
    ):
        if axis in part.paired:
            continue
        if size == 1 < taps:  # Each result is one tap's product, and the last tap gives the first.
            filters.append(axis)
            w_crop[axis], w_size[axis] = slice(-1 - start, -1 - start - length, -1), length
            continue
        (batch if taps == 1 else summed).append(axis)
        first, end = start - (taps - 1), start + length  # The inputs that the part reads.
        padded |= first < 0 or end > size
        first, before[axis] = (first, 0) if first > 0 else (0, -first)
        x_crop[axis], x_size[axis] = slice(first, end), min(end, size) - first
    if len(summed) > _MOST_SUMMED_AXES:
        raise Declined("a dense kernel on more than three axes")
    inputs, kernel, outputs, pads = tuple(x_size), tuple(w_size), part.shape, tuple(before)
    crops = (tuple(x_crop), tuple(w_crop)) if filters or inputs != x_shape else None

    # Where no axis must move, the core itself merges those that have one tap.
    order, images, groups, channels = None, 1, 1, 1
    if filters or part.paired or len(x_shape) > _MOST_SUMMED_AXES:
        order = (*batch, *part.paired, *filters, *summed)
        images = math.prod(x_size[axis] for axis in batch)
        groups = math.prod(x_size[axis] for axis in part.paired)
        channels = math.prod(w_size[axis] for axis in filters)
        inputs, kernel, outputs = (
            tuple(sizes[axis] for axis in summed) or (1,) for sizes in (inputs, kernel, outputs)
        )
        pads = tuple(before[axis] for axis in summed) or (0,)
    ones = (1,) * len(kernel)
    axes = _FILTER_AXES[: len(kernel) + 2]
    sizes = Sizes(
        images, groups, 1, channels, inputs, outputs, kernel, ones, ones, pads, False, axes
    )
    dtypes = _dtypes(sums.dtype, is_complex)
    operation = plan_operation(
        dtypes.arithmetic, sizes, Wishes("fft" if sums.fft else "direct", threads, sums.fft)
    )
    channels *= groups
    shapes = (images, groups, *inputs), (channels, 1, *kernel), (images, channels, *outputs)
    is_fft = sums.fft and operation.algorithm == "fft"
    return Arrangement(operation, dtypes, is_fft, threads, padded, crops, order, shapes)


@functools.cache
def _dtypes(dtype: DType, is_complex: tuple[bool, bool]) -> Dtypes:
    """A real operand stays real beside a complex one, which halves the products."""
    return dtypes_of("forward", *(dtype if own else real_dtype(dtype) for own in is_complex))
