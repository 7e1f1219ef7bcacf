"""The binary morphology of scipy.ndimage. `brute_force` changes no result, and is ignored."""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...._inner import Array, overlap
from ..._shared.drop_in import Declined, Ready, Rules, drop_in
from .._arguments import chosen_axes, for_each_axis, spread
from ._images import as_image, result_for
from ._rounds import Rounds, run_rounds
from ._selections import GREATEST, LEAST
from ._windows import Neighbours, Window, masked_window, mirrored, placed


class _Given(NamedTuple):
    """The arguments that all four functions take."""

    structure: Any
    iterations: Any
    mask: Any
    border_value: Any
    origin: Any
    axes: Any


@drop_in("scipy.ndimage")
def binary_erosion(
    rules: Rules,
    /,
    input: ArrayLike,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Ready:
    """Whether all of the structure fits.

    Only pixels under `mask` change. With `iterations` below 1, it goes on until none does.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.binary_erosion([0, 1, 1, 1, 0, 0, 0, 1]).tolist()
        [False, False, True, False, False, False, False, False]
    """
    given = _Given(structure, iterations, mask, border_value, origin, axes)
    return _in_turn(rules, input, given, [LEAST], output)


@drop_in("scipy.ndimage")
def binary_dilation(
    rules: Rules,
    /,
    input: ArrayLike,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Ready:
    """Whether the mirrored structure meets anything. The arguments are those of the erosion.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.binary_dilation([0, 1, 1, 1, 0, 0, 0, 1]).tolist()
        [True, True, True, True, True, False, True, True]
    """
    given = _Given(structure, iterations, mask, border_value, origin, axes)
    return _in_turn(rules, input, given, [GREATEST], output)


@drop_in("scipy.ndimage")
def binary_opening(
    rules: Rules,
    /,
    input: ArrayLike,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Ready:
    """Erosions and then as many dilations, which removes small objects.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.binary_opening([0, 1, 1, 1, 0, 0, 0, 1]).tolist()
        [False, True, True, True, False, False, False, False]
    """
    given = _Given(structure, iterations, mask, border_value, origin, axes)
    return _in_turn(rules, input, given, [LEAST, GREATEST], output)


@drop_in("scipy.ndimage")
def binary_closing(
    rules: Rules,
    /,
    input: ArrayLike,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Ready:
    """Dilations and then as many erosions, which fills small holes.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.binary_closing([0, 1, 1, 1, 0, 0, 0, 1]).tolist()
        [False, True, True, True, False, False, False, False]
    """
    given = _Given(structure, iterations, mask, border_value, origin, axes)
    return _in_turn(rules, input, given, [GREATEST, LEAST], output)


def _in_turn(rules: Rules, image: Any, given: _Given, extremes: list[int], output: Any) -> Ready:
    try:
        count = operator.index(given.iterations)
    except TypeError:
        raise TypeError(
            f"iterations parameter should be an integer, got {given.iterations!r}"
        ) from None
    x = as_image(image)
    if x.dtype.kind == "c" or (isinstance(output, np.ndarray) and output.dtype.kind == "c"):
        raise TypeError("Complex type not supported")
    # As in SciPy, an `output` that is no array is ignored.
    out = result_for(rules, output if isinstance(output, np.ndarray) else bool, x)
    mask = None if given.mask is None else as_image(given.mask, "?bBhHiIlLqQfd")
    if mask is not None and mask.shape != x.shape:
        raise RuntimeError(f"mask and input must have equal sizes, got {mask.shape} and {x.shape}")
    outside = np.array(operator.index(given.border_value) != 0)
    stages = [
        Rounds(_window(rules, x, given, extreme), extreme, count, mask, outside, rules.threads)
        for extreme in extremes
    ]
    if not rules.corrects:
        _check_for_the_switch(x, stages[0], out)

    def run() -> Array:
        source = x
        for stage in stages:
            is_direct = stage is stages[-1] and output is not out
            source = run_rounds(source, stage, out if is_direct else np.empty(x.shape, bool))
        if source is not out:
            out[...] = source
        return out

    return run


def _window(rules: Rules, x: Array, given: _Given, extreme: int) -> Window:
    chosen = chosen_axes(given.axes, x.ndim)
    structure = (
        _cross(len(chosen)) if given.structure is None else np.asarray(given.structure, bool)
    )
    origin = given.origin
    if extreme == GREATEST:
        flipped = mirrored(Neighbours(None, structure, None, origin, given.axes), x.ndim)
        structure, origin = np.asarray(flipped.footprint), flipped.origin
    if structure.ndim != len(chosen):
        raise RuntimeError(
            f"structure and input must have same dimensionality: structure.ndim ({structure.ndim}) "
            f"must match len(axes) ({len(chosen)})"
        )
    if not structure.size:
        raise RuntimeError(f"structure must not be empty, got shape {structure.shape}")
    origins = spread(for_each_axis(origin, len(chosen), "origin"), chosen, x.ndim, 0)
    for axis, length in zip(sorted(chosen), structure.shape, strict=True):
        if not 0 <= length // 2 + origins[axis] < length:
            raise Declined("an origin outside the structure")
    sides = placed(structure.shape, chosen, x.ndim, origin)
    if structure.all():
        return Window([(*side, "constant") for side in sides])
    return masked_window(rules, x.shape, sides, structure, "constant")


@functools.cache
def _cross(rank: int) -> Array:
    """The centre and its nearest neighbours."""
    return np.asarray(np.abs(np.indices([3] * rank) - 1).sum(axis=0) <= 1)


def _check_for_the_switch(x: Array, rounds: Rounds, out: Array) -> None:
    mask = rounds.mask
    if mask is not None and overlap(mask, out):
        raise Declined("an output that overwrites the mask")
    if rounds.times == 1:
        return
    if out.dtype.kind != "b" or (mask is not None and mask.itemsize > 1):
        raise Declined("an output or a mask that SciPy's later rounds read as bytes")
    if any(length > x.shape[axis] for axis, length, _, _ in rounds.window.sides):
        raise Declined("rounds of a structure that is larger than the image")
