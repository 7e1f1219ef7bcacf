"""im2col and col2im: one clipped, strided copy or addition per tap, with no padded copy."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _arguments, _dtypes
from ._arguments import Options, plain, plain_options
from ._arrays import as_array
from ._geometry import Window, describe_lengths, parse_windows
from ._layout import SPATIAL_LETTERS, Layout, parse_layout, spatial_rank
from ._problem import MismatchError, check_whole_or_spatial, output_size
from ._results import can_write_in_place, check_allocatable, check_out
from ._types import Array, Integers, Padding, Shape

# col2im sums this many elements at a time: few enough to stay in cache from tap to tap and to bound
# the accumulator of half types, enough to hide the cost of a NumPy call.
_BLOCK_ELEMENTS = 2**18

_Index = tuple[int | slice, ...]


class _Patches(NamedTuple):
    """Where the windows lie on an image."""

    layout: Layout
    windows: tuple[Window, ...]
    size: Shape

    def image_view(self, image: Array) -> Array:
        """View an image as `(N, C, *size)`."""
        return np.moveaxis(image, self.layout.channel_axis, 1)

    def columns_view(self, columns: Array) -> Array:
        """View columns as `(N, C, *kernel, *output)`."""
        if not self.layout.channels_last:
            return columns
        output = range(1, self.layout.rank + 1)
        return columns.transpose(0, -1, *(axis + self.layout.rank for axis in output), *output)

    def taps(self, region: Sequence[slice]) -> Iterator[tuple[_Index, _Index]]:
        """For each tap that reaches a region of the image: where in it, and from which columns."""
        everything = (slice(None), slice(None))
        for parts in itertools.product(*map(_clipped_taps, self.windows, self.size, region)):
            taps, outputs, inputs = zip(*parts, strict=True)
            yield (*everything, *inputs), (*everything, *taps, *outputs)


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
    options = plain_options(stride, padding, dilation, data_format=data_format)
    layout, windows = _parse(rank, kernel_size, options)
    batch, channels, size = layout.data_sizes(image.shape, "x")
    kernel = tuple(window.kernel for window in windows)
    try:
        output = output_size(size, "x", windows, layout)
    except MismatchError as error:
        raise ValueError(f"{error} (x is read as {layout.data_format})") from None
    middle = (*output, *kernel) if layout.channels_last else (*kernel, *output)
    shape = layout.data_shape(batch, channels, middle)
    check_allocatable(shape, image.dtype)
    destination = None if out is None else check_out(out, shape, image.dtype)

    padded = any(any(window.pads(n)) for window, n in zip(windows, size, strict=True))
    if destination is not None and can_write_in_place(destination, [image]):
        result = destination
        if padded:
            result[...] = np.zeros((), image.dtype)
    else:
        result = np.zeros(shape, image.dtype)
    if result.size:
        patches = _Patches(layout, windows, size)
        source, columns = patches.image_view(image), patches.columns_view(result)
        for in_image, in_columns in patches.taps([slice(0, n) for n in size]):
            columns[in_columns] = source[in_image]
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
    options = plain_options(stride, padding, dilation, data_format=data_format)
    layout, windows = _parse(rank, kernel_size, options)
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
        _add_columns(source, result, patches)
    return _deliver(result, destination, out)


def _parse(rank: int, kernel_size: object, options: Options) -> tuple[Layout, tuple[Window, ...]]:
    kernel = _arguments.per_axis(plain(kernel_size), "kernel_size", rank, 1)
    return parse_layout(rank, options.data_format), parse_windows(kernel, options)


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


def _clipped_taps(window: Window, length: int, region: slice) -> list[tuple[int, slice, slice]]:
    """Each tap that lands in a region of one axis, with its outputs and its places there."""
    outputs, stride = window.output_length(length), window.stride
    origin, extent = window.pads(length)[0] + region.start, region.stop - region.start
    # A kernel may be far longer than the image, so taps that lie wholly in padding are not tried.
    first_tap = max((origin - (outputs - 1) * stride) // window.dilation, 0)
    end_tap = min((origin + extent - 1) // window.dilation + 1, window.kernel)
    taps = []
    for tap in range(first_tap, end_tap if outputs else 0):
        offset = tap * window.dilation - origin
        first = max(-(offset // stride), 0)
        last = min((extent - 1 - offset) // stride, outputs - 1)
        if first <= last:
            places = slice(first * stride + offset, last * stride + offset + 1, stride)
            taps.append((tap, slice(first, last + 1), places))
    return taps


def _add_columns(columns: Array, image: Array, patches: _Patches) -> None:
    accumulator = _dtypes.accumulator_dtype(image.dtype)
    for block in _blocks(image.shape):
        sums = np.zeros(image[block].shape, accumulator)
        batch, *region = block
        channels = region.pop(patches.layout.channel_axis - 1)
        source, target = columns[batch, channels], patches.image_view(sums)
        # Like the kernels, overflow to infinity and make NaNs without a warning.
        with np.errstate(all="ignore"):
            for in_image, in_columns in patches.taps(region):
                part = target[in_image]
                np.add(part, source[in_columns], out=part, dtype=accumulator)
            image[block] = sums


def _blocks(shape: Shape) -> Iterator[tuple[slice, ...]]:
    """Cut a non-empty shape into blocks, keeping the last axes whole for as long as they fit."""
    room = _BLOCK_ELEMENTS
    cuts: list[list[slice]] = []
    for length in reversed(shape):
        step = min(length, room)
        room //= step
        cuts.insert(0, [slice(at, min(at + step, length)) for at in range(0, length, step)])
    return itertools.product(*cuts)


def _deliver(result: Array, destination: Array | None, out: Array | None) -> Array:
    if destination is not None and destination is not result:
        destination[...] = result
    return result if out is None else out
