"""Copies part of an image as it continues past its edges."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._inner import Array


def extended(image: Array, rows: range, columns: range, boundary: str, fill: Any) -> Array:
    """Copy a region that may reach outside the image; `boundary` is "fill", "wrap" or "symm"."""
    region = np.empty((len(rows), len(columns)), image.dtype)
    if boundary == "fill":
        region[...] = fill
    pieces = map(_pieces, (rows, columns), image.shape, itertools.repeat(boundary))
    for (to_rows, from_rows), (to_columns, from_columns) in itertools.product(*pieces):
        region[to_rows, to_columns] = image[from_rows, from_columns]
    return region


def _pieces(span: range, length: int, boundary: str) -> Iterator[tuple[slice, slice]]:
    """For each repeat of the image that a span meets: where in the span, and from where."""
    if not length:
        return
    for repeat in range(span.start // length, (span.stop - 1) // length + 1):
        if repeat and boundary == "fill":
            continue
        origin = repeat * length
        start, stop = max(span.start - origin, 0), min(span.stop - origin, length)
        mirrored = boundary == "symm" and repeat % 2
        source = slice(-1 - start, -1 - stop, -1) if mirrored else slice(start, stop)
        yield slice(origin + start - span.start, origin + stop - span.start), source
