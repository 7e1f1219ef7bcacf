"""Padding that repeats the input, as thin chunks around a Dask array, and its adjoint."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._inner import Array, Problem, Shape
from .._shared.extras import needs_extra
from .._shared.padding import padded_copy
from ._tiles import margins

with needs_extra("dask"):
    import dask.array as da
    from dask.array import Array as DaskArray


class _Margin(NamedTuple):
    """The elements of one axis that its padding repeats."""

    axis: int
    before: Array
    after: Array


def edges_of(array: DaskArray) -> list[Shape]:
    """For each axis, where its chunks start and end."""
    return [(0, *itertools.accumulate(map(int, lengths))) for lengths in array.chunks]


def with_margins(x: DaskArray, problem: Problem) -> tuple[DaskArray, list[Shape]]:
    """The padded input, and the edges of its chunks as positions in the input itself."""
    origins = [0] * x.ndim
    for axis, before, after in _margins_of(problem):
        parts = _taken(x, axis, before), x, _taken(x, axis, after)
        x = da.concatenate([part for part in parts if part is not None], axis)
        origins[axis] = len(before)
    pairs = zip(edges_of(x), origins, strict=True)
    return x, [tuple(edge - origin for edge in edges) for edges, origin in pairs]


def fold_margins(gradient: DaskArray, problem: Problem) -> DaskArray:
    """Add the margins of an input gradient to the elements that they repeat."""
    for axis, before, after in _margins_of(problem):
        start, stop = len(before), gradient.shape[axis] - len(after)
        chunks = []
        for first, end in itertools.pairwise(edges_of(gradient)[axis]):
            if not start <= first < stop:
                continue
            chunk = gradient[_along(axis, slice(first, end))]
            for positions, margin in ((before, slice(start)), (after, slice(stop, None))):
                places = positions + start - first
                if (landing := np.flatnonzero((places >= 0) & (places < end - first))).size:
                    add = partial(_added, _along(axis, places[landing]), _along(axis, landing))
                    chunk = da.map_blocks(
                        add,
                        chunk,
                        gradient[_along(axis, margin)],
                        chunks=chunk.chunks,
                        meta=np.empty((0,) * chunk.ndim, chunk.dtype),
                    )
            chunks.append(chunk)
        gradient = da.concatenate(chunks, axis)
    return gradient


def _margins_of(problem: Problem) -> Iterator[_Margin]:
    first_axis = problem.filter.formats.first_spatial_axis
    for index, (length, pads) in enumerate(zip(problem.input_size, margins(problem), strict=True)):
        if not any(pads):
            continue
        # The padding repeats only elements near the ends, so those between need not be listed.
        near = min(max(pads) + 1, length)
        ends = np.r_[:near, max(length - near, near) : length]
        padded = padded_copy(ends, [pads], problem.padding_mode)
        yield _Margin(first_axis + index, padded[: pads[0]], padded[pads[0] + len(ends) :])


def _taken(x: DaskArray, axis: int, positions: Array) -> DaskArray | None:
    if not positions.size:
        return None
    first = int(positions.min())
    part = x[_along(axis, slice(first, int(positions.max()) + 1))].rechunk({axis: -1})
    chunks = (*part.chunks[:axis], (len(positions),), *part.chunks[axis + 1 :])
    take = partial(np.take, indices=positions - first, axis=axis)
    return da.map_blocks(take, part, chunks=chunks, meta=np.empty((0,) * x.ndim, x.dtype))


def _along(axis: int, index: slice | Array) -> tuple[slice | Array, ...]:
    return (*[slice(None)] * axis, index)


def _added(
    places: tuple[slice | Array, ...], taken: tuple[slice | Array, ...], chunk: Array, margin: Array
) -> Array:
    total = chunk.copy()
    with np.errstate(all="ignore"):  # The kernels, too, make infinities and NaN without a warning.
        np.add.at(total, places, margin[taken])  # type: ignore[arg-type]
    return total
