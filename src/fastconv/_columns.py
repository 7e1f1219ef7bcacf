"""im2col and col2im: their arguments and results. `_gather` and `_scatter` move the data."""

import functools
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _arguments, _dtypes
from ._arguments import Options, plain
from ._arrays import as_array
from ._gather import gather
from ._geometry import Window, describe_lengths, parse_windows
from ._layout import SPATIAL_LETTERS, Layout, parse_layout, spatial_rank
from ._pieces import REMEMBERED, Piece, Span
from ._problem import MismatchError, check_whole_or_spatial, output_size
from ._results import can_write_in_place, check_allocatable, check_out
from ._scatter import scatter
from ._types import Array, Integers, Padding, Shape

_T = TypeVar("_T")


class _Patches(NamedTuple):
    """Where the windows lie on an image."""

    layout: Layout
    windows: tuple[Window, ...]
    size: Shape

    def columns_view(self, columns: Array) -> Array:
        """View columns as `(N, C, *kernel, *output)`."""
        if not self.layout.channels_last:
            return columns
        output = range(1, self.layout.rank + 1)
        return columns.transpose(0, -1, *(axis + self.layout.rank for axis in output), *output)

    def paired_view(self, columns: Array) -> Array:
        """View columns with an output axis and a tap axis for each axis of the image."""
        rank = self.layout.rank
        # The two new axes at the end are the single taps of the batch and of the channels.
        spatial = [(2 + rank + axis, 2 + axis) for axis in range(rank)]
        pairs = self._in_image_order((0, -2), (1, -1), spatial)
        return self.columns_view(columns)[..., None, None].transpose(sum(pairs, ()))

    def whole(self, batch: int, channels: int) -> Piece:
        """The piece that is all of the columns."""
        spatial = [
            Span(
                outputs=range(window.output_length(length)),
                taps=range(window.kernel),
                stride=window.stride,
                dilation=window.dilation,
                origin=-window.pads(length)[0],
                length=length,
            )
            for window, length in zip(self.windows, self.size, strict=True)
        ]
        images, planes = (Span(range(n), range(1), 1, 1, 0, n) for n in (batch, channels))
        return self._in_image_order(images, planes, spatial)

    def _in_image_order(self, batch: _T, channels: _T, spatial: list[_T]) -> tuple[_T, ...]:
        last = self.layout.channels_last
        return (batch, *spatial, channels) if last else (batch, channels, *spatial)


def im2col(
    x: ArrayLike,
    kernel_size: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    data_format: str = "channels_last",
    out: Array | None = None,
) -> Array:
    """Gather the window under each output position, keeping the dtype of `x`.

    Returns `(N, *output_size, *kernel_size, C)` channels-last and
    `(N, C, *kernel_size, *output_size)` channels-first. The options are those of `conv`.
    """
    image = as_array(x, "x")
    rank = spatial_rank(image.shape, "x", "the batch and channel axes")
    layout, windows = _parse(rank, kernel_size, stride, padding, dilation, data_format)
    patches, shape, whole = _lay_out(image.shape, layout, windows)
    check_allocatable(shape, image.dtype)
    destination = None if out is None else check_out(out, shape, image.dtype)

    zeroed = False
    if destination is not None and can_write_in_place(destination, [image]):
        result = destination
    else:
        # The system hands out pages of zeros without touching them, so vast paddings cost nothing.
        zeroed = any(span.last - span.first >= 2 * span.length for span in whole if span.outputs)
        result = np.zeros(shape, image.dtype) if zeroed else np.empty(shape, image.dtype)
    if result.size:
        gather(image, patches.paired_view(result), whole, zeroed)
    return _deliver(result, destination, out)


