"""The four convolution operations."""

from typing import SupportsIndex

from numpy.typing import ArrayLike

from ._engine.call import execute
from ._packed_filter import PackedFilter
from ._problem.passes import BACKPROP_FILTER, BACKPROP_INPUT, CONV, TRANSPOSE
from ._problem.types import Array, Integers, Number, Padding

# Each function hands on its options as a bare tuple, in the order of Options' fields. Building
# the named tuple itself would be a good part of a small call's time. A test checks the order.


def conv(
    x: ArrayLike,
    w: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    *,
    activation: str | None = None,
    stride: Integers = 1,
    padding: Padding = 0,
    padding_mode: str = "constant",
    padding_value: Number = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """Cross-correlate a batch `x` with the filter `w` over one, two or three spatial axes.

    Args:
        x: `(N, *size, C)` channels-last or `(N, C, *size)` channels-first.
        w: `(*kernel, C // groups, O)` channels-last or `(O, C // groups, *kernel)`
            channels-first, unless `filter_format` says otherwise.
        bias: One entry per channel of the result.
        activation: None, "relu" or "relu6", applied after the bias.
        stride: One integer, or one per spatial axis.
        padding: "valid", "same", "full", "causal", one integer, one per spatial axis, or one
            `(before, after)` pair per spatial axis.
        padding_mode: What the padding holds, in the words of `np.pad`: "constant", "edge",
            "reflect", "symmetric" or "wrap". PyTorch's "zeros", "replicate" and "circular" do too.
        padding_value: The constant. As in `np.pad`, it is cast to the dtype of `x`.
        dilation: One integer, or one per spatial axis.
        groups: How many independent parts the channels fall into; `C` for depthwise.
        data_format: "channels_last", "channels_first", or letters such as "NHWC" and "NCHW".
        filter_format: An order of O, I and the spatial letters, such as "OHWI".
        algorithm: "auto", "direct", "winograd", or "fft" for long filters at stride 1.
        out: An array of the result's shape and dtype, to be overwritten and returned.

    Returns:
        `out`, or a new C-contiguous array in `data_format`.

    Raises:
        ValueError: The shapes do not fit, an option has a bad value, or `algorithm` does not apply.
        TypeError: A dtype is not supported, or an argument has the wrong type.
        MemoryError: The result or the working memory cannot be allocated.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> x = np.array([1, 2, 3, 4]).reshape(1, 4, 1)
        >>> w = np.array([1, 10]).reshape(2, 1, 1)
        >>> fastconv.conv(x, w).ravel().tolist()
        [21, 32, 43]
        >>> fastconv.conv(x, w, padding="same", padding_mode="wrap").ravel().tolist()
        [21, 32, 43, 14]
    """
    options = (
        stride,
        padding,
        dilation,
        groups,
        data_format,
        filter_format,
        algorithm,
        padding_mode,
        padding_value,
        activation,
    )
    return execute(CONV, x, w, bias, out, options)


def conv_backprop_input(
    dy: ArrayLike,
    w: ArrayLike | PackedFilter,
    input_shape: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    padding_mode: str = "constant",
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """Return the gradient of `conv(x, w)` with respect to `x`, given that of its result, `dy`.

    `input_shape` is the shape of `x`, whole or the spatial sizes alone. The options are those of
    the forward convolution; see `conv`. `algorithm` may also be "col2im", or "col2im_contraction"
    or "col2im_shards" to force one of its strategies. Where `padding_mode` repeats the input, the
    gradient of each padded position is added to the element that it repeats.

    Raises:
        ValueError: An input of `input_shape` would not give the shape of `dy`, or as in `conv`.
        TypeError, MemoryError: As in `conv`.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> dy = np.array([1, 1, 1]).reshape(1, 3, 1)
        >>> w = np.array([1, 10]).reshape(2, 1, 1)
        >>> fastconv.conv_backprop_input(dy, w, (1, 4, 1)).ravel().tolist()
        [1, 11, 11, 10]
    """
    options = (
        stride,
        padding,
        dilation,
        groups,
        data_format,
        filter_format,
        algorithm,
        padding_mode,
        0,
        None,
        input_shape,
    )
    return execute(BACKPROP_INPUT, dy, w, None, out, options)


def conv_backprop_filter(
    dy: ArrayLike,
    x: ArrayLike,
    filter_shape: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    padding_mode: str = "constant",
    padding_value: Number = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """Return the gradient of `conv(x, w)` with respect to `w`, given that of its result, `dy`.

    `filter_shape` is the whole shape of `w`. It and the result are in `filter_format`. The options
    are those of the forward convolution; see `conv`. `algorithm` cannot be "fft".

    Raises:
        ValueError: A filter of `filter_shape` would not give the shape of `dy`, or as in `conv`.
        TypeError, MemoryError: As in `conv`.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> dy = np.array([1, 1, 1]).reshape(1, 3, 1)
        >>> x = np.array([1, 2, 3, 4]).reshape(1, 4, 1)
        >>> fastconv.conv_backprop_filter(dy, x, (2, 1, 1)).ravel().tolist()
        [6, 9]
    """
    options = (
        stride,
        padding,
        dilation,
        groups,
        data_format,
        filter_format,
        algorithm,
        padding_mode,
        padding_value,
        None,
        filter_shape,
    )
    return execute(BACKPROP_FILTER, dy, x, None, out, options)


def conv_transpose(
    x: ArrayLike,
    w: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    *,
    output_padding: Integers | None = None,
    output_shape: Integers | None = None,
    activation: str | None = None,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    algorithm: str = "auto",
    out: Array | None = None,
) -> Array:
    """Transposed convolution: element `i` and tap `j` add into `i * stride + j * dilation - crop`.

    `w` is the filter of the convolution whose adjoint this is, so its `O` counts the channels of
    `x`: `(*kernel, out, in)` channels-last and `(in, out, *kernel)` channels-first.

    The result's size follows Keras for named paddings and PyTorch for numeric ones. Either
    `output_padding` (less than `max(stride, dilation)`) or `output_shape` (whole, or the spatial
    sizes alone) picks another. "causal" padding is refused. For the other arguments see `conv`
    and `conv_backprop_input`.

    Raises:
        ValueError: `output_padding` or `output_shape` does not fit, both are given, the padding is
            "causal", or as in `conv`.
        TypeError, MemoryError: As in `conv`.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> x = np.array([1, 2, 3]).reshape(1, 3, 1)
        >>> w = np.array([1, 10]).reshape(2, 1, 1)
        >>> fastconv.conv_transpose(x, w, stride=2).ravel().tolist()
        [1, 10, 2, 20, 3, 30]
    """
    options = (
        stride,
        padding,
        dilation,
        groups,
        data_format,
        filter_format,
        algorithm,
        "constant",
        0,
        activation,
        output_shape,
        output_padding,
    )
    return execute(TRANSPOSE, x, w, bias, out, options)
