"""Padded copies, for the few things that fronts pad themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._inner import Array


def padded_copy(array: Array, pads: Sequence[tuple[int, int]], mode: Any, **options: Any) -> Array:
    """What `np.pad` gives in today's NumPy.

    Older ones lose their place in the period if the two sides differ and one is longer than the
    axis. So both sides get the longer padding, and the surplus is cut off.
    """
    even = np.pad(array, [(max(pad),) for pad in pads], mode, **options)
    kept = (
        slice(max(pad) - pad[0], max(pad) + length + pad[1])
        for pad, length in zip(pads, array.shape, strict=True)
    )
    padded: Array = even[tuple(kept)]
    return padded
