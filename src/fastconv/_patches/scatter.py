"""The summing behind col2im: a few large additions, however many taps there are.

One NumPy call cannot add to a place twice, so windows that overlap are dealt into layers, within
each of which no two elements share a place. Large layers are added to the image one by one. Small
ones are copied into a stack, each shifted to its places, and the stack is summed in one call.
"""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._arrays.dtypes import accumulator_dtype
from .._problem.types import Array, Shape
from .pieces import Footprint, Piece, footprint, halves, peeled, trimmed, with_spans

# The most elements in a block of the image or in a stack: few enough to stay in cache and to bound
# the accumulator of half types, enough to hide the cost of a NumPy call.
_BLOCK_ELEMENTS = 2**18

# From this size, a call for each layer costs less than two extra passes through a stack.
_LARGE_LAYER_ELEMENTS = 2**12

# Channels-last columns with few channels interleave their layers, so adding them one by one
# fetches each cache line again and again. A stack was quicker from this many layers, if each has
# less than so many bytes in a row.
_MANY_LAYERS = 16
_SHORT_RUN_BYTES = 16

# NumPy loops badly over runs of up to this many taps: a layer for each was twice as quick.
_SHORT_RUN_TAPS = 4

# NumPy copies strided rows that are shorter than its buffer through that buffer. With its default
# of 8,192 elements, the rows of a usual channels-last layer took twice as long.
_BUFFER_ELEMENTS = 1024

# A block is summed with margins for the windows that overhang it, up to this many blocks in all.
_BLOCKS_WITH_MARGINS = 4


class _Layers(NamedTuple):
    """How one span is dealt into layers: by runs of taps, or by runs of outputs."""

    number: int
    run: int
    of_taps: bool
    rest: int  # the length of the last run if it is short, else 0


def scatter(columns: Array, image: Array, whole: Piece) -> None:
    """Set `image` to the sums of `columns`."""
    accumulator = accumulator_dtype(image.dtype)
    for block in _blocks(image.shape):
        piece = trimmed(_within(whole, block)) if columns.size else None
        if piece is None:
            image[block] = 0
            continue
        region = [slice(min(span.first, 0), max(span.last + 1, span.length)) for span in piece]
        if math.prod(p.stop - p.start for p in region) > _BLOCKS_WITH_MARGINS * _BLOCK_ELEMENTS:
            region = [slice(0, span.length) for span in piece]
        sums = np.zeros([part.stop - part.start for part in region], accumulator)
        kept = (slice(-p.start, s.length - p.start) for s, p in zip(piece, region, strict=True))
        # Like the kernels, overflow to infinity and make NaNs without a warning.
        with np.errstate(all="ignore"):
            _add(columns, sums, _within(piece, region))
            image[block] = sums[tuple(kept)]


def _within(piece: Piece, region: Sequence[slice]) -> Piece:
    """The same piece, with a region of the image taken for the whole image."""
    return tuple(
        span._replace(origin=span.origin - part.start, length=part.stop - part.start)
        for span, part in zip(piece, region, strict=True)
    )


def _blocks(shape: Shape) -> Iterator[tuple[slice, ...]]:
    """Cut a non-empty shape into blocks, keeping the last axes whole for as long as they fit."""
    room = _BLOCK_ELEMENTS
    cuts: list[list[slice]] = []
    for length in reversed(shape):
        step = min(length, room)
        room //= step
        cuts.insert(0, [slice(at, min(at + step, length)) for at in range(0, length, step)])
    return itertools.product(*cuts)


def _add(columns: Array, sums: Array, untrimmed: Piece) -> None:
    piece = trimmed(untrimmed)
    if piece is None:
        return
    under = footprint(piece)
    source = columns[under.in_columns]
    layers = list(map(_layers, source.shape[::2], source.shape[1::2], under.steps))
    number, places = math.prod(axis.number for axis in layers), math.prod(under.shape)
    small = source.size < number * _LARGE_LAYER_ELEMENTS
    stacked = (small and (number > 1 or not under.inside)) or (
        number >= _MANY_LAYERS and _interleaved(source, layers)
    )
    taps = source.shape[1::2]
    large_taps = source.size >= math.prod(taps) * _LARGE_LAYER_ELEMENTS
    if large_taps and not stacked and all(a.of_taps and a.run <= _SHORT_RUN_TAPS for a in layers):
        layers = [_Layers(count, 1, True, 0) for count in taps]

    if not (stacked or under.inside):
        parts = peeled(piece)
    elif stacked and number * places > _BLOCK_ELEMENTS:
        parts = halves(piece)
    elif any(axis.rest for axis in layers):
        parts = _whole_runs_and_rest(piece, layers)
    else:
        (_add_stacked if stacked else _add_one_by_one)(source, sums, under, layers)
        return
    for part in parts:
        _add(columns, sums, part)


