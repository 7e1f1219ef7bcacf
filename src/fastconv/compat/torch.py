"""The convolutions of `torch.nn.functional` and `torch.nn.grad`, on NumPy arrays.

PyTorch itself is not needed. Data is `(N, C, *size)`.

Example:
    >>> import numpy as np
    >>> from fastconv.compat import torch as F
    >>> x, w = np.ones((2, 3, 9, 9), np.float32), np.ones((8, 3, 3, 3), np.float32)
    >>> F.conv2d(x, w, stride=2, padding=1).shape
    (2, 8, 5, 5)
"""

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

from numpy.typing import ArrayLike

from .. import PackedFilter, conv, conv_backprop_filter, conv_backprop_input, conv_transpose, im2col
from .._inner import (
    Array,
    Integers,
    Shape,
    as_array,
    choice,
    native,
    per_axis,
    plain,
)
from ._shared.fold import fold_columns
from ._shared.operands import as_filter, whole_shape

__all__ = [
    "conv1d",
    "conv1d_input",
    "conv1d_weight",
    "conv2d",
    "conv2d_input",
    "conv2d_weight",
    "conv3d",
    "conv3d_input",
    "conv3d_weight",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "fold",
    "unfold",
]


def conv1d(
    input: ArrayLike,
    weight: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    stride: Integers = 1,
    padding: Integers | str = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """Cross-correlate `input`, batched or not, with `weight`, `(out, in // groups, W)`.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.conv1d([[1, 2, 3]], [[[1, 10]]]).tolist()
        [[21, 32]]
    """
    options = _forward_options(1, stride, padding, dilation, groups)
    return _layer(conv, 1, input, weight, bias, options)


def conv2d(
    input: ArrayLike,
    weight: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    stride: Integers = 1,
    padding: Integers | str = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """Cross-correlate `input`, batched or not, with `weight`, `(out, in // groups, H, W)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import torch as F
        >>> F.conv2d(np.ones((2, 3, 9, 9)), np.ones((8, 3, 3, 3)), padding="same").shape
        (2, 8, 9, 9)
    """
    options = _forward_options(2, stride, padding, dilation, groups)
    return _layer(conv, 2, input, weight, bias, options)


def conv3d(
    input: ArrayLike,
    weight: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    stride: Integers = 1,
    padding: Integers | str = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """Cross-correlate `input`, batched or not, with `weight`, `(out, in // groups, D, H, W)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import torch as F
        >>> F.conv3d(np.ones((2, 3, 4, 9, 9)), np.ones((8, 3, 1, 3, 3))).shape
        (2, 8, 4, 7, 7)
    """
    options = _forward_options(3, stride, padding, dilation, groups)
    return _layer(conv, 3, input, weight, bias, options)


def conv_transpose1d(
    input: ArrayLike,
    weight: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    stride: Integers = 1,
    padding: Integers = 0,
    output_padding: Integers = 0,
    groups: SupportsIndex = 1,
    dilation: Integers = 1,
) -> Array:
    """The transpose of `conv1d`; `weight` is `(in, out // groups, W)`.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.conv_transpose1d([[1, 2]], [[[1, 10]]], stride=2).tolist()
        [[1, 10, 2, 20]]
    """
    options = _options(1, stride, padding, dilation, groups, output_padding)
    return _layer(conv_transpose, 1, input, weight, bias, options)


def conv_transpose2d(
    input: ArrayLike,
    weight: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    stride: Integers = 1,
    padding: Integers = 0,
    output_padding: Integers = 0,
    groups: SupportsIndex = 1,
    dilation: Integers = 1,
) -> Array:
    """The transpose of `conv2d`; `weight` is `(in, out // groups, H, W)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import torch as F
        >>> F.conv_transpose2d(np.ones((2, 8, 5, 5)), np.ones((8, 3, 2, 2)), stride=2).shape
        (2, 3, 10, 10)
    """
    options = _options(2, stride, padding, dilation, groups, output_padding)
    return _layer(conv_transpose, 2, input, weight, bias, options)


def conv_transpose3d(
    input: ArrayLike,
    weight: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    stride: Integers = 1,
    padding: Integers = 0,
    output_padding: Integers = 0,
    groups: SupportsIndex = 1,
    dilation: Integers = 1,
) -> Array:
    """The transpose of `conv3d`; `weight` is `(in, out // groups, D, H, W)`.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import torch as F
        >>> F.conv_transpose3d(np.ones((2, 8, 4, 5, 5)), np.ones((8, 3, 2, 2, 2)), stride=2).shape
        (2, 3, 8, 10, 10)
    """
    options = _options(3, stride, padding, dilation, groups, output_padding)
    return _layer(conv_transpose, 3, input, weight, bias, options)


def conv1d_input(
    input_size: Integers,
    weight: ArrayLike | PackedFilter,
    grad_output: ArrayLike,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """The gradient of `conv1d` with respect to its input.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.conv1d_input((1, 1, 3), [[[1, 10]]], [[[1, 1]]]).tolist()
        [[[1, 11, 10]]]
    """
    options = _options(1, stride, padding, dilation, groups)
    return _input_gradient(1, input_size, weight, grad_output, options)


def conv2d_input(
    input_size: Integers,
    weight: ArrayLike | PackedFilter,
    grad_output: ArrayLike,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """The gradient of `conv2d` with respect to its input.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.conv2d_input((1, 1, 1, 3), [[[[1, 10]]]], [[[[1, 1]]]]).tolist()
        [[[[1, 11, 10]]]]
    """
    options = _options(2, stride, padding, dilation, groups)
    return _input_gradient(2, input_size, weight, grad_output, options)


def conv3d_input(
    input_size: Integers,
    weight: ArrayLike | PackedFilter,
    grad_output: ArrayLike,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """The gradient of `conv3d` with respect to its input.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import torch as F
        >>> w, dy = np.ones((8, 3, 1, 3, 3)), np.ones((2, 8, 4, 7, 7))
        >>> F.conv3d_input((2, 3, 4, 9, 9), w, dy).shape
        (2, 3, 4, 9, 9)
    """
    options = _options(3, stride, padding, dilation, groups)
    return _input_gradient(3, input_size, weight, grad_output, options)


def conv1d_weight(
    input: ArrayLike,
    weight_size: Integers,
    grad_output: ArrayLike,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """The gradient of `conv1d` with respect to its weight.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.conv1d_weight([[[1, 2, 3]]], (1, 1, 2), [[[1, 1]]]).tolist()
        [[[3, 5]]]
    """
    options = _options(1, stride, padding, dilation, groups)
    return _weight_gradient(1, input, weight_size, grad_output, options)


def conv2d_weight(
    input: ArrayLike,
    weight_size: Integers,
    grad_output: ArrayLike,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """The gradient of `conv2d` with respect to its weight.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.conv2d_weight([[[[1, 2, 3]]]], (1, 1, 1, 2), [[[[1, 1]]]]).tolist()
        [[[[3, 5]]]]
    """
    options = _options(2, stride, padding, dilation, groups)
    return _weight_gradient(2, input, weight_size, grad_output, options)


def conv3d_weight(
    input: ArrayLike,
    weight_size: Integers,
    grad_output: ArrayLike,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
) -> Array:
    """The gradient of `conv3d` with respect to its weight.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat import torch as F
        >>> x, dy = np.ones((2, 3, 4, 9, 9)), np.ones((2, 8, 4, 7, 7))
        >>> F.conv3d_weight(x, (8, 3, 1, 3, 3), dy).shape
        (8, 3, 1, 3, 3)
    """
    options = _options(3, stride, padding, dilation, groups)
    return _weight_gradient(3, input, weight_size, grad_output, options)


def unfold(
    input: ArrayLike,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Integers = 0,
    stride: Integers = 1,
) -> Array:
    """Gather the windows of 2-D images, batched or not, as `(N, C * taps, positions)`.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.unfold([[[1, 2, 3]]], kernel_size=(1, 2)).tolist()
        [[1, 2], [2, 3]]
    """
    x, batched = _batch(input, "input", 4)
    kernel = _per_axis(kernel_size, "kernel_size", 2, 1)
    columns = im2col(x, kernel, data_format="NCHW", **_geometry(2, stride, padding, dilation))
    _check_kernel_fits(columns.shape[4:], x)
    result = columns.reshape(len(x), math.prod(columns.shape[1:4]), math.prod(columns.shape[4:]))
    return _unbatch(result, batched)


def fold(
    input: ArrayLike,
    output_size: Integers,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Integers = 0,
    stride: Integers = 1,
) -> Array:
    """Add windows back into 2-D images of `output_size`: the adjoint of `unfold`.

    Example:
        >>> from fastconv.compat import torch as F
        >>> F.fold([[1, 2], [2, 3]], output_size=(1, 3), kernel_size=(1, 2)).tolist()
        [[[1, 4, 3]]]
    """
    columns, batched = _batch(input, "input", 3)
    result = fold_columns(
        columns,
        size=_per_axis(output_size, "output_size", 2, 0),
        kernel=_per_axis(kernel_size, "kernel_size", 2, 1),
        **_geometry(2, stride, padding, dilation),
    )
    return _unbatch(result.astype(native(columns.dtype), copy=False), batched)


def _layer(
    function: Callable[..., Array],
    rank: int,
    input: object,
    weight: object,
    bias: ArrayLike | None,
    options: dict[str, Any],
) -> Array:
    x, batched = _batch(input, "input", rank + 2)
    w = as_filter(weight, "weight", rank)
    result = function(x, w, bias, **options)
    if x.dtype == w.dtype:  # Narrow integers wrap in PyTorch, where the core widens them.
        result = result.astype(native(x.dtype), copy=False)
    if function is conv:  # PyTorch lets the padding of a transpose crop the whole result.
        _check_kernel_fits(result.shape[2:], x)
    return _unbatch(result, batched)


def _input_gradient(
    rank: int, input_size: Integers, weight: object, grad_output: object, options: dict[str, Any]
) -> Array:
    dy, batched = _batch(grad_output, "grad_output", rank + 2)
    sizes = whole_shape(input_size, "input_size", rank + 1 + batched)
    w = as_filter(weight, "weight", rank)
    dx = conv_backprop_input(dy, w, sizes if batched else (1, *sizes), **options)
    return _unbatch(dx, batched)


def _weight_gradient(
    rank: int, input: object, weight_size: Integers, grad_output: object, options: dict[str, Any]
) -> Array:
    x, _ = _batch(input, "input", rank + 2)
    dy, _ = _batch(grad_output, "grad_output", rank + 2)
    return conv_backprop_filter(dy, x, whole_shape(weight_size, "weight_size", rank + 2), **options)


def _batch(value: object, name: str, axes: int) -> tuple[Array, bool]:
    """Return an array with a batch axis, and whether it came with one."""
    array = as_array(value, name)
    if array.ndim not in (axes - 1, axes):
        raise ValueError(
            f"{name} must have {axes} axes, or {axes - 1} without a batch, got shape {array.shape}"
        )
    return (array, True) if array.ndim == axes else (array[None], False)


def _unbatch(result: Array, batched: bool) -> Array:
    return result if batched else result.squeeze(0)


def _check_kernel_fits(size: Shape, x: Array) -> None:
    if not all(size):
        raise ValueError(
            f"input of size {x.shape[2:]} gives an empty result of size {size}: "
            "check the kernel size, dilation and padding"
        )


def _per_axis(value: object, name: str, rank: int, least: int) -> Shape:
    """As `per_axis`, but a sequence of one stands for every axis."""
    value = plain(value)
    if isinstance(value, list | tuple) and len(value) == 1:
        (value,) = value
    return per_axis(value, name, rank, least)


def _geometry(rank: int, stride: object, padding: object, dilation: object) -> dict[str, Any]:
    return {
        "stride": _per_axis(stride, "stride", rank, 1),
        "padding": _per_axis(padding, "padding", rank, 0),
        "dilation": _per_axis(dilation, "dilation", rank, 1),
    }


def _options(
    rank: int,
    stride: object,
    padding: object,
    dilation: object,
    groups: object,
    output_padding: object = None,
) -> dict[str, Any]:
    options = _geometry(rank, stride, padding, dilation)
    if output_padding is not None:
        options["output_padding"] = _per_axis(output_padding, "output_padding", rank, 0)
    return {**options, "groups": groups, "data_format": "channels_first"}


def _forward_options(
    rank: int, stride: object, padding: object, dilation: object, groups: object
) -> dict[str, Any]:
    """The options of a forward convolution, which alone may name its padding."""
    if not isinstance(padding, str):
        return _options(rank, stride, padding, dilation, groups)
    options = _options(rank, stride, 0, dilation, groups)
    options["padding"] = choice(plain(padding), "padding", ("valid", "same"))
    if padding == "same" and max(options["stride"]) > 1:
        raise ValueError(f"padding='same' needs a stride of 1, got {options['stride']}")
    return options
