"""TensorFlow's forward convolutions."""

import math

from numpy.typing import ArrayLike

from ... import PackedFilter, conv
from ..._inner import Array, Integers, Padding, as_array, spatial_rank
from .._shared.operands import as_filter, as_weights
from ._filters import count_groups, in_dtype_of
from ._keywords import older_keywords
from ._options import Translation, translate


@older_keywords(value="input", use_cudnn_on_gpu=None)
def conv1d(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    stride: Integers,
    padding: Padding,
    data_format: str | None = "NWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """Cross-correlate `input` with `filters`, `(W, in // groups, out)`.

    Example:
        >>> from fastconv.compat import tf as nn
        >>> nn.conv1d([[[1], [2], [3]]], [[[1]], [[10]]], 1, "VALID").tolist()
        [[[21], [32]]]
    """
    return _forward(input, filters, translate(1, stride, padding, data_format, dilations))


@older_keywords(filter="filters", use_cudnn_on_gpu=None)
def conv2d(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """Cross-correlate `input` with `filters`, `(H, W, in // groups, out)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> nn.conv2d(np.ones((2, 9, 9, 3)), np.ones((3, 3, 3, 8)), 2, "SAME").shape
        (2, 5, 5, 8)
    """
    return _forward(input, filters, translate(2, strides, padding, data_format, dilations))


@older_keywords(filter="filters")
def conv3d(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NDHWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """Cross-correlate `input` with `filters`, `(D, H, W, in // groups, out)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> nn.conv3d(np.ones((2, 4, 9, 9, 3)), np.ones((1, 3, 3, 3, 8)), 1, "VALID").shape
        (2, 4, 7, 7, 8)
    """
    return _forward(input, filters, translate(3, strides, padding, data_format, dilations))


@older_keywords(filter="filters", dilation_rate="dilations")
def convolution(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    strides: Integers | None = None,
    padding: Padding = "VALID",
    data_format: str | None = None,
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """`conv1d`, `conv2d` or `conv3d`, as the rank of `filters` tells.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> nn.convolution(np.ones((2, 9, 3)), np.ones((3, 3, 8)), dilations=2).shape
        (2, 5, 8)
    """
    w = as_weights(filters, "filters")
    rank = spatial_rank(w.shape, "filters")
    return _forward(input, w, translate(rank, strides, padding, data_format, dilations))


def atrous_conv2d(
    value: ArrayLike,
    filters: ArrayLike | PackedFilter,
    rate: Integers,
    padding: Padding,
    name: str | None = None,
) -> Array:
    """`conv2d` with a stride of 1 and a dilation of `rate`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> nn.atrous_conv2d(np.ones((2, 9, 9, 3)), np.ones((3, 3, 3, 8)), 2, "VALID").shape
        (2, 5, 5, 8)
    """
    return conv2d(value, filters, 1, padding, dilations=rate)


def _forward(input: object, filters: object, options: Translation) -> Array:
    x, w = as_array(input, "input"), as_filter(filters, "filters", options.rank)
    batch, image = x.shape[: -options.rank - 1], x.shape[-options.rank - 1 :]
    x = options.data(x.reshape(math.prod(batch), *image) if len(batch) > 1 else x, "input")
    groups = count_groups(options.channels(x.shape), "input", w.shape)
    y = conv(x, in_dtype_of(x, w), groups=groups, **options.native)
    return y.reshape(*batch, *y.shape[1:])