def _add_one_by_one(source: Array, sums: Array, under: Footprint, layers: list[_Layers]) -> None:
    windows = under.windows(sums[under.in_image], source.shape)
    sources, targets = _by_layer(source, layers), _by_layer(windows, layers)
    # Where operands disagree on the order of their axes, NumPy loops in the order given.
    inner = range(len(layers), sources.ndim)
    order = (*range(len(layers)), *sorted(inner, key=lambda axis: -abs(sources.strides[axis])))
    sources, targets = sources.transpose(order), targets.transpose(order)
    buffer_elements = np.getbufsize()  # A setting of this thread alone.
    try:
        np.setbufsize(_BUFFER_ELEMENTS)
        for layer in itertools.product(*(range(axis.number) for axis in layers)):
            target = targets[layer]
            np.add(target, sources[layer], out=target, dtype=sums.dtype)
    finally:
        np.setbufsize(buffer_elements)


def _add_stacked(source: Array, sums: Array, under: Footprint, layers: list[_Layers]) -> None:
    rank = len(layers)
    stack = np.zeros((*(axis.number for axis in layers), *under.shape), sums.dtype)
    # This view lays every layer on the stack's first, and the skew moves each to its own.
    flat = _by_layer(under.windows(stack[(0,) * rank], source.shape), layers)
    skew = map(operator.add, flat.strides, (*stack.strides[:rank], *[0] * source.ndim))
    as_strided(flat, flat.shape, tuple(skew))[...] = _by_layer(source, layers)
    real = stack.reshape(-1, *under.shape)[(slice(None), *under.in_footprint)]
    sums[under.in_image] += real.sum(axis=0, dtype=sums.dtype)


def _layers(outputs: int, taps: int, steps: tuple[int, int]) -> _Layers:
    """Deal a span into as few layers as runs allow."""
    # The steps are coprime, so two elements share a place only if their taps are a multiple of
    # the output step apart, and their outputs a multiple of the tap step.
    output_step, tap_step = steps
    if taps <= output_step or outputs <= tap_step or not (output_step and tap_step):
        return _Layers(1, taps, True, 0)
    by_taps = _Layers(-(-taps // output_step), output_step, True, taps % output_step)
    by_outputs = _Layers(-(-outputs // tap_step), tap_step, False, outputs % tap_step)
    return by_taps if by_taps.number <= by_outputs.number else by_outputs


def _interleaved(source: Array, layers: list[_Layers]) -> bool:
    return any(
        axis.number > 1 and 0 < axis.run * abs(strides[axis.of_taps]) < _SHORT_RUN_BYTES
        for axis, *strides in zip(layers, source.strides[::2], source.strides[1::2], strict=True)
    )


def _whole_runs_and_rest(piece: Piece, layers: list[_Layers]) -> list[Piece]:
    """Cut off a short last run, since a view needs layers of one size."""
    index, axis = next((index, axis) for index, axis in enumerate(layers) if axis.rest)
    cut = piece[index].cut_taps if axis.of_taps else piece[index].cut_outputs
    return with_spans(piece, index, cut(axis.run * (axis.number - 1)))


def _by_layer(array: Array, layers: list[_Layers]) -> Array:
    """View an array of a piece's shape with an axis in front for the layers of each span."""
    shape, strides = list(array.shape), []
    for index, axis in enumerate(layers):
        dealt = 2 * index + axis.of_taps
        shape[dealt] = axis.run
        strides.append(axis.run * array.strides[dealt] if axis.number > 1 else 0)
    numbers = (axis.number for axis in layers)
    return as_strided(array, (*numbers, *shape), (*strides, *array.strides))
