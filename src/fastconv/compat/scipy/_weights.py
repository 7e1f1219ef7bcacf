"""The filters of scipy.ndimage whose weights the caller gives."""

import functools
from typing import Any

import numpy as np

from ..._inner import Array, Shape, correlate_dense
from .._shared.drop_in import Declined
from .._shared.operands import flipped
from ._arguments import chosen_axes, for_each_axis, one_axis, padding_mode, spread, taps_before
from ._images import Sweep, as_operands, over_passes, result_for, run_weights

_MOST_DENSE_AXES = 3


def dense(
    input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, flip: bool
) -> Array:
    """`correlate`, or with `flip`, `convolve`."""
    x, w = as_operands(input, weights, cval)
    is_usual = axes is None and type(origin) is int
    places = (_kept_places if is_usual else _places)(w.shape, x.ndim, origin, axes, flip)
    out = result_for(output, x, promote=True, complex_weights=w.dtype.kind == "c")
    if not isinstance(mode, str) and np.iterable(mode):
        raise RuntimeError("A sequence of modes is not supported with dense weights")
    padding = padding_mode(mode)

    def sweep_of(real: Array) -> Sweep:
        def sweep(x: Array, value: float, out: Array, combine: str) -> bool:
            return correlate_dense(x, real, places, padding, value, out, combine)

        return sweep

    return run_weights(sweep_of, x, _as_correlated(w, flip), cval, out)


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


def along_axis(
    input: Any, weights: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any, flip: bool
) -> Array:
    """`correlate1d`, or with `flip`, `convolve1d`."""
    x, w = as_operands(input, weights, cval)
    out = result_for(output, x, promote=True, complex_weights=w.dtype.kind == "c")
    if w.ndim != 1 or not w.size:
        raise RuntimeError(f"no filter weights given: they need one axis, and have shape {w.shape}")
    axis = one_axis(axis, x.ndim)
    before, padding = taps_before(w.size, origin, flip), padding_mode(mode)

    def sweep_of(real: Array) -> Sweep:
        return over_passes([(axis, real, before, padding)])

    return run_weights(sweep_of, x, _as_correlated(w, flip), cval, out)


def _as_correlated(weights: Array, flip: bool) -> Array:
    if flip:
        return flipped(weights)
    return np.asarray(weights.conj()) if weights.dtype.kind == "c" else weights
