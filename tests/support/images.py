"""Images for the sweeps, and the plain sums that they are compared with."""

import numpy as np

from fastconv import _inner as _sweep
from support.reference import repeated_positions

MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def _stepped(x):
    room = np.zeros([2 * size for size in x.shape], x.dtype)
    view = room[(slice(None, None, 2),) * x.ndim]
    view[...] = x
    return view


def _unaligned(x):
    view = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    view[...] = x
    return view


# Each gives a new array of the same values.
LAYOUTS = {
    "c": np.copy,
    "fortran": lambda x: x.copy("F"),
    "rolled": lambda x: np.moveaxis(np.moveaxis(x, -1, 0).copy(), 0, -1),
    "flipped": lambda x: np.flip(np.flip(x).copy()),
    "stepped": _stepped,
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": _unaligned,
}


def noise(shape, dtype, seed=0, largest=2**16):
    """Floats between -1 and 1, or integers as far as their type and `largest` allow."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(max(limits.min, -largest), min(limits.max, largest), shape, dtype, True)
    values = rng.uniform(-1, 1, (2, *shape))
    return (values[0] + 1j * values[1] if dtype.kind == "c" else values[0]).astype(dtype)


def _finish(plan, x, out):
    """Whether the filter fits. It is the drop-ins' form, with the corrections."""
    x, target = _sweep.for_the_core(x, out, _sweep.overlap(x, out))
    if target is not out:
        target[...] = out
    if sweep := plan(x, target):
        sweep.run()
        if target is not out:
            out[...] = target
    return sweep is not None


def separable(x, passes, value, out, combine="assign"):
    return _finish(lambda x, out: _sweep.separable(x, passes, value, out, combine, True, 0), x, out)


def correlate_dense(x, weights, places, mode, value, out):
    def plan(x, out):
        return _sweep.correlate_dense(x, weights, places, mode, value, out, True, 0)

    return _finish(plan, x, out)


def plain_dense(x, weights, places, mode, value):
    """What `correlate_dense` computes, in float64."""
    widths = [(0, 0)] * x.ndim
    for (axis, before), length in zip(places, weights.shape, strict=True):
        widths[axis] = before, length - 1 - before
    padded = x.astype(np.float64)
    for axis, width in enumerate(widths):
        if mode == "constant":
            only = [width if other == axis else (0, 0) for other in range(x.ndim)]
            padded = np.pad(padded, only, constant_values=value)
        else:
            padded = padded.take(repeated_positions(x.shape[axis], width, mode), axis)
    total = np.zeros(x.shape)
    for tap in np.argwhere(weights):
        window = [slice(None)] * x.ndim
        for (axis, _), first in zip(places, tap, strict=True):
            window[axis] = slice(first, first + x.shape[axis])
        total += weights[tuple(tap)] * padded[tuple(window)]
    return total


def plain_separable(x, passes, value, dtype):
    """What `separable` computes: in float64, or for an integer dtype truncated after each pass."""
    for axis, taps, before, mode in passes:
        weights, divisor = (np.ones(taps), taps) if isinstance(taps, int) else (taps, 1)
        x = plain_dense(x, weights, [(axis, before)], mode, value) / divisor
        if np.dtype(dtype).kind != "f":
            x = x.astype(np.int64).astype(dtype)
    return x