def col2im(
    cols: ArrayLike,
    input_shape: Integers,
    kernel_size: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    data_format: str = "channels_last",
    out: Array | None = None,
) -> Array:
    """Add each window back into an image: the adjoint of `im2col`.

    `input_shape` is the image's shape, whole or the spatial sizes alone. The dtypes are those of
    `conv`: half types are summed in float32, and narrow integers give int32.
    """
    columns = as_array(cols, "cols")
    _dtypes.check_supported(columns.dtype, "cols")
    rank, odd = divmod(columns.ndim - 2, 2)
    if odd or rank not in SPATIAL_LETTERS:
        raise ValueError(
            "cols must have 4, 6 or 8 axes, (N, *output_size, *kernel_size, C) channels-last or "
            f"(N, C, *kernel_size, *output_size) channels-first, got shape {columns.shape}"
        )
    layout, windows = _parse(rank, kernel_size, stride, padding, dilation, data_format)
    requested = _arguments.shape(plain(input_shape), "input_shape")
    check_whole_or_spatial(requested, "input_shape", layout)
    whole = len(requested) != rank
    size = layout.data_sizes(requested, "input_shape").spatial if whole else requested
    patches = _Patches(layout, windows, size)
    source = patches.columns_view(columns)
    shape = layout.data_shape(source.shape[0], source.shape[1], size)
    _check_columns(source.shape, patches)
    if whole and requested != shape:
        raise ValueError(
            f"input_shape is {requested}, but cols has a batch of {source.shape[0]} and "
            f"{source.shape[1]} channels, which would fit {shape} ({layout.data_format})"
        )
    dtype = _dtypes.result_dtype(columns.dtype, columns.dtype)
    check_allocatable(shape, dtype)
    destination = None if out is None else check_out(out, shape, dtype)

    if destination is not None and can_write_in_place(destination, [columns]):
        result = destination
    else:
        result = np.empty(shape, dtype)
    if result.size:
        scatter(patches.paired_view(columns), result, patches.whole(*source.shape[:2]))
    return _deliver(result, destination, out)


def _parse(rank: int, *arguments: object) -> tuple[Layout, tuple[Window, ...]]:
    kernel_size, stride, padding, dilation, data_format = map(plain, arguments)
    kernel = _arguments.per_axis(kernel_size, "kernel_size", rank, 1)
    return parse_layout(rank, data_format), parse_windows(
        kernel, Options(stride, padding, dilation)
    )


@functools.lru_cache(REMEMBERED)
def _lay_out(
    image_shape: Shape, layout: Layout, windows: tuple[Window, ...]
) -> tuple[_Patches, Shape, Piece]:
    """The patches of an image, the shape of its columns, and the piece that is all of them."""
    batch, channels, size = layout.data_sizes(image_shape, "x")
    kernel = tuple(window.kernel for window in windows)
    try:
        output = output_size(size, "x", windows, layout)
    except MismatchError as error:
        raise ValueError(f"{error} (x is read as {layout.data_format})") from None
    middle = (*output, *kernel) if layout.channels_last else (*kernel, *output)
    patches = _Patches(layout, windows, size)
    return patches, layout.data_shape(batch, channels, middle), patches.whole(batch, channels)


def _check_columns(shape: Shape, patches: _Patches) -> None:
    """`shape` is that of the columns as `(N, C, *kernel, *output)`."""
    layout = patches.layout
    kernel, output = shape[2 : 2 + layout.rank], shape[2 + layout.rank :]
    expected = tuple(window.kernel for window in patches.windows)
    if kernel != expected:
        raise ValueError(
            f"cols, read as {layout.data_format} columns, holds windows of size {kernel}, "
            f"but kernel_size is {expected}"
        )
    for axis, (window, length) in enumerate(zip(patches.windows, patches.size, strict=True)):
        if window.output_length(length) != output[axis]:
            raise ValueError(
                f"input_shape has size {length} on {layout.describe_axis(axis)}, but cols has "
                f"{output[axis]} windows there, which fit an input of "
                f"{describe_lengths(window.input_lengths(output[axis]))}"
            )


def _deliver(result: Array, destination: Array | None, out: Array | None) -> Array:
    if destination is not None and destination is not result:
        destination[...] = result
    return result if out is None else out
