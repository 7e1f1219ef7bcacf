"""The convolutions of `tf.compat.v1.nn`, for calls that pass options by position.

Example:
    >>> import numpy as np
    >>> from fastconv.compat.tf import v1 as nn
    >>> nn.convolution(np.ones((2, 9, 9, 3)), np.ones((3, 3, 3, 8)), "SAME").shape
    (2, 9, 9, 8)
"""

from collections.abc import Callable

from numpy.typing import ArrayLike

from ... import PackedFilter
from ..._inner import Array, Integers, Padding
from .. import tf
from . import (
    atrous_conv2d,
    atrous_conv2d_transpose,
    conv1d_transpose,
    conv2d_backprop_filter,
    conv2d_backprop_input,
    conv3d_backprop_filter,
    conv3d_backprop_filter_v2,
    conv_transpose,
    depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input,
    depthwise_conv2d_native,
    depthwise_conv2d_native_backprop_filter,
    depthwise_conv2d_native_backprop_input,
)
from ._keywords import either

__all__ = [
    "atrous_conv2d",
    "atrous_conv2d_transpose",
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "conv2d_transpose",
    "conv3d",
    "conv3d_backprop_filter",
    "conv3d_backprop_filter_v2",
    "conv3d_transpose",
    "conv_transpose",
    "convolution",
    "depthwise_conv2d",
    "depthwise_conv2d_backprop_filter",
    "depthwise_conv2d_backprop_input",
    "depthwise_conv2d_native",
    "depthwise_conv2d_native_backprop_filter",
    "depthwise_conv2d_native_backprop_input",
    "separable_conv2d",
]


def conv1d(
    value: ArrayLike | None = None,
    filters: ArrayLike | PackedFilter | None = None,
    stride: Integers | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: ArrayLike | None = None,
    dilations: Integers | None = None,
) -> Array:
    """`conv1d`, with its parameters in the older order.

    Example:
        >>> from fastconv.compat.tf import v1 as nn
        >>> nn.conv1d([[[1, 2, 3]]], [[[1]], [[10]]], 1, "VALID", True, "NCW").tolist()
        [[[21, 32]]]
    """
    x = either("input", input, "value", value)
    return _call(tf.conv1d, x, filters, stride, padding, data_format, dilations)


def conv2d(
    input: ArrayLike,
    filter: ArrayLike | PackedFilter | None = None,
    strides: Integers | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Integers | None = (1, 1, 1, 1),
    name: str | None = None,
    filters: ArrayLike | PackedFilter | None = None,
) -> Array:
    """`conv2d`, with its parameters in the older order.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.tf import v1 as nn
        >>> nn.conv2d(np.ones((2, 3, 9, 9)), np.ones((3, 3, 3, 8)), 2, "SAME", True, "NCHW").shape
        (2, 8, 5, 5)
    """
    w = either("filters", filters, "filter", filter)
    return _call(tf.conv2d, input, w, strides, padding, data_format, dilations)


def conv3d(
    input: ArrayLike,
    filter: ArrayLike | PackedFilter | None = None,
    strides: Integers | None = None,
    padding: Padding | None = None,
    data_format: str | None = "NDHWC",
    dilations: Integers | None = (1, 1, 1, 1, 1),
    name: str | None = None,
    filters: ArrayLike | PackedFilter | None = None,
) -> Array:
    """`conv3d`, with its parameters in the older order.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.tf import v1 as nn
        >>> x, w = np.ones((2, 4, 9, 9, 3)), np.ones((1, 3, 3, 3, 8))
        >>> nn.conv3d(x, w, [1, 1, 2, 2, 1], "SAME").shape
        (2, 4, 5, 5, 8)
    """
    w = either("filters", filters, "filter", filter)
    return _call(tf.conv3d, input, w, strides, padding, data_format, dilations)


