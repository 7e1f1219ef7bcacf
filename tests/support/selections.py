"""The core's selections, and a plain sort to compare them with."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastconv._fastconv import PlannedSelection

RANK_METHODS = [
    "networks",
    "bisection",
    "histograms",
    "bisected_ordinals",
    "walking",
    "bisection_in_parts",
]


def planned(x, sides, mask, rank, out, method="", threads=0):
    return PlannedSelection(x, sides, mask, rank, np.ones((), x.dtype), out, False, threads, method)


def select(x, sides, mask, rank, **options):
    out = np.empty(x.shape, x.dtype)
    planned(x, sides, mask, rank, out, **options).run()
    return out


def centred(shape, mode="symmetric"):
    return [(axis, length, length // 2, mode) for axis, length in enumerate(shape)]


def plain_select(x, sides, mask, rank):
    """The constant is 1."""
    for axis, length, before, mode in sides:
        # Older NumPy loses its place in the period unless both ends get the same padding.
        places = np.pad(np.arange(1, x.shape[axis] + 1), length, mode)
        ones = np.ones_like(x.take([0], axis))
        x = np.concatenate([ones, x], axis).take(
            places[length - before : len(places) - before - 1], axis
        )
    lengths = [side[1] for side in sides]
    windows = sliding_window_view(x, lengths, [side[0] for side in sides])
    return np.sort(windows[..., np.ones(lengths, bool) if mask is None else mask])[..., rank]
