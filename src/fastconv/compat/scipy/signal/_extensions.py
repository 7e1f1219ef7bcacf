"""How `upfirdn` continues a signal past its ends."""

from typing import Any, NamedTuple

import numpy as np

from ...._inner import Array

# These have the names and the meanings of np.pad's modes, so the core can pad by itself.
CORE_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")
MODES = (*CORE_MODES, "antireflect", "antisymmetric", "line", "smooth")


class Signal(NamedTuple):
    """Its three axes are those before the resampled one, that one, and those after it."""

    samples: Array
    mode: str
    constant: Array

    def between(self, first: int, end: int) -> Array:
        """The samples at these places: a view, or a copy if some lie outside."""
        length = self.samples.shape[1]
        inside = self.samples[:, max(first, 0) : max(end, 0)]
        if first >= 0 and end <= length:
            return inside
        with np.errstate(all="ignore"):
            before = self._outside(self.samples, -np.arange(first, min(end, 0)))
            after = self._outside(
                self.samples[:, ::-1], np.arange(max(first, length), end) - length + 1
            )
        return np.concatenate([before, inside, after], axis=1)

    def _outside(self, x: Array, distances: Array) -> Any:
        """The samples that lie so far before the start of x."""
        mode, length, start = self.mode, x.shape[1], x[:, :1]

        def column(values: Array) -> Array:
            return values.astype(x.real.dtype)[:, None]

        if mode in ("constant", "edge"):
            value = start if mode == "edge" else self.constant
            return np.broadcast_to(value, (len(x), len(distances), x.shape[2]))
        if mode == "wrap":
            return x[:, -distances % length]
        rise = start - x[:, -1:]
        if mode in ("line", "smooth"):
            slope = rise / (length - 1) if mode == "line" else start - x[:, 1:2]
            return start + column(distances) * slope
        # The other modes go to and fro. "symmetric" takes each end twice, and "reflect" once.
        skipped = int(mode.endswith("reflect"))
        turns, rest = np.divmod(distances - 1, length - skipped)
        is_returning = turns % 2
        mirrored = x[:, np.where(is_returning, length - 1 - skipped - rest, skipped + rest)]
        if mode == "antisymmetric":
            return mirrored * column(2 * is_returning - 1)
        if mode == "antireflect":
            turned = np.where(is_returning[:, None], mirrored - x[:, -1:], start - mirrored)
            return start + rise * column(turns) + turned
        return mirrored
