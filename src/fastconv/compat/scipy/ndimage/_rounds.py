"""Repeats a binary erosion or dilation."""

import itertools
from typing import NamedTuple

import numpy as np

from ...._inner import Array, PlannedSelection, spread_front
from ._selections import GREATEST, LEAST
from ._windows import Window

# A round over the whole image costs about as much as following this many pixels of a front. Past
# so many rounds, fronts are quicker on any image. Both were timed on a Zen 3.
_PIXELS_PER_ROUND = 16384
_MOST_WHOLE_ROUNDS = 24


class Rounds(NamedTuple):
    """Each reads the whole result of the one before it."""

    window: Window
    extreme: int  # LEAST to erode, GREATEST to dilate
    count: int  # below 1, until nothing changes
    mask: Array | None  # of the pixels that may change
    outside: Array
    threads: int


def run_rounds(x: Array, rounds: Rounds, out: Array) -> Array:
    """The result, in `out` or in a new array. `out` is dense, and overlaps nothing."""
    window, count = rounds.window, rounds.count
    if rounds.mask is None and count > 1 and window.mask is None:
        # Repeating a box gives a larger one, and the image's length is as far as that need reach.
        def times(reach: int, axis: int) -> int:
            return min(reach * count, x.shape[axis])

        sides = [
            (
                axis,
                times(before, axis) + 1 + times(length - 1 - before, axis),
                times(before, axis),
                mode,
            )
            for axis, length, before, mode in window.sides
        ]
        rounds = rounds._replace(window=Window(sides), count=1)
    if rounds.mask is None and rounds.count == 1:
        return _one_round(x.view(bool) if x.itemsize == 1 else _truth(x), rounds, out)
    rounds = rounds._replace(mask=None if rounds.mask is None else _truth(rounds.mask))
    current = _truth(x)
    is_few = 1 <= count <= min(x.size // _PIXELS_PER_ROUND + 2, _MOST_WHOLE_ROUNDS)
    centre = tuple(before for _, _, before, _ in window.sides)
    if not is_few and x.ndim <= 3 and (window.mask is None or window.mask[centre]):
        return _follow_fronts(current, rounds, out)
    for number in itertools.count(1):
        _one_round(current, rounds, out)
        if number == count or (not is_few and np.array_equal(current, out)):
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


def _follow_fronts(x: Array, rounds: Rounds, out: Array) -> Array:
    """The first round sees to the border. Later ones look only where the last has changed."""
    front = np.not_equal(x, _one_round(x, rounds, out), out=x)
    open_ = np.not_equal(out, rounds.extreme == GREATEST, out=np.empty_like(out))
    if rounds.mask is not None:
        open_ &= rounds.mask
    shape, before = [1, 1, 1], [0, 0, 0]
    for axis, length, own_before, _ in rounds.window.sides:
        shape[axis - x.ndim], before[axis - x.ndim] = length, own_before
    mask = rounds.window.mask
    structure = np.ones(shape, bool) if mask is None else mask.reshape(shape)
    volume = (1,) * (3 - x.ndim) + x.shape
    # A pixel has changed if it is open before the fronts pass, and not after.
    out ^= open_
    later = min(rounds.count - 1, x.size) if rounds.count > 1 else 0
    spread_front(front.reshape(volume), open_.reshape(volume), structure, before, later)
    out ^= open_
    return out
