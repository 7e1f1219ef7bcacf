"""Repeats a binary erosion or dilation."""

import itertools
from typing import NamedTuple

import numpy as np

from ...._inner import Array, PlannedSelection, spread_front
from ._selections import GREATEST, LEAST
from ._windows import Window

# On a Zen 3, following one pixel of a front takes as long as a round over so many pixels.
_PIXELS_PER_FRONT_PIXEL = 200
# A round's own calls take as long as following so many.
_FRONT_PIXELS_PER_ROUND = 200
# With no more rounds than this, looking for an early end costs more than it can save.
_FEW_ROUNDS = 4


class Rounds(NamedTuple):
    """Each reads the whole result of the one before it."""

    window: Window
    extreme: int  # LEAST to erode, GREATEST to dilate
    times: int  # below 1, until nothing changes
    mask: Array | None  # of the pixels that may change
    outside: Array
    threads: int


def run_rounds(x: Array, rounds: Rounds, out: Array) -> Array:
    """The result, in `out` or in a new array. `out` is dense, and overlaps nothing."""
    window, count = rounds.window, rounds.times
    if rounds.mask is None and count > 1 and window.mask is None:
        # Repeating a box gives a larger one, and the image's length is as far as that need reach.
        def repeated(reach: int, axis: int) -> int:
            return min(reach * count, x.shape[axis])

        sides = [
            (
                axis,
                repeated(before, axis) + 1 + repeated(length - 1 - before, axis),
                repeated(before, axis),
                mode,
            )
            for axis, length, before, mode in window.sides
        ]
        rounds = rounds._replace(window=Window(sides), times=1)
    if rounds.mask is None and rounds.times == 1:
        return _one_round(x.view(bool) if x.itemsize == 1 else _truth(x), rounds, out)
    rounds = rounds._replace(mask=None if rounds.mask is None else _truth(rounds.mask))
    centre = tuple(before for _, _, before, _ in window.sides)
    has_fronts = x.ndim <= 3 and (window.mask is None or window.mask[centre])
    current = _truth(x)
    for done in itertools.count(1):
        _one_round(current, rounds, out)
        if done == count:
            break
        if not 1 <= count <= done + _FEW_ROUNDS:
            front = np.not_equal(current, out, out=current)
            changed = np.count_nonzero(front)
            if not changed:
                break
            if has_fronts and changed < x.size // _PIXELS_PER_FRONT_PIXEL + _FRONT_PIXELS_PER_ROUND:
                _follow_front(front, rounds._replace(times=max(count - done, 0)), out)
                break
        current, out = out, current
    return out


def _truth(array: Array) -> Array:
    """A new dense array whose bytes are 0 and 1. A bool array from an image file may hold 255."""
    values = array.view(np.uint8) if array.dtype.kind == "b" else array
    return np.not_equal(values, 0, out=np.empty(array.shape, bool))


def _one_round(x: Array, rounds: Rounds, out: Array) -> Array:
    sides, structure, _ = rounds.window
    if structure is not None and not structure.any():
        out[...] = rounds.extreme == LEAST
    else:
        PlannedSelection(
            x, sides, structure, rounds.extreme, rounds.outside, out, True, rounds.threads, ""
        ).run()
    if rounds.mask is not None:  # This is several times as fast as np.where.
        out ^= x
        out &= rounds.mask
        out ^= x
    return out


def _follow_front(front: Array, rounds: Rounds, out: Array) -> None:
    """Later rounds need look only around the pixels that the last one has changed."""
    open_ = np.not_equal(out, rounds.extreme == GREATEST, out=np.empty_like(out))
    if rounds.mask is not None:
        open_ &= rounds.mask
    shape, before = [1, 1, 1], [0, 0, 0]
    for axis, length, own_before, _ in rounds.window.sides:
        shape[axis - out.ndim], before[axis - out.ndim] = length, own_before
    mask = rounds.window.mask
    structure = np.ones(shape, bool) if mask is None else mask.reshape(shape)
    volume = (1,) * (3 - out.ndim) + out.shape
    # A pixel has changed if it is open before the fronts pass, and not after.
    out ^= open_
    spread_front(
        front.reshape(volume), open_.reshape(volume), structure, before, min(rounds.times, out.size)
    )
    out ^= open_
