"""The filters of scipy.ndimage whose weights the caller gives."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...._inner import Array, Shape, correlate_dense, separable
from ..._shared.drop_in import Declined, Ready, Rules
from ..._shared.operands import flipped
from .._arguments import chosen_axes, for_each_axis, one_axis, padding_mode, spread, taps_before
from ._images import Images, Planner, as_operands, plan, result_for

_MOST_DENSE_AXES = 3
# SciPy reflects wrongly once a dense kernel reaches back this many times the length of an axis.
_FAULTY_REFLECTIONS = 4


class Arguments(NamedTuple):
    """Those that all four functions take. With `flip`, they convolve."""

    input: Any
    weights: Any
    output: Any
    mode: Any
    cval: Any
    origin: Any
    flip: bool


def dense(rules: Rules, given: Arguments, axes: Any) -> Ready:
    """`correlate` or `convolve`."""
    x, w = as_operands(given.input, given.weights, given.cval)
    is_usual = axes is None and type(given.origin) is int
    places = (_kept_places if is_usual else _places)(
        w.shape, x.ndim, given.origin, axes, given.flip
    )
    out = result_for(rules, given.output, x, promote=True, complex_weights=w.dtype.kind == "c")
    if not isinstance(given.mode, str) and np.iterable(given.mode):
        raise RuntimeError("A sequence of modes is not supported with dense weights")
    padding = padding_mode(given.mode)
    if padding == "symmetric" and not rules.corrects:
        check_reflections(x.shape, places)

    def planner_of(real: Array) -> Planner:
        return lambda x, value, out: correlate_dense(
            x, real, places, padding, value, out, rules.corrects, rules.threads
        )

    return _ready(planner_of, w, given.flip, Images(rules, x, out, given.cval, w.dtype.kind == "c"))


def check_reflections(shape: Shape, places: list[tuple[int, int]]) -> None:
    """Decline a dense window under "reflect" for which SciPy reads the wrong elements."""
    for axis, before in places:
        if 1 < shape[axis] <= before // _FAULTY_REFLECTIONS:
            raise Declined("a window so long that SciPy reflects it wrongly")


def _places(shape: Shape, rank: int, origin: Any, axes: Any, flip: bool) -> list[tuple[int, int]]:
    """For each axis of dense weights, the axis of the image and the taps before the result."""
    chosen = chosen_axes(axes, rank)
    if len(shape) != len(chosen) or 0 in shape:
        raise RuntimeError(
            f"weights.ndim ({np.count_nonzero(shape)}) must match len(axes) ({len(chosen)}), "
            f"and no axis may be empty: the weights have shape {shape}"
        )
    if len(shape) - shape.count(1) > _MOST_DENSE_AXES:
        raise Declined("dense weights on more than three axes")
    origins = spread(for_each_axis(origin, len(shape), "origin"), chosen, rank, 0)
    # The axes of the weights are in the array's order.
    return [
        (axis, taps_before(length, origins[axis], flip))
        for axis, length in zip(sorted(chosen), shape, strict=True)
    ]


# Working the places out takes a quarter of a small call.
_kept_places = functools.lru_cache(64)(_places)


def along_axis(rules: Rules, given: Arguments, axis: Any) -> Ready:
    """`correlate1d` or `convolve1d`."""
    x, w = as_operands(given.input, given.weights, given.cval)
    out = result_for(rules, given.output, x, promote=True, complex_weights=w.dtype.kind == "c")
    if w.ndim != 1 or not w.size:
        raise RuntimeError(f"no filter weights given: they need one axis, and have shape {w.shape}")
    axis = one_axis(axis, x.ndim)
    before, padding = taps_before(w.size, given.origin, given.flip), padding_mode(given.mode)

    def planner_of(real: Array) -> Planner:
        passes = [(axis, real, before, padding)]
        return lambda x, value, out: separable(
            x, passes, value, out, "assign", rules.corrects, rules.threads
        )

    return _ready(planner_of, w, given.flip, Images(rules, x, out, given.cval, w.dtype.kind == "c"))


def _ready(planner_of: Callable[[Array], Planner], w: Array, flip: bool, images: Images) -> Ready:
    """Real or complex weights, given what plans real ones."""
    x, cval, out = images.x, images.cval, images.target
    if w.dtype.kind != "c":
        return images.ready(plan(planner_of(flipped(w) if flip else w), x, cval, out))
    w = flipped(w) if flip else np.asarray(w.conj())
    real, imaginary = planner_of(w.real), planner_of(w.imag)
    if x.dtype.kind != "c":
        return images.ready(plan(real, x, cval, out.real) + plan(imaginary, x, cval, out.imag))
    # SciPy rounds the terms of x's imaginary part to that part's dtype, whatever the output's is.
    term = np.empty(x.shape, x.imag.dtype)
    return images.ready(
        [
            *plan(real, x.real, np.real(cval), out.real),
            *plan(imaginary, x.imag, np.imag(cval), term),
            functools.partial(np.subtract, out.real, term, out.real),
            *plan(imaginary, x.real, np.real(cval), out.imag),
            *plan(real, x.imag, np.imag(cval), term),
            functools.partial(np.add, out.imag, term, out.imag),
        ]
    )
