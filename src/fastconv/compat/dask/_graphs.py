"""Turns a checked call into a Dask graph with one task a tile."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ... import PackedFilter
from ..._inner import Call, Options, Pass, Shape, weights_of
from .._shared.extras import needs_extra
from ._margins import edges_of, fold_margins, with_margins
from ._tasks import Mosaic, convolve_tile, cut_piece, filter_gradient_term, overlap, within
from ._tiles import Region, channels_of, cut_into_tiles

with needs_extra("dask"):
    import dask.array as da
    from dask.base import tokenize
    from dask.core import flatten
    from dask.highlevelgraph import HighLevelGraph
    from dask.utils import key_split

DaskArray: TypeAlias = da.Array

# How many terms of a filter gradient one task adds, and so holds at once.
_TERMS_PER_SUM = 8


class _Graph:
    """The tasks of one result, and the arrays that they draw on."""

    def __init__(self, label: str, *identity: object) -> None:
        self.name = f"{label}-{tokenize(*identity)}"
        self.tasks: dict[Hashable, Any] = {}
        self._arrays: list[DaskArray] = []
        self._chunk_names: dict[str, str] = {}

    def _draw_on(self, array: DaskArray) -> str:
        """The name in the keys of an array's chunks. With query planning, it is not the array's."""
        if array.name not in self._chunk_names:
            self._arrays.append(array)
            self._chunk_names[array.name] = next(flatten(array.__dask_keys__()))[0]
        return self._chunk_names[array.name]

    def pieces(
        self, name: str, array: DaskArray, edges: Sequence[Shape], wanted: Region
    ) -> tuple[Mosaic, list[Hashable]]:
        """The keys of pieces that cover a region.

        Halos are cut by tasks of their own, so that a whole chunk need not travel or stay in
        memory for its neighbour's sake.
        """
        chunk_name = self._draw_on(array)
        regions: list[Region] = []
        keys: list[Hashable] = []
        for cell in itertools.product(*map(_chunks_under, wanted, edges)):
            place, chunk, region = zip(*cell, strict=True)
            key: Hashable = (chunk_name, *place)
            if region != chunk:
                ends = (end for part in region for end in (part.start, part.stop))
                task = partial(cut_piece, within(region, chunk)), key
                key = (f"halo-{name}-{self.name}", *ends)
                self.tasks[key] = task
            regions.append(region)
            keys.append(key)
        return Mosaic(name, array.dtype, regions), keys

    def channels(self, operand: DaskArray | PackedFilter, axis: int, wanted: range) -> Hashable:
        """The key of some channels of a filter or bias, in one piece."""
        index = (*[slice(None)] * axis, slice(wanted.start, wanted.stop))
        if isinstance(operand, PackedFilter):
            key = (f"filter-{self.name}", wanted.start)
            whole = len(wanted) == operand.shape[axis]
            self.tasks[key] = operand if whole else PackedFilter(weights_of(operand)[index])
            return key
        # Dask does not merge the chunks of an empty array, but those hold no values to lose.
        part = operand[index]
        part = (
            part.rechunk(-1) if part.size else da.from_array(np.empty(part.shape, part.dtype), -1)
        )
        return (self._draw_on(part), *[0] * part.ndim)

    def array(self, chunks: Sequence[Shape], dtype: np.dtype[Any]) -> DaskArray:
        meta = np.empty((0,) * len(chunks), dtype)
        graph = HighLevelGraph.from_collections(self.name, self.tasks, self._arrays)
        if da.Array is da.core.Array:
            return da.Array(graph, self.name, tuple(chunks), meta=meta)
        # Query planning has another array class, with no public way to make one from a graph.
        from dask.array._array_expr._collection import from_graph

        # Dask names the array by a hash of its graph. Hashing a dict would read all the data in it,
        # but hashing a HighLevelGraph reads only the names of its layers. Only our layer's name is
        # the same each time, so all the tasks are put into that one layer.
        graph = HighLevelGraph.from_collections(self.name, dict(graph))
        places = itertools.product(*(range(len(lengths)) for lengths in chunks))
        keys = [(self.name, *place) for place in places]
        return from_graph(graph, meta, tuple(chunks), keys, key_split(self.name))


def convolution(
    pass_: Pass,
    call: Call,
    options: Options,
    data: DaskArray,
    w: DaskArray | PackedFilter,
    bias: DaskArray | None,
) -> DaskArray:
    """Any pass whose result is data. An input gradient is a transposed convolution."""
    transposed = pass_.kind != "forward"
    graph = _Graph(f"conv_{pass_.kind}", call.shape, call.problem.padding, options, data, w, bias)
    edges = edges_of(data)
    tiles = cut_into_tiles(call.problem, transposed, edges)
    dtype = call.dtype
    if not transposed:
        data, edges = with_margins(data, call.problem)
    elif call.problem.padding_mode != "constant" and dtype != call.accumulator:
        # Half types round once, after the margins have been added.
        data, dtype = data.astype(call.accumulator), call.accumulator
    formats = call.problem.filter.formats
    options = options._replace(result_shape=None)

    parameters: dict[range, list[object]] = {}
    lengths: list[dict[int, int]] = [{} for _ in call.shape]
    for place, tile in tiles.items():
        if tile.groups not in parameters:
            outputs = channels_of(tile.groups, call.problem.filter.outputs_per_group)
            keys = parameters[tile.groups] = [graph.channels(w, formats.filter_axes[0], outputs)]
            if bias is not None:
                keys.append(graph.channels(bias, 0, tile.target[formats.channel_axis]))
        mosaic, pieces = graph.pieces(pass_.operands[0], data, edges, tile.source)
        task = partial(convolve_tile, tile, transposed, options, dtype, mosaic)
        graph.tasks[(graph.name, *place)] = (task, pieces, *parameters[tile.groups])
        for known, position, part in zip(lengths, place, tile.target, strict=True):
            known[position] = len(part)
    result = graph.array([tuple(known.values()) for known in lengths], dtype)
    return fold_margins(result, call.problem).astype(call.dtype) if transposed else result


def filter_gradient(call: Call, options: Options, dy: DaskArray, x: DaskArray) -> DaskArray:
    """A stack of each tile's term, summed as a tree."""
    graph = _Graph("conv_backprop_filter", options, dy, x)
    dy_edges = edges_of(dy)
    tiles = cut_into_tiles(call.problem, False, edges_of(x), dy_edges)
    x, x_edges = with_margins(x, call.problem)
    formats = call.problem.filter.formats
    output_axis = formats.filter_axes[0]

    terms: dict[int, int] = {}  # for each run of groups, how many it has so far
    outputs: dict[int, int] = {}
    for place, tile in tiles.items():
        run = place[formats.channel_axis]
        outputs[run] = len(tile.target[formats.channel_axis])
        terms[run] = terms.get(run, 0) + 1
        shape = (*call.shape[:output_axis], outputs[run], *call.shape[output_axis + 1 :])
        dy_mosaic, dy_pieces = graph.pieces("dy", dy, dy_edges, tile.target)
        x_mosaic, x_pieces = graph.pieces("x", x, x_edges, tile.source)
        task = partial(
            filter_gradient_term, tile, shape, options, call.accumulator, dy_mosaic, x_mosaic
        )
        block = (run if axis == output_axis else 0 for axis in range(len(shape)))
        graph.tasks[(graph.name, terms[run] - 1, *block)] = (task, dy_pieces, x_pieces)

    chunks: list[Shape] = [(length,) for length in call.shape]
    chunks[output_axis] = tuple(outputs.values())
    stack = graph.array([(1,) * terms[0], *chunks], call.accumulator)
    return stack.sum(axis=0, dtype=call.accumulator, split_every=_TERMS_PER_SUM).astype(call.dtype)


def _chunks_under(wanted: range, edges: Shape) -> list[tuple[int, range, range]]:
    """Along one axis, the number and range of each chunk that is read, and the part to take."""
    found = []
    for number in range(bisect_right(edges, wanted.start) - 1, bisect_left(edges, wanted.stop)):
        chunk = range(edges[number], edges[number + 1])
        if part := overlap(chunk, wanted):
            # If most of a chunk is wanted it is taken whole, since a copy would save little.
            found.append((number, chunk, chunk if 2 * len(part) > len(chunk) else part))
    return found
