"""How the axes of an array of columns correspond to those of its image."""

from typing import NamedTuple

from .._problem.formats import Formats
from .._problem.geometry import AxisGeometry
from .._problem.types import Array, Shape
from .pieces import Piece, Span


class Patches(NamedTuple):
    """Where the windows lie on an image."""

    formats: Formats
    geometries: tuple[AxisGeometry, ...]
    size: Shape

    def columns_view(self, columns: Array) -> Array:
        """View columns as `(N, C, *kernel, *output)`."""
        if not self.formats.channels_last:
            return columns
        output = range(1, self.formats.rank + 1)
        return columns.transpose(0, -1, *(axis + self.formats.rank for axis in output), *output)

    def paired_view(self, columns: Array) -> Array:
        """View columns with an output axis and a tap axis for each axis of the image."""
        rank = self.formats.rank
        # The two new axes at the end are the single taps of the batch and of the channels.
        spatial = [(2 + rank + axis, 2 + axis) for axis in range(rank)]
        pairs = self.formats.in_data_order((0, -2), (1, -1), spatial)
        return self.columns_view(columns)[..., None, None].transpose(sum(pairs, ()))

    def whole(self, batch: int, channels: int) -> Piece:
        """The piece that is all of the columns."""
        spatial = [
            Span(
                outputs=range(geometry.output_length(length)),
                taps=range(geometry.kernel),
                stride=geometry.stride,
                dilation=geometry.dilation,
                origin=-geometry.pads(length)[0],
                length=length,
            )
            for geometry, length in zip(self.geometries, self.size, strict=True)
        ]
        images, planes = (Span(range(n), range(1), 1, 1, 0, n) for n in (batch, channels))
        return self.formats.in_data_order(images, planes, spatial)
