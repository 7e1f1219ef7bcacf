"""Cuts one convolution into smaller ones that each read only a part of the data.

The source is the array that windows reach into. The target is the array that is cut into tiles:
the result, or `dy` for a filter gradient. All ranges are positions in the whole arrays. Where the
padding repeats the input, the input and its gradient have margins, at positions beyond their ends.
"""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ..._inner import AxisGeometry, Formats, Options, Pairs, Problem

Region: TypeAlias = tuple[range, ...]
Edges: TypeAlias = Sequence[Sequence[int]]  # for each axis, where its chunks start and end


class Stretch(NamedTuple):
    """Along one axis, a convolution that gives `target` from `source` alone."""

    target: range
    source: range
    padding: tuple[int, int]
    output_padding: int | None = None


@dataclass(frozen=True)
class Axis:
    """One spatial axis of the whole convolution."""

    geometry: AxisGeometry
    before: int  # the padding, or the crop
    source: range  # with its margins
    transposed: bool

    def target_position(self, source_position: int) -> int:
        """Padding is ignored, so that evenly chunked data gives an evenly chunked result."""
        stride = self.geometry.stride
        return source_position * stride if self.transposed else -(-source_position // stride)

    def stretch(self, target: range) -> Stretch:
        return self._transposed(target) if self.transposed else self._forward(target)

    def stretches(self, target: range, edges: Sequence[int]) -> list[Stretch]:
        """Set apart the bulk that reads a single chunk, so that only the rims need a copy."""
        if not target:
            return []
        whole = self.stretch(target)
        middle = (whole.source.start + whole.source.stop) // 2
        chunk = min(max(bisect_right(edges, middle), 1), len(edges) - 1)

        def reads(position: int) -> range:
            return self.stretch(range(position, position + 1)).source

        start = bisect_left(target, edges[chunk - 1], key=lambda position: reads(position).start)
        stop = bisect_right(target, edges[chunk], key=lambda position: reads(position).stop)
        if 2 * (stop - start) <= len(target):
            return [whole]
        parts = target[:start], target[start:stop], target[stop:]
        return [self.stretch(part) for part in parts if part]

    def _forward(self, target: range) -> Stretch:
        start = target.start * self.geometry.stride - self.before
        length = self.geometry.covered(len(target))
        source = self._clipped(start, start + length)
        before = min(max(self.source.start - start, 0), length)
        return Stretch(target, source, (before, length - before - len(source)))

    def _transposed(self, target: range) -> Stretch:
        stride = self.geometry.stride
        start, stop = target.start + self.before, target.stop + self.before
        # A crop cannot be negative, so a tile that starts between two windows takes the earlier.
        first = (start - max(self.geometry.span, stride)) // stride + 1
        source = self._clipped(first, (stop - 1) // stride + 1)
        before = start - source.start * stride
        after = self.geometry.covered(len(source)) - before - len(target)
        return Stretch(target, source, (before, max(after, 0)), max(-after, 0))

    def _clipped(self, start: int, stop: int) -> range:
        return range(*(min(max(end, self.source.start), self.source.stop) for end in (start, stop)))


@dataclass(frozen=True)
class Tile:
    """A box of the target, of whole groups, with the box of the source that it needs."""

    formats: Formats
    groups: range
    target: Region
    source: Region
    stretches: tuple[list[Stretch], ...]

    def calls(self, options: Options) -> Iterator[tuple[Region, Region, Options]]:
        """The target, source and options of each native call. The targets partition the tile."""
        for stretches in itertools.product(*self.stretches):
            target, source, padding, extra = zip(*stretches, strict=True)
            local = options._replace(
                padding=padding,
                output_padding=None if None in extra else extra,
                groups=len(self.groups),
                padding_mode="constant",
            )
            yield self._narrowed(self.target, target), self._narrowed(self.source, source), local

    def _narrowed(self, region: Region, spatial: Region) -> Region:
        return self.formats.in_data_order(region[0], region[self.formats.channel_axis], spatial)


def cut_into_tiles(
    problem: Problem, transposed: bool, source_edges: Edges, target_edges: Edges | None = None
) -> dict[tuple[int, ...], Tile]:
    """Tiles by their place in a grid, which follows the source's chunks and any the target has."""
    w, formats = problem.filter, problem.filter.formats
    sides = [(problem.input_size, w.sizes.inputs), (problem.output_size, w.outputs_per_group)]
    (source_size, source_width), (target_size, target_width) = sides[:: -1 if transposed else 1]
    source_batch, source_channels, *source_space = _by_meaning(formats, source_edges)
    target_batch, target_channels, *target_space = _by_meaning(
        formats, target_edges or [()] * len(source_edges)
    )

    batches = _ranges(problem.batch, [*source_batch, *target_batch])
    group_cuts = [edge // source_width for edge in source_channels if edge]
    group_cuts += [edge // target_width for edge in target_channels if edge]
    spatial = []
    for index, (geometry, edges) in enumerate(zip(w.geometries, source_space, strict=True)):
        source_length, target_length = source_size[index], target_size[index]
        before, after = margins(problem)[index]
        source = range(source_length) if transposed else range(-before, source_length + after)
        axis = Axis(geometry, problem.padding[index][0], source, transposed)
        cuts = [axis.target_position(edge) for edge in edges if edge < source_length]
        parts = _ranges(target_length, [*cuts, *target_space[index]])
        if transposed and (before or after):
            ends = range(-before, 0), range(target_length, target_length + after)
            parts = [part for part in (ends[0], *parts, ends[1]) if part]
        spatial.append([(target, axis.stretches(target, edges)) for target in parts])

    tiles = {}
    runs = _ranges(w.groups, group_cuts)
    for cell in itertools.product(enumerate(batches), enumerate(runs), *map(enumerate, spatial)):
        place, (batch, groups, *space) = zip(*cell, strict=True)
        targets, stretches = zip(*space, strict=True)
        sources = tuple(map(_hull, stretches))
        tiles[formats.in_data_order(place[0], place[1], place[2:])] = Tile(
            formats,
            groups,
            formats.in_data_order(batch, channels_of(groups, target_width), targets),
            formats.in_data_order(batch, channels_of(groups, source_width), sources),
            stretches,
        )
    return tiles


def margins(problem: Problem) -> Pairs:
    """The padding of each spatial axis that tiles cannot make for themselves."""
    repeats = problem.padding_mode != "constant"
    return tuple(pads if repeats else (0, 0) for pads in problem.padding)


def channels_of(groups: range, width: int) -> range:
    return range(groups.start * width, groups.stop * width)


def _ranges(length: int, cuts: Iterable[int]) -> list[range]:
    edges = [0, *sorted({cut for cut in cuts if 0 < cut < length}), length]
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def _hull(stretches: Sequence[Stretch]) -> range:
    return range(stretches[0].source.start, stretches[-1].source.stop) if stretches else range(0)


def _by_meaning(formats: Formats, edges: Edges) -> list[Sequence[int]]:
    """Reorder as batch, channels, space."""
    return [edges[0], edges[-1], *edges[1:-1]] if formats.channels_last else list(edges)
