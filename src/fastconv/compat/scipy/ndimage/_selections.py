"""Gives each pixel one sample of its window, with scipy.ndimage's rules for `cval` and casts."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...._inner import Array, DType, PlannedSelection, separable
from ..._shared.drop_in import Declined, Ready, Rules
from ._images import Images, as_image, real_cval, result_for
from ._windows import Window

LEAST, GREATEST = 0, -1

Steps: TypeAlias = list[Callable[[], object]]

# SciPy passes every sample through float64.
_EXACT_IN_FLOAT64 = 2**53
_IDENTITY = [(0, np.ones(1), 0, "edge")]


def real_image(value: Any) -> Array:
    """The input of a filter that selects."""
    x = as_image(value)
    if x.dtype.kind == "c":
        raise TypeError("Complex type not supported: complex numbers have no order")
    return x


def check_for_the_switch(rules: Rules, x: Array, window: Window) -> None:
    """Decline the values that SciPy gets wrong, and a window for which it only copies."""
    if rules.corrects or not x.size:
        return
    if all(length == 1 for _, length, _, _ in window.sides):
        raise Declined("a window of one sample")
    if x.dtype.kind == "f":
        if math.isnan(x.max()):
            raise Declined("a NaN, whose effect depends on the order of SciPy's steps")
    elif x.itemsize == 8 and max(int(x.max()), -int(x.min())) > _EXACT_IN_FLOAT64:
        raise Declined("integers that SciPy rounds to float64")


def ready_selection(
    rules: Rules, x: Array, window: Window, rank: int, cval: Any, output: Any
) -> Ready:
    """One filter from the input to the output."""
    check_for_the_switch(rules, x, window)
    images = Images(rules, x, result_for(rules, output, x), cval)
    return images.ready(plan_selection(images, images.x, window, rank, images.target))


def plan_selection(images: Images, x: Array, window: Window, rank: int, out: Array) -> Steps:
    """The steps that fill `out`. Both arrays are as the core takes them."""
    if window.is_separable and not window.sides:
        return [functools.partial(out.__setitem__, ..., x)]
    value = real_cval(images.cval)
    if not window.has_constant:
        constant = np.zeros((), x.dtype)
    elif not images.corrects and _is_awkward(value, x.dtype):
        raise Declined("a cval that is NaN, or that SciPy rounds")
    elif (
        fitting := _fitting(images.cval, x.dtype, rank if window.is_separable else None)
    ) is not None:
        constant = fitting
    elif not images.corrects:
        raise Declined("a cval that the dtype cannot hold")
    elif window.is_separable:
        return _side_by_side(images, x, window, rank, out)
    else:
        constant = np.empty((), x.dtype)
        _cast(np.array(value), constant, 1)
    if out.dtype == x.dtype:
        return [_select(x, window, rank, constant, out, images.threads)]
    if not images.corrects and x.dtype.kind == "f" and out.dtype == np.uint64:
        raise Declined("floats as uint64, which SciPy's filters each cast in their own way")
    is_rounded = window.has_constant and constant.item() != value
    if window.is_separable and (is_rounded or not _holds(out.dtype, x.dtype)):
        return _side_by_side(images, x, window, rank, out)
    selected = np.empty(x.shape, x.dtype)
    return [
        _select(x, window, rank, constant, selected, images.threads),
        functools.partial(_cast, selected, out, images.threads),
    ]


def _select(
    x: Array, window: Window, rank: int, constant: Array, out: Array, threads: int
) -> Callable[[], None]:
    sides, mask, _ = window
    planned = PlannedSelection(x, sides, mask, rank, constant, out, False, threads, "")

    def run() -> None:
        if planned.run():
            reached, outside = np.empty(x.shape, bool), np.asarray(np.isnan(constant))
            nans = np.asarray(np.isnan(x))
            PlannedSelection(
                nans, sides, mask, GREATEST, outside, reached, False, threads, ""
            ).run()
            np.copyto(out, np.nan, where=reached)

    return run


def _side_by_side(images: Images, x: Array, window: Window, rank: int, out: Array) -> Steps:
    """SciPy's own steps, for when the cast after each of them matters."""
    wide, selected = np.empty(x.shape), np.empty(x.shape)
    constant, steps = np.array(real_cval(images.cval)), Steps()
    for side in window.sides:
        steps += [
            functools.partial(_cast, out if steps else x, wide, images.threads),
            _select(wide, Window([side]), rank, constant, selected, images.threads),
            functools.partial(_cast, selected, out, images.threads),
        ]
    return steps


def _is_awkward(value: float, dtype: DType) -> bool:
    is_wide_integer = dtype.itemsize == 8 and dtype.kind != "f"
    return math.isnan(value) or (is_wide_integer and abs(value) >= _EXACT_IN_FLOAT64)


def _fitting(cval: Any, dtype: DType, extreme: int | None) -> Array | None:
    """The constant in the image's dtype, or None if that cannot hold it.

    One that is too far on the losing side of an `extreme` is as good as the dtype's limit.
    """
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array(float(cval), dtype)
    value = int(cval) if isinstance(cval, (int, np.integer)) else float(cval)
    stored = np.dtype(np.uint8) if dtype.kind == "b" else dtype  # To SciPy a bool is a byte.
    lowest, highest = _limits(stored)
    if extreme == LEAST:
        value = min(value, highest)
    elif extreme == GREATEST:
        value = max(value, lowest)
    return np.array(int(value), stored).view(dtype) if lowest - 1 < value < highest + 1 else None


@functools.cache
def _limits(dtype: DType) -> tuple[int, int]:
    limits = np.iinfo(dtype)
    return int(limits.min), int(limits.max)


def _holds(wide: DType, narrow: DType) -> bool:
    return bool(np.can_cast(np.uint8 if narrow.kind == "b" else narrow, wide))


def _cast(source: Array, out: Array, threads: int) -> None:
    """As SciPy stores a result. A linear filter of one weight does just that."""
    if _holds(out.dtype, source.dtype):
        out[...] = source.view(np.uint8) if source.dtype.kind == "b" else source
    elif sweep := separable(source[None], _IDENTITY, 0.0, out[None], "assign", False, threads):
        sweep.run()
