"""TensorFlow's transposed convolutions."""

from numpy.typing import ArrayLike

from ... import PackedFilter, conv_backprop_input
from ..._inner import SPATIAL_LETTERS, Array, Integers, Padding
from .._shared.operands import as_filter, as_shape, whole_shape
from ._filters import count_groups, in_dtype_of
from ._keywords import older_keywords
from ._options import Translation, translate


def conv1d_transpose(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    output_shape: Integers,
    strides: Integers,
    padding: Padding = "SAME",
    data_format: str | None = "NWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """The transpose of `conv1d`; `filters` is `(W, out // groups, in)`.

    Example:
        >>> from fastconv.compat import tf as nn
        >>> nn.conv1d_transpose([[[1], [2]]], [[[1]], [[10]]], (1, 4, 1), strides=2).tolist()
        [[[1], [10], [2], [20]]]
    """
    options = translate(1, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


@older_keywords(value="input", filter="filters")
def conv2d_transpose(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    output_shape: Integers,
    strides: Integers,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """The transpose of `conv2d`; `filters` is `(H, W, out // groups, in)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> x, w = np.ones((2, 5, 5, 8)), np.ones((3, 3, 3, 8))
        >>> nn.conv2d_transpose(x, w, (2, 10, 10, 3), strides=2).shape
        (2, 10, 10, 3)
    """
    options = translate(2, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


@older_keywords(value="input", filter="filters")
def conv3d_transpose(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    output_shape: Integers,
    strides: Integers,
    padding: Padding = "SAME",
    data_format: str | None = "NDHWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """The transpose of `conv3d`; `filters` is `(D, H, W, out // groups, in)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> x, w = np.ones((2, 4, 5, 5, 8)), np.ones((2, 2, 2, 3, 8))
        >>> nn.conv3d_transpose(x, w, (2, 8, 10, 10, 3), strides=2).shape
        (2, 8, 10, 10, 3)
    """
    options = translate(3, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


def conv_transpose(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    output_shape: Integers,
    strides: Integers,
    padding: Padding = "SAME",
    data_format: str | None = None,
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """The transpose of `convolution`, with as many axes as `output_shape` has entries.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> nn.conv_transpose(np.ones((2, 5, 8)), np.ones((3, 3, 8)), (2, 10, 3), strides=2).shape
        (2, 10, 3)
    """
    sizes = as_shape(output_shape, "output_shape")
    rank = len(sizes) - 2
    if rank not in SPATIAL_LETTERS:
        raise ValueError(f"output_shape must be a whole shape of 3, 4 or 5 entries, got {sizes}")
    options = translate(rank, strides, padding, data_format, dilations)
    return _transpose(input, filters, sizes, options)


def atrous_conv2d_transpose(
    value: ArrayLike,
    filters: ArrayLike | PackedFilter,
    output_shape: Integers,
    rate: Integers,
    padding: Padding,
    name: str | None = None,
) -> Array:
    """The transpose of `atrous_conv2d`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> x, w = np.ones((2, 5, 5, 8)), np.ones((3, 3, 3, 8))
        >>> nn.atrous_conv2d_transpose(x, w, (2, 9, 9, 3), 2, "VALID").shape
        (2, 9, 9, 3)
    """
    return conv2d_transpose(value, filters, output_shape, 1, padding, dilations=rate)


def _transpose(input: object, filters: object, output_shape: object, options: Translation) -> Array:
    x, w = options.data(input, "input"), as_filter(filters, "filters", options.rank)
    sizes = whole_shape(output_shape, "output_shape", options.rank + 2)
    groups = count_groups(options.channels(sizes), "output_shape", w.shape)
    return conv_backprop_input(x, in_dtype_of(x, w), sizes, groups=groups, **options.native)
