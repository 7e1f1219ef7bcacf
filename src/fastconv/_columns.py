"""im2col and col2im: their arguments and results. `_patches` moves the data."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import dtypes
from ._arrays.operands import as_array
from ._arrays.results import Destination, check_allocatable
from ._patches.gather import gather
from ._patches.patches import Patches
from ._patches.pieces import REMEMBERED, Piece
from ._patches.scatter import scatter
from ._problem import arguments
from ._problem.arguments import plain
from ._problem.formats import SPATIAL_LETTERS, Formats, parse_formats, spatial_rank
from ._problem.geometry import AxisGeometry, describe_lengths, parse_geometries
from ._problem.options import Options
from ._problem.passes import check_whole_or_spatial, output_size
from ._problem.records import MismatchError
from ._problem.types import Array, Integers, Padding, Shape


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

    Raises:
        ValueError: The kernel or `out` does not fit, or an option has a bad value.
        TypeError: An argument has the wrong type.
        MemoryError: The result cannot be allocated.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> fastconv.im2col(np.arange(4).reshape(1, 4, 1), 2)[0, :, :, 0].tolist()
        [[0, 1], [1, 2], [2, 3]]
    """
    image = as_array(x, "x")
    rank = spatial_rank(image.shape, "x", "the batch and channel axes")
    options = Options(stride=stride, padding=padding, dilation=dilation, data_format=data_format)
    formats, geometries = _parse(rank, kernel_size, options)
    patches, shape, whole = _lay_out(image.shape, formats, geometries)
    check_allocatable(shape, image.dtype)

    destination = Destination(out, shape, image.dtype)
    # The system hands out pages of zeros without touching them, so vast paddings cost nothing.
    vast = any(span.last - span.first >= 2 * span.length for span in whole if span.outputs)
    result = destination.open([image], np.zeros if vast else np.empty)
    if result.size:
        gather(image, patches.paired_view(result), whole, vast and not destination.in_place)
    return destination.deliver(result)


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

    Raises:
        ValueError: `cols` does not hold the windows of such an image, or an option has a bad value.
        TypeError: A dtype is not supported, or an argument has the wrong type.
        MemoryError: The result cannot be allocated.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> cols = np.ones((1, 3, 2, 1), int)  # three windows of two elements
        >>> fastconv.col2im(cols, (1, 4, 1), 2).ravel().tolist()
        [1, 2, 2, 1]
    """
    columns = as_array(cols, "cols")
    dtypes.check_supported(columns.dtype, "cols")
    rank, odd = divmod(columns.ndim - 2, 2)
    if odd or rank not in SPATIAL_LETTERS:
        raise ValueError(
            "cols must have 4, 6 or 8 axes, (N, *output_size, *kernel_size, C) channels-last or "
            f"(N, C, *kernel_size, *output_size) channels-first, got shape {columns.shape}"
        )
    options = Options(stride=stride, padding=padding, dilation=dilation, data_format=data_format)
    formats, geometries = _parse(rank, kernel_size, options)
    requested = arguments.shape(plain(input_shape), "input_shape")
    check_whole_or_spatial(requested, "input_shape", formats)
    whole = len(requested) != rank
    size = formats.data_sizes(requested, "input_shape").spatial if whole else requested
    patches = Patches(formats, geometries, size)
    source = patches.columns_view(columns)
    shape = formats.in_data_order(source.shape[0], source.shape[1], size)
    _check_columns(source.shape, patches)
    if whole and requested != shape:
        raise ValueError(
            f"input_shape is {requested}, but cols has a batch of {source.shape[0]} and "
            f"{source.shape[1]} channels, which would fit {shape} ({formats.data_format})"
        )
    dtype = dtypes.result_dtype(columns.dtype, columns.dtype)
    check_allocatable(shape, dtype)

    destination = Destination(out, shape, dtype)
    result = destination.open([columns], np.empty)
    if result.size:
        scatter(patches.paired_view(columns), result, patches.whole(*source.shape[:2]))
    return destination.deliver(result)


def _parse(
    rank: int, kernel_size: object, options: Options
) -> tuple[Formats, tuple[AxisGeometry, ...]]:
    # Parsing takes a quarter as long as copying a signal's frames. Only integers and names are safe
    # to remember, since 1.0 and True equal 1 and must be refused.
    given = kernel_size, options.stride, options.padding, options.dilation, options.data_format
    is_usual = all(type(value) in (int, str) for value in given)
    return (_remembered if is_usual else _parsed)(rank, kernel_size, options)


def _parsed(
    rank: int, kernel_size: Any, options: Options
) -> tuple[Formats, tuple[AxisGeometry, ...]]:
    kernel = arguments.per_axis(plain(kernel_size), "kernel_size", rank, 1)
    options = options.plain()
    return parse_formats(rank, options.data_format), parse_geometries(kernel, options)


_remembered: Callable[..., tuple[Formats, tuple[AxisGeometry, ...]]] = functools.lru_cache(
    REMEMBERED
)(_parsed)


@functools.lru_cache(REMEMBERED)
def _lay_out(
    image_shape: Shape, formats: Formats, geometries: tuple[AxisGeometry, ...]
) -> tuple[Patches, Shape, Piece]:
    """The patches of an image, the shape of its columns, and the piece that is all of them."""
    batch, channels, size = formats.data_sizes(image_shape, "x")
    kernel = tuple(geometry.kernel for geometry in geometries)
    try:
        output = output_size(size, "x", geometries, formats)
    except MismatchError as error:
        raise ValueError(f"{error} (x is read as {formats.data_format})") from None
    middle = (*output, *kernel) if formats.channels_last else (*kernel, *output)
    patches = Patches(formats, geometries, size)
    return patches, formats.in_data_order(batch, channels, middle), patches.whole(batch, channels)


def _check_columns(shape: Shape, patches: Patches) -> None:
    """`shape` is that of the columns as `(N, C, *kernel, *output)`."""
    formats = patches.formats
    kernel, output = shape[2 : 2 + formats.rank], shape[2 + formats.rank :]
    expected = tuple(geometry.kernel for geometry in patches.geometries)
    if kernel != expected:
        raise ValueError(
            f"cols, read as {formats.data_format} columns, holds windows of size {kernel}, "
            f"but kernel_size is {expected}"
        )
    for axis, (geometry, length) in enumerate(zip(patches.geometries, patches.size, strict=True)):
        if geometry.output_length(length) != output[axis]:
            raise ValueError(
                f"input_shape has size {length} on {formats.describe_axis(axis)}, but cols has "
                f"{output[axis]} windows there, which fit an input of "
                f"{describe_lengths(geometry.input_lengths(output[axis]))}"
            )
