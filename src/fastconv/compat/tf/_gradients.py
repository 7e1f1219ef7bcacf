"""The gradients that TensorFlow gives as functions."""

from numpy.typing import ArrayLike

from ... import PackedFilter, conv_backprop_filter, conv_backprop_input
from ..._inner import Array, Integers, Padding
from .._shared.operands import as_filter, as_shape, whole_shape
from ._filters import count_groups, in_dtype_of
from ._keywords import either
from ._options import Translation, translate


def conv2d_backprop_input(
    input_sizes: Integers,
    filter: ArrayLike | PackedFilter | None = None,
    out_backprop: ArrayLike | None = None,
    strides: Integers | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Integers | None = (1, 1, 1, 1),
    name: str | None = None,
    filters: ArrayLike | PackedFilter | None = None,
) -> Array:
    """The gradient of `conv2d` with respect to its input.

    `input_sizes` is the input's whole shape, or `(H, W)`, which implies one group.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> dy, w = np.ones((2, 5, 5, 8)), np.ones((3, 3, 3, 8))
        >>> nn.conv2d_backprop_input((2, 9, 9, 3), w, dy, 2, "SAME").shape
        (2, 9, 9, 3)
    """
    filter = either("filter", filter, "filters", filters)
    if filter is None or out_backprop is None or strides is None or padding is None:
        raise TypeError("filter, out_backprop, strides and padding are all required")
    options = translate(2, strides, padding, data_format, dilations)
    dy = options.data(out_backprop, "out_backprop")
    w = in_dtype_of(dy, as_filter(filter, "filter", 2))
    sizes = as_shape(input_sizes, "input_sizes")
    groups = count_groups(options.channels(sizes), "input_sizes", w.shape) if len(sizes) == 4 else 1
    return conv_backprop_input(dy, w, sizes, groups=groups, **options.native)


def conv2d_backprop_filter(
    input: ArrayLike,
    filter_sizes: Integers,
    out_backprop: ArrayLike,
    strides: Integers,
    padding: Padding,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Integers | None = (1, 1, 1, 1),
    name: str | None = None,
) -> Array:
    """The gradient of `conv2d` with respect to its filter.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> x, dy = np.ones((2, 9, 9, 3)), np.ones((2, 5, 5, 8))
        >>> nn.conv2d_backprop_filter(x, (3, 3, 3, 8), dy, 2, "SAME").shape
        (3, 3, 3, 8)
    """
    options = translate(2, strides, padding, data_format, dilations)
    return _filter_gradient(input, filter_sizes, out_backprop, options)


def conv3d_backprop_filter(
    input: ArrayLike,
    filter_sizes: Integers,
    out_backprop: ArrayLike,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NDHWC",
    dilations: Integers | None = (1, 1, 1, 1, 1),
    name: str | None = None,
) -> Array:
    """The gradient of `conv3d` with respect to its filter.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import tf as nn
        >>> x, dy = np.ones((2, 4, 9, 9, 3)), np.ones((2, 4, 7, 7, 8))
        >>> nn.conv3d_backprop_filter(x, (1, 3, 3, 3, 8), dy, 1, "VALID").shape
        (1, 3, 3, 3, 8)
    """
    options = translate(3, strides, padding, data_format, dilations)
    return _filter_gradient(input, filter_sizes, out_backprop, options)


def _filter_gradient(
    input: object, filter_sizes: object, out_backprop: object, options: Translation
) -> Array:
    x, dy = options.data(input, "input"), options.data(out_backprop, "out_backprop")
    sizes = whole_shape(filter_sizes, "filter_sizes", options.rank + 2)
    groups = count_groups(options.channels(x.shape), "input", sizes)
    return conv_backprop_filter(in_dtype_of(x, dy), x, sizes, groups=groups, **options.native)
