"""The arguments that say which neighbours a rank filter or a morphological one looks at."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...._inner import Array, Shape
from ..._shared.drop_in import Declined, Rules, warn
from .._arguments import chosen_axes, for_each_axis, padding_mode, spread, taps_before
from ._weights import check_reflections

_MOST_AXES = 3

# The axis, the window's length, the samples before the result, and a mode of np.pad.
Side = tuple[int, int, int, str]


class Window(NamedTuple):
    """It has a side for each axis along which it extends."""

    sides: list[Side]
    mask: Array | None = None  # with an axis for each side, or None for the whole box
    is_separable: bool = False  # whether SciPy takes one side after another, and casts after each

    @property
    def has_constant(self) -> bool:
        return any(side[3] == "constant" for side in self.sides)


class Neighbours(NamedTuple):
    """A caller's description of a window."""

    size: Any
    footprint: Any
    mode: Any
    origin: Any
    axes: Any
    structure: Any = None


def line(axis: int, size: Any, origin: Any, mode: Any) -> Side:
    """One side of a box."""
    return axis, size, taps_before(size, origin), padding_mode(mode)


def window_of_extremes(rules: Rules, shape: Shape, given: Neighbours) -> Window:
    """As `minimum_filter` and `maximum_filter` read their arguments."""
    size, footprint, mode, origin, axes, structure = given
    _check_one_description(rules, given)
    if footprint is not None:
        footprint = np.asarray(footprint, bool)
    if structure is not None:
        structure = np.asarray(structure, np.float64)
        footprint = np.ones(structure.shape, bool) if footprint is None else footprint
        if structure.any() or structure.shape != footprint.shape or not footprint.any():
            raise Declined("a structure that is not flat")
    elif footprint is not None:
        count = np.count_nonzero(footprint)
        if not count:
            raise ValueError("All-zero footprint is not supported.")
        if count == footprint.size:
            size, footprint = footprint.shape, None
    elif size is None:
        raise RuntimeError("no footprint provided: give `size` or `footprint`")
    chosen = chosen_axes(axes, len(shape))
    if footprint is not None:
        sides = placed(footprint.shape, chosen, len(shape), origin)
        if not rules.corrects and len(chosen) < len(shape) and np.any(origin):
            raise Declined("an origin on only some axes, which older SciPy refuses")
        return masked_window(rules, shape, sides, footprint, mode)
    sizes = for_each_axis(size, len(chosen), "size")
    origins = for_each_axis(origin, len(chosen), "origin")
    modes = for_each_axis(mode, len(chosen), "mode")
    lines = [
        line(axis, int(sizes[index]), origins[index], modes[index])
        for index, axis in enumerate(chosen)
        if sizes[index] > 1
    ]
    return Window(lines, is_separable=True)


class RankedWindow:
    """As the rank filters read their arguments. What `mode` may be depends on the rank."""

    def __init__(self, rules: Rules, shape: Shape, given: Neighbours) -> None:
        _check_one_description(rules, given)
        self._rules, self._shape, self._mode = rules, shape, given.mode
        self._chosen = chosen_axes(given.axes, len(shape))
        self._footprint: Array | None = None
        if given.footprint is not None:
            self._footprint = np.asarray(given.footprint, bool)
            lengths, self.count = self._footprint.shape, int(np.count_nonzero(self._footprint))
        elif given.size is None:
            raise RuntimeError("no footprint or filter size provided: give one of the two")
        else:
            sizes = for_each_axis(given.size, len(self._chosen), "size")
            lengths = tuple(map(operator.index, sizes))
            if min(lengths, default=0) < 0:
                raise ValueError(f"negative dimensions are not allowed, got size {lengths}")
            self.count = math.prod(lengths)
        if self.count == math.prod(lengths):
            self._footprint = None
        self._sides = placed(lengths, self._chosen, len(shape), given.origin)

    def for_rank(self, rank: int) -> Window:
        if self._footprint is not None or 0 < rank < self.count - 1:
            return masked_window(self._rules, self._shape, self._sides, self._footprint, self._mode)
        modes = for_each_axis(self._mode, len(self._chosen), "mode")
        by_axis = dict(zip(self._chosen, modes, strict=True))
        sides = [(*side, padding_mode(by_axis[side[0]])) for side in self._sides]
        return Window(sides, is_separable=True)


def placed(
    lengths: Shape, chosen: Sequence[int], rank: int, origin: Any
) -> list[tuple[int, int, int]]:
    """The sides of a footprint, but for their modes. Its axes are in the array's order."""
    if len(lengths) != len(chosen) or 0 in lengths:
        raise RuntimeError(
            f"footprint.ndim ({len(lengths)}) must match len(axes) ({len(chosen)}), and no axis "
            f"may be empty: the footprint has shape {lengths}"
        )
    origins = spread(for_each_axis(origin, len(chosen), "origin"), chosen, rank, 0)
    sides = [
        (axis, length, taps_before(length, origins[axis]))
        for axis, length in zip(sorted(chosen), lengths, strict=True)
    ]
    return [side for side in sides if side[1] > 1]


def masked_window(
    rules: Rules, shape: Shape, sides: list[tuple[int, int, int]], mask: Array | None, mode: Any
) -> Window:
    """A window that SciPy reads all at once."""
    if not isinstance(mode, str) and np.iterable(mode):
        raise RuntimeError("A sequence of modes is not supported for non-separable footprints")
    padding = padding_mode(mode)
    if len(sides) > _MOST_AXES:
        raise Declined("a footprint on more than three axes")
    if padding == "symmetric" and not rules.corrects:
        check_reflections(shape, [(axis, before) for axis, _, before in sides])
    return Window([(*side, padding) for side in sides], None if mask is None else mask.squeeze())


def mirrored(given: Neighbours, rank: int) -> Neighbours:
    """The neighbours of a dilation, as those of a maximum filter."""
    footprint, structure = (
        None if each is None else np.flip(each) for each in (given.footprint, given.structure)
    )
    count = len(chosen_axes(given.axes, rank))
    if footprint is None and structure is None:
        lengths = for_each_axis(given.size, count, "size")
    else:
        lengths = list(np.shape(structure if footprint is None else footprint))  # type: ignore[arg-type]
    if len(lengths) < count:
        raise Declined("a footprint with too few axes")
    origins = [
        -origin - (1 - operator.index(length) % 2)
        for origin, length in zip(
            for_each_axis(given.origin, count, "origin"), lengths, strict=False
        )
    ]
    return given._replace(footprint=footprint, structure=structure, origin=origins)


def _check_one_description(rules: Rules, given: Neighbours) -> None:
    if given.size is not None and given.footprint is not None:
        if not rules.corrects:
            raise Declined("both a size and a footprint")
        warn("ignoring size because footprint is set", UserWarning)
