"""SciPy's ways to say where a filter stands on an array: origins, modes and axes.

The core knows one form. Along each axis, result i is the sum over t of w[t] * x[i + t - before],
with x continued past its ends in a mode of np.pad. SciPy's conventions come down to that.
"""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..._inner import Shape
from .._shared.drop_in import AxisError, Declined

# scipy.ndimage's modes in the words of np.pad. Both have a "reflect", and mean different things.
_NDIMAGE_MODES = {
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "grid-wrap": "wrap",
    "constant": "constant",
    "grid-constant": "constant",
}


def taps_before(length: int, origin: Any = 0, flip: bool = False) -> int:
    """How many taps precede the one at `length // 2 + origin`, after the flip if there is one."""
    before = length // 2 + operator.index(origin)
    if not 0 <= before < length:
        raise ValueError(
            f"Invalid origin {origin}: with {length} taps, an origin is from {-(length // 2)} to "
            f"{(length - 1) // 2}, and any other is an invalid origin"
        )
    return length - 1 - before if flip else before


def padding_mode(mode: Any) -> str:
    """The name that np.pad has for a mode of scipy.ndimage."""
    try:
        return _NDIMAGE_MODES[mode]
    except (KeyError, TypeError):
        raise RuntimeError(
            f"boundary mode not supported: {mode!r} is not one of {', '.join(_NDIMAGE_MODES)}"
        ) from None


def check_one_covers(first: Shape, second: Shape) -> None:
    """Check the shapes of two operands for the mode "valid"."""
    if any(map(operator.lt, first, second)) and any(map(operator.gt, first, second)):
        raise ValueError(
            "For 'valid' mode, one must be at least as large as the other in every dimension, "
            f"got lengths {first} and {second}"
        )


def one_axis(axis: Any, rank: int) -> int:
    """An axis that may count from the end, as one that does not."""
    number = operator.index(axis)
    if not -rank <= number < rank:
        raise AxisError(number, rank)
    return number % rank


def chosen_axes(axes: Any, rank: int) -> Sequence[int]:
    """The axes that None (all), an integer or several integers name, in the order given."""
    if axes is None:
        return range(rank)
    if np.isscalar(axes):
        axes = [axes]
    elif not isinstance(axes, Iterable):
        raise ValueError(f"axes must be an integer, iterable of integers, or None, got {axes!r}")
    numbers = [operator.index(axis) for axis in _listed(axes)]
    for number in numbers:
        if not -rank <= number < rank:
            raise ValueError(f"specified axis: {number} is out of range for {rank} axes")
    chosen = [number % rank for number in numbers]
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"axes must be unique, got {numbers}")
    return chosen


def for_each_axis(value: Any, count: int, name: str) -> list[Any]:
    """An argument that is either one value for all of `count` axes or a sequence of as many."""
    if value is None or isinstance(value, (int, float, str)) or not np.iterable(value):
        return [value] * count
    values = _listed(value)
    if len(values) != count:
        raise RuntimeError(
            f"sequence argument must have length equal to input rank: {name} has {len(values)} "
            f"entries for {count} axes"
        )
    return values


def _listed(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, Iterator):  # A later check might decline, and leave the original nothing.
        raise Declined("an iterator for an argument")
    return list(values)


def spread(values: list[Any], axes: Sequence[int], rank: int, rest: Any) -> list[Any]:
    """An entry for every axis: `values` on `axes`, and `rest` on the others.

    As in SciPy, values for all the axes are in the array's order, whatever the order of `axes`.
    """
    if len(axes) == rank:
        return values
    given = dict(zip(axes, values, strict=True))
    return [given.get(axis, rest) for axis in range(rank)]