def convolution(
    input: ArrayLike,
    filter: ArrayLike | PackedFilter,
    padding: Padding,
    strides: Integers | None = None,
    dilation_rate: Integers | None = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: ArrayLike | PackedFilter | None = None,
    dilations: Integers | None = None,
) -> Array:
    """`convolution`, with its parameters in the older order.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.tf import v1 as nn
        >>> nn.convolution(np.ones((2, 9, 3)), np.ones((3, 3, 8)), "SAME", [2]).shape
        (2, 5, 8)
    """
    w = either("filters", filters, "filter", filter)
    dilations = either("dilations", dilations, "dilation_rate", dilation_rate)
    return tf.convolution(input, w, strides, padding, data_format, dilations)


def conv2d_transpose(
    value: ArrayLike | None = None,
    filter: ArrayLike | PackedFilter | None = None,
    output_shape: Integers | None = None,
    strides: Integers | None = None,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: ArrayLike | None = None,
    filters: ArrayLike | PackedFilter | None = None,
    dilations: Integers | None = None,
) -> Array:
    """`conv2d_transpose`, with its parameters in the older order.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.tf import v1 as nn
        >>> x, w = np.ones((2, 5, 5, 8)), np.ones((3, 3, 3, 8))
        >>> nn.conv2d_transpose(x, w, (2, 10, 10, 3), [1, 2, 2, 1]).shape
        (2, 10, 10, 3)
    """
    x = either("input", input, "value", value)
    w = either("filters", filters, "filter", filter)
    return _call(tf.conv2d_transpose, x, w, output_shape, strides, padding, data_format, dilations)


def conv3d_transpose(
    value: ArrayLike,
    filter: ArrayLike | PackedFilter | None = None,
    output_shape: Integers | None = None,
    strides: Integers | None = None,
    padding: Padding = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    input: ArrayLike | None = None,
    filters: ArrayLike | PackedFilter | None = None,
    dilations: Integers | None = None,
) -> Array:
    """`conv3d_transpose`, with its parameters in the older order.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.tf import v1 as nn
        >>> x, w = np.ones((2, 4, 5, 5, 8)), np.ones((1, 3, 3, 3, 8))
        >>> nn.conv3d_transpose(x, w, (2, 4, 10, 10, 3), [1, 1, 2, 2, 1]).shape
        (2, 4, 10, 10, 3)
    """
    x = either("input", input, "value", value)
    w = either("filters", filters, "filter", filter)
    return _call(tf.conv3d_transpose, x, w, output_shape, strides, padding, data_format, dilations)


def depthwise_conv2d(
    input: ArrayLike,
    filter: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    rate: Integers | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Integers | None = None,
) -> Array:
    """`depthwise_conv2d`, with its parameters in the older order.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.tf import v1 as nn
        >>> x, w = np.ones((1, 9, 9, 3)), np.ones((3, 3, 3, 2))
        >>> nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "VALID", [2, 2]).shape
        (1, 5, 5, 6)
    """
    return tf.depthwise_conv2d(input, filter, strides, padding, data_format, dilations, rate=rate)


def separable_conv2d(
    input: ArrayLike,
    depthwise_filter: ArrayLike | PackedFilter,
    pointwise_filter: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    rate: Integers | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Integers | None = None,
) -> Array:
    """`separable_conv2d`, with its parameters in the older order.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.tf import v1 as nn
        >>> x, depthwise = np.ones((1, 9, 9, 3)), np.ones((3, 3, 3, 2))
        >>> nn.separable_conv2d(x, depthwise, np.ones((1, 1, 6, 8)), 1, "VALID", [2, 2]).shape
        (1, 5, 5, 8)
    """
    return tf.separable_conv2d(
        input,
        depthwise_filter,
        pointwise_filter,
        strides,
        padding,
        data_format,
        dilations,
        rate=rate,
    )


def _call(function: Callable[..., Array], data: object, filters: object, *options: object) -> Array:
    """Check for the operands, which have defaults only so that they can have two names."""
    if data is None or filters is None:
        raise TypeError(f"{function.__name__}() needs both an input and a filter")
    return function(data, filters, *options)
