"""How `upfirdn` continues a signal past its ends."""

import numpy as np

from ...._inner import Array

# These have the names and the meanings of np.pad's modes, so the core pads by itself.
CORE_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")
MODES = (*CORE_MODES, "antireflect", "antisymmetric", "line", "smooth")


def extended(x: Array, reach: int, mode: str) -> Array:
    """A copy with `reach` more samples at both ends of axis 1, for a mode that the core lacks."""
    length = x.shape[1]
    before, after = np.arange(-reach, 0), np.arange(length, length + reach)
    with np.errstate(all="ignore"):
        return np.concatenate([_samples(x, before, mode), x, _samples(x, after, mode)], axis=1)


def _samples(x: Array, places: Array, mode: str) -> Array:
    """Those at some places that all lie beyond one end."""
    length, is_before = x.shape[1], places[0] < 0
    first, last = x[:, :1], x[:, -1:]

    def column(values: Array) -> Array:
        return values.astype(x.real.dtype)[:, None]

    if mode == "antisymmetric":
        turns, rest = np.divmod(places, length)
        return x[:, np.where(turns % 2, length - 1 - rest, rest)] * column(1 - 2 * (turns % 2))
    end, distance = (first, -places) if is_before else (last, places - (length - 1))
    inwards = x if is_before else x[:, ::-1]
    far_end = inwards[:, -1:]
    if mode == "antireflect":
        # Each turn about an end adds the rise from the far end to the near one.
        turns, rest = np.divmod(distance - 1, length - 1)
        turned = np.where(
            (turns % 2)[:, None],
            inwards[:, length - 2 - rest] - far_end,
            end - inwards[:, rest + 1],
        )
        return end + (end - far_end) * column(turns) + turned
    slope = end - inwards[:, 1:2] if mode == "smooth" else (end - far_end) / (length - 1)
    return end + column(distance) * slope
