"""Pieces of an array of columns, and the places in the image that they stand for.

Along each axis, tap `t` of output `o` lies at `origin + o * stride + t * dilation`. That is linear
in both, so a range of outputs by a range of taps is one strided view of the image, unless it
reaches the padding. The batch and the channels count as axes with a single tap.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from numpy.lib.stride_tricks import as_strided

from .._problem.types import Array, Pairs, Shape

# Working out where a piece lies takes as long as copying a small image, and a program repeats a
# few shapes. This many answers take less than a megabyte.
REMEMBERED = 256


class Span(NamedTuple):
    """Some outputs by some taps, along one axis of an image."""

    outputs: range
    taps: range
    stride: int
    dilation: int
    origin: int  # the place of tap 0 of output 0
    length: int  # of the image

    @property
    def first(self) -> int:
        return self.origin + self.outputs.start * self.stride + self.taps.start * self.dilation

    @property
    def last(self) -> int:
        return self.origin + self.outputs[-1] * self.stride + self.taps[-1] * self.dilation

    @property
    def inside(self) -> bool:
        return self.first >= 0 and self.last < self.length

    def places(self) -> tuple[range, int, int]:
        """The places under the span, and how many of them one output and one tap move by."""
        stride = self.stride if len(self.outputs) > 1 else 0
        dilation = self.dilation if len(self.taps) > 1 else 0
        step = math.gcd(stride, dilation) or 1
        return range(self.first, self.last + 1, step), stride // step, dilation // step

    def trimmed(self) -> "Span":
        """Drop the outputs and taps at either end that see only padding, which may be all."""
        outputs, taps, stride, dilation, origin, length = self
        outputs = _reaching(outputs, stride, origin, taps, dilation, length)
        if outputs:
            taps = _reaching(taps, dilation, origin, outputs, stride, length)
        return Span(outputs, taps, stride, dilation, origin, length)

    def cut_outputs(self, count: int) -> list["Span"]:
        return [Span(part, *self[1:]) for part in (self.outputs[:count], self.outputs[count:])]

    def cut_taps(self, count: int) -> list["Span"]:
        taps = self.taps
        return [Span(self.outputs, part, *self[2:]) for part in (taps[:count], taps[count:])]


# A span for each axis of the image, in the image's order.
Piece: TypeAlias = tuple[Span, ...]


class Footprint(NamedTuple):
    """The places under a piece, padding included, as a dense array."""

    shape: Shape
    steps: Pairs  # in that array, from output to output and from tap to tap
    in_columns: tuple[slice, ...]  # where the piece lies, by the outputs and taps of each span
    in_image: tuple[slice, ...]  # where the places that are not padding lie in the image
    in_footprint: tuple[slice, ...]  # and where they lie in that array
    inside: bool  # whether none is padding

    def windows(self, places: Array, shape: Shape) -> Array:
        """View an array of the footprint's shape as the piece, whose shape is `shape`."""
        axes = zip(self.steps, places.strides, strict=True)
        return as_strided(places, shape, [step * unit for steps, unit in axes for step in steps])


@functools.lru_cache(REMEMBERED)
def footprint(piece: Piece) -> Footprint:
    shape, steps, in_image, in_footprint, inside = [], [], [], [], True
    for span in piece:
        places, output_step, tap_step = span.places()
        start = max(-(places.start // places.step), 0)
        stop = max(-((places.start - span.length) // places.step), start)
        real = places[start:stop]
        shape.append(len(places))
        steps.append((output_step, tap_step))
        in_image.append(slice(real.start, real.stop, real.step) if real else slice(0))
        in_footprint.append(slice(start, stop))
        inside = inside and len(real) == len(places)
    in_columns = [slice(r.start, r.stop) for span in piece for r in (span.outputs, span.taps)]
    return Footprint(
        tuple(shape), tuple(steps), tuple(in_columns), tuple(in_image), tuple(in_footprint), inside
    )


def trimmed(piece: Piece) -> Piece | None:
    """Drop the edges that lie wholly in padding, or return None if nothing is left."""
    spans = tuple([span if span.inside else span.trimmed() for span in piece])
    return spans if all(span.outputs and span.taps for span in spans) else None


def with_spans(piece: Piece, axis: int, spans: Sequence[Span]) -> list[Piece]:
    """The pieces that come of cutting one axis into `spans`."""
    return [(*piece[:axis], span, *piece[axis + 1 :]) for span in spans]


def halves(piece: Piece, order: Sequence[int] = ()) -> list[Piece]:
    """Halve the first of the columns' axes that can be: in `order`, or else in the image's."""
    counts = [len(part) for span in piece for part in (span.outputs, span.taps)]
    index = next(index for index in order or range(len(counts)) if counts[index] > 1)
    axis, is_taps = divmod(index, 2)
    cut = piece[axis].cut_taps if is_taps else piece[axis].cut_outputs
    return with_spans(piece, axis, cut(counts[index] // 2))


def peeled(piece: Piece) -> list[Piece]:
    """Cut a trimmed piece that reaches the padding, so as to part its border from its inside."""
    axis, span = next((axis, span) for axis, span in enumerate(piece) if not span.inside)
    count = len(span.outputs)
    before = -(span.first // span.stride)
    after = -((span.length - 1 - span.last) // span.stride)
    if 0 < before < count:
        spans = span.cut_outputs(before)
    elif 0 < after < count:
        spans = span.cut_outputs(count - after)
    elif count < len(span.taps):
        # Every output is on the border. Once one output or one tap is left, trimming is exact.
        spans = span.cut_outputs(count // 2)
    else:
        spans = span.cut_taps(len(span.taps) // 2)
    return with_spans(piece, axis, spans)


def _reaching(
    indices: range, step: int, origin: int, others: range, other_step: int, length: int
) -> range:
    """Those of `indices` that are neither before the image nor after it for all of `others`."""
    start = -((origin + others[-1] * other_step) // step)
    stop = (length - 1 - origin - others[0] * other_step) // step + 1
    return range(max(start, indices.start), min(stop, indices.stop))
