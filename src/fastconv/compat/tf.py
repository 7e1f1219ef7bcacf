"""The convolutions of `tf.nn` and `tf.compat.v1.nn`, on NumPy arrays.

TensorFlow itself is not needed. `name` and `use_cudnn_on_gpu` are accepted and ignored.
"""

import math
from typing import Any

from numpy.typing import ArrayLike

from .._arrays import as_array
from .._dtypes import check_supported, is_float, native
from .._operations import conv, conv_backprop_filter, conv_backprop_input
from .._packed_filter import PackedFilter
from .._types import Array, Integers, Padding, Shape
from ._operands import Filter, as_filter, as_shape, unpacked, whole_shape
from ._tf_options import Options, translate

__all__ = [
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "depthwise_conv2d",
    "depthwise_conv2d_backprop_filter",
    "depthwise_conv2d_backprop_input",
    "depthwise_conv2d_native",
    "separable_conv2d",
]


def conv1d(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    stride: Integers,
    padding: Padding,
    data_format: str | None = "NWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """Cross-correlate `input` with `filters`, `(W, in // groups, out)`."""
    return _forward(input, filters, translate(1, stride, padding, data_format, dilations))


def conv2d(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """Cross-correlate `input` with `filters`, `(H, W, in // groups, out)`."""
    return _forward(input, filters, translate(2, strides, padding, data_format, dilations))


def conv3d(
    input: ArrayLike,
    filters: ArrayLike | PackedFilter,
    strides: Integers,
    padding: Padding,
    data_format: str | None = "NDHWC",
    dilations: Integers | None = None,
    name: str | None = None,
) -> Array:
    """Cross-correlate `input` with `filters`, `(D, H, W, in // groups, out)`."""
    return _forward(input, filters, translate(3, strides, padding, data_format, dilations))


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
    """The transpose of `conv1d`; `filters` is `(W, out // groups, in)`."""
    options = translate(1, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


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
    """The transpose of `conv2d`; `filters` is `(H, W, out // groups, in)`."""
    options = translate(2, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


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
    """The transpose of `conv3d`; `filters` is `(D, H, W, out // groups, in)`."""
    options = translate(3, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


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
    """
    filter = _either("filter", filter, "filters", filters)
    if filter is None or out_backprop is None or strides is None or padding is None:
        raise TypeError("filter, out_backprop, strides and padding are all required")
    options = translate(2, strides, padding, data_format, dilations)
    dy = options.data(out_backprop, "out_backprop")
    w = _in_dtype_of(dy, as_filter(filter, "filter", 2))
    sizes = as_shape(input_sizes, "input_sizes")
    groups = _groups(options.channels(sizes), "input_sizes", w.shape) if len(sizes) == 4 else 1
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
    """The gradient of `conv2d` with respect to its filter."""
    options = translate(2, strides, padding, data_format, dilations)
    x, dy = options.data(input, "input"), options.data(out_backprop, "out_backprop")
    sizes = whole_shape(filter_sizes, "filter_sizes", 4)
    groups = _groups(options.channels(x.shape), "input", sizes)
    return conv_backprop_filter(_in_dtype_of(x, dy), x, sizes, groups=groups, **options.native)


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
    """
    dilations = _either("dilations", dilations, "rate", rate)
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
    """`depthwise_conv2d` under the name of TensorFlow's kernel."""
    options = translate(2, strides, padding, data_format, dilations)
    x, w = options.data(input, "input"), unpacked(as_filter(filter, "filter", 2))
    grouped, groups = _as_grouped(w.shape, options.channels(x.shape), "input")
    return conv(x, _in_dtype_of(x, w.reshape(grouped)), groups=groups, **options.native)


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
    """The gradient of `depthwise_conv2d` with respect to its input."""
    options = translate(2, strides, padding, data_format, dilations)
    dy, w = options.data(out_backprop, "out_backprop"), unpacked(as_filter(filter, "filter", 2))
    sizes = whole_shape(input_sizes, "input_sizes", 4)
    grouped, groups = _as_grouped(w.shape, options.channels(sizes), "input_sizes")
    w = _in_dtype_of(dy, w.reshape(grouped))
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
    """The gradient of `depthwise_conv2d` with respect to its filter."""
    options = translate(2, strides, padding, data_format, dilations)
    x, dy = options.data(input, "input"), options.data(out_backprop, "out_backprop")
    sizes = whole_shape(filter_sizes, "filter_sizes", 4)
    grouped, groups = _as_grouped(sizes, options.channels(x.shape), "input")
    dw = conv_backprop_filter(_in_dtype_of(x, dy), x, grouped, groups=groups, **options.native)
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
    """`depthwise_conv2d`, then a convolution with `(1, 1, in * multiplier, out)`."""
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


def _forward(input: object, filters: object, options: Options) -> Array:
    x, w = as_array(input, "input"), as_filter(filters, "filters", options.rank)
    batch, image = x.shape[: -options.rank - 1], x.shape[-options.rank - 1 :]
    x = options.data(x.reshape(math.prod(batch), *image) if len(batch) > 1 else x, "input")
    groups = _groups(options.channels(x.shape), "input", w.shape)
    y = conv(x, _in_dtype_of(x, w), groups=groups, **options.native)
    return y.reshape(*batch, *y.shape[1:])


def _transpose(input: object, filters: object, output_shape: object, options: Options) -> Array:
    x, w = options.data(input, "input"), as_filter(filters, "filters", options.rank)
    sizes = whole_shape(output_shape, "output_shape", options.rank + 2)
    groups = _groups(options.channels(sizes), "output_shape", w.shape)
    return conv_backprop_input(x, _in_dtype_of(x, w), sizes, groups=groups, **options.native)


def _groups(channels: int, name: str, filter_shape: Shape) -> int:
    """TensorFlow tells the number of groups from the shapes."""
    each = filter_shape[-2]
    if channels == each:
        return 1
    if not (channels and each) or channels % each:
        raise ValueError(
            f"{name} has {channels} channels, but a filter of shape {filter_shape} calls for "
            f"{each} or a multiple of it: check data_format"
        )
    return channels // each


def _as_grouped(filter_shape: Shape, channels: int, name: str) -> tuple[Shape, int]:
    """The shape of a depthwise filter as an ordinary one, and its number of groups."""
    *kernel, inputs, multiplier = filter_shape
    if channels != inputs:
        raise ValueError(
            f"{name} has {channels} channels, but a depthwise filter of shape {filter_shape} "
            f"calls for {inputs}: check data_format"
        )
    return (*kernel, min(inputs, 1), inputs * multiplier), max(inputs, 1)


def _in_dtype_of(data: Array, operand: Filter) -> Any:
    """TensorFlow casts to the data's dtype. Integer data is spared, as it would truncate."""
    if operand.dtype == data.dtype or not is_float(data.dtype):
        return operand
    check_supported(operand.dtype, "the second operand")
    return unpacked(operand).astype(native(data.dtype))


def _either(name: str, value: Any, alias: str, alias_value: Any) -> Any:
    if value is not None and alias_value is not None:
        raise ValueError(f"pass {name} or {alias}, not both")
    return alias_value if value is None else value
