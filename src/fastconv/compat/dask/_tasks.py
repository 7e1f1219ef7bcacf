"""What a worker does with one tile, given the pieces of the arrays that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._inner import (
    BACKPROP_FILTER,
    CONV,
    TRANSPOSE,
    Array,
    DType,
    Options,
    Shape,
    aligned_empty,
    as_array,
    execute,
)
from ._tiles import Region, Tile

# The scheduler already runs a task on every core, so more would oversubscribe them.
_THREADS = 1


@dataclass(frozen=True)
class Mosaic:
    """Where some pieces of an array lie in it."""

    name: str
    dtype: DType
    regions: Sequence[Region]

    def read(self, pieces: Sequence[Array], wanted: Region) -> Array:
        """A view if one piece holds all that is wanted, else a copy."""
        found = []
        for piece, region in zip(pieces, self.regions, strict=True):
            common = tuple(map(overlap, region, wanted))
            if all(common):
                found.append((common, as_array(piece, self.name)[within(common, region)]))
        if len(found) == 1:
            return found[0][1]
        joined = np.empty(tuple(map(len, wanted)), self.dtype)
        for common, values in found:
            joined[within(common, wanted)] = values
        return joined


def overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def within(inner: Region, outer: Region) -> tuple[slice, ...]:
    """The index of one region in an array that holds another."""
    return tuple(
        slice(part.start - whole.start, part.stop - whole.start)
        for part, whole in zip(inner, outer, strict=True)
    )


def cut_piece(index: tuple[slice, ...], chunk: Array) -> Array:
    """A copy, since a view would keep the whole chunk in memory."""
    return chunk[index].copy()


def convolve_tile(
    tile: Tile,
    transposed: bool,
    options: Options,
    dtype: DType,
    mosaic: Mosaic,
    pieces: Sequence[Array],
    w: object,
    bias: Array | None = None,
) -> Array:
    pass_ = TRANSPOSE if transposed else CONV
    result = aligned_empty(tuple(map(len, tile.target)), dtype)
    for target, source, local in tile.calls(options):
        out = result[within(target, tile.target)]
        execute(pass_, mosaic.read(pieces, source), w, bias, out, local, _THREADS)
    return result


def filter_gradient_term(
    tile: Tile,
    shape: Shape,
    options: Options,
    accumulator: DType,
    dy_mosaic: Mosaic,
    x_mosaic: Mosaic,
    dy_pieces: Sequence[Array],
    x_pieces: Sequence[Array],
) -> Array:
    """One tile's share of the gradient, under a new first axis to sum over."""
    total = np.zeros(shape, accumulator)
    for target, source, local in tile.calls(options._replace(result_shape=shape)):
        # Widening one operand widens the result, so half types round once, after the last sum.
        dy = dy_mosaic.read(dy_pieces, target).astype(accumulator, copy=False)
        x = x_mosaic.read(x_pieces, source)
        total += execute(BACKPROP_FILTER, dy, x, None, None, local, _THREADS)
    return total[None]
