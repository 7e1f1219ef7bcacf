"""TensorFlow's depthwise and separable convolutions."""

import math

from numpy.typing import ArrayLike

from ... import PackedFilter, conv, conv_backprop_filter, conv_backprop_input
from ..._inner import Array, Integers, Padding, Shape, weights_of
from .._shared.operands import as_filter, whole_shape
from ._filters import in_dtype_of
from ._forward import conv2d
from ._keywords import either
from ._options import translate


def depthwise_conv2d(
    input: ArrayLike,
    filter: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    data_format: str | None = None,
    dilations: Integers | None = None,
    name: str | None = None,
    *,
    rate: Integers | None = None,
) -> Array:
    """Filter each channel apart; `filter` is `(H, W, in, multiplier)`.

    `rate` is the older name of `dilations`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> nn.depthwise_conv2d(np.ones((1, 9, 9, 3)), np.ones((3, 3, 3, 2)), 1, "SAME").shape
        (1, 9, 9, 6)
    """
    dilations = either("dilations", dilations, "rate", rate)
    return depthwise_conv2d_native(input, filter, strides, padding, data_format, dilations)


def depthwise_conv2d_native(
    input: ArrayLike,
    filter: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Integers | None = (1, 1, 1, 1),
    name: str | None = None,
) -> Array:
    """`depthwise_conv2d` under the name of TensorFlow's kernel.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> x, w = np.ones((1, 9, 9, 3)), np.ones((3, 3, 3, 2))
        >>> nn.depthwise_conv2d_native(x, w, [1, 2, 2, 1], "SAME").shape
        (1, 5, 5, 6)
    """
    options = translate(2, strides, padding, data_format, dilations)
    x, w = options.data(input, "input"), weights_of(as_filter(filter, "filter", 2))
    grouped, groups = _as_grouped(w.shape, options.channels(x.shape), "input")
    return conv(x, in_dtype_of(x, w.reshape(grouped)), groups=groups, **options.native)


def depthwise_conv2d_backprop_input(
    input_sizes: Integers,
    filter: ArrayLike | PackedFilter,
    out_backprop: ArrayLike,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Integers | None = (1, 1, 1, 1),
    name: str | None = None,
) -> Array:
    """The gradient of `depthwise_conv2d` with respect to its input.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> w, dy = np.ones((3, 3, 3, 2)), np.ones((1, 5, 5, 6))
        >>> nn.depthwise_conv2d_backprop_input((1, 9, 9, 3), w, dy, 2, "SAME").shape
        (1, 9, 9, 3)
    """
    options = translate(2, strides, padding, data_format, dilations)
    dy, w = options.data(out_backprop, "out_backprop"), weights_of(as_filter(filter, "filter", 2))
    sizes = whole_shape(input_sizes, "input_sizes", 4)
    grouped, groups = _as_grouped(w.shape, options.channels(sizes), "input_sizes")
    w = in_dtype_of(dy, w.reshape(grouped))
    return conv_backprop_input(dy, w, sizes, groups=groups, **options.native)


def depthwise_conv2d_backprop_filter(
    input: ArrayLike,
    filter_sizes: Integers,
    out_backprop: ArrayLike,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Integers | None = (1, 1, 1, 1),
    name: str | None = None,
) -> Array:
    """The gradient of `depthwise_conv2d` with respect to its filter.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> x, dy = np.ones((1, 9, 9, 3)), np.ones((1, 5, 5, 6))
        >>> nn.depthwise_conv2d_backprop_filter(x, (3, 3, 3, 2), dy, 2, "SAME").shape
        (3, 3, 3, 2)
    """
    options = translate(2, strides, padding, data_format, dilations)
    x, dy = options.data(input, "input"), options.data(out_backprop, "out_backprop")
    sizes = whole_shape(filter_sizes, "filter_sizes", 4)
    grouped, groups = _as_grouped(sizes, options.channels(x.shape), "input")
    dw = conv_backprop_filter(in_dtype_of(x, dy), x, grouped, groups=groups, **options.native)
    return dw.reshape(sizes)


def separable_conv2d(
    input: ArrayLike,
    depthwise_filter: ArrayLike | PackedFilter,
    pointwise_filter: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    data_format: str | None = None,
    dilations: Integers | None = None,
    name: str | None = None,
    *,
    rate: Integers | None = None,
) -> Array:
    """`depthwise_conv2d`, then a convolution with `(1, 1, in * multiplier, out)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> depthwise, pointwise = np.ones((3, 3, 3, 2)), np.ones((1, 1, 6, 8))
        >>> nn.separable_conv2d(np.ones((1, 9, 9, 3)), depthwise, pointwise, 1, "SAME").shape
        (1, 9, 9, 8)
    """
    pointwise = as_filter(pointwise_filter, "pointwise_filter", 2)
    depthwise = as_filter(depthwise_filter, "depthwise_filter", 2)
    expected = (1, 1, math.prod(depthwise.shape[2:]))
    if pointwise.shape[:3] != expected:
        raise ValueError(
            f"pointwise_filter must have shape (1, 1, {expected[2]}, out) to follow a "
            f"depthwise_filter of shape {depthwise.shape}, got {pointwise.shape}"
        )
    middle = depthwise_conv2d(input, depthwise, strides, padding, data_format, dilations, rate=rate)
    return conv2d(middle, pointwise, 1, "VALID", data_format)


def _as_grouped(filter_shape: Shape, channels: int, name: str) -> tuple[Shape, int]:
    """The shape of a depthwise filter as an ordinary one, and its number of groups."""
    *kernel, inputs, multiplier = filter_shape
    if channels != inputs:
        raise ValueError(
            f"{name} has {channels} channels, but a depthwise filter of shape {filter_shape} "
            f"calls for {inputs}: check data_format"
        )
    return (*kernel, min(inputs, 1), inputs * multiplier), max(inputs, 1)
