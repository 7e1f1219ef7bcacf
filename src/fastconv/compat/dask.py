"""The four operations on Dask arrays, lazily and under any chunking.

They take the arguments of their namesakes in `fastconv`, except `out`, and check them at once. Any
operand may be a Dask array. Each task computes on one thread, so the scheduler sets how many run.
"""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import plain_options
from .._arrays import as_bias
from .._call import prepare
from .._execute import operands
from .._packed_filter import PackedFilter
from .._problem import BACKPROP_FILTER, BACKPROP_INPUT, CONV, TRANSPOSE, Function
from .._types import Integers, Padding
from ._dask_graphs import DaskArray, convolution, filter_gradient
from ._dask_operands import as_dask_array

__all__ = ["conv", "conv_backprop_filter", "conv_backprop_input", "conv_transpose"]


def conv(
    x: ArrayLike,
    w: ArrayLike | PackedFilter,
    bias: ArrayLike | None = None,
    *,
    activation: str | None = None,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    algorithm: str = "auto",
) -> DaskArray:
    """Lazy `fastconv.conv`. The result's chunks are those of `x`, divided by the stride."""
    options = (stride, padding, dilation, groups, data_format, filter_format, algorithm)
    return _lazy(CONV, x, w, bias, *options, activation)


def conv_backprop_input(
    dy: ArrayLike,
    w: ArrayLike | PackedFilter,
    input_shape: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    algorithm: str = "auto",
) -> DaskArray:
    """Lazy `fastconv.conv_backprop_input`. The chunks are those of `dy`, times the stride."""
    options = (stride, padding, dilation, groups, data_format, filter_format, algorithm)
    return _lazy(BACKPROP_INPUT, dy, w, None, *options, None, input_shape)


def conv_backprop_filter(
    dy: ArrayLike,
    x: ArrayLike,
    filter_shape: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    algorithm: str = "auto",
) -> DaskArray:
    """Lazy `fastconv.conv_backprop_filter`, a tree reduction. The chunkings need not agree."""
    options = (stride, padding, dilation, groups, data_format, filter_format, algorithm)
    return _lazy(BACKPROP_FILTER, dy, x, None, *options, None, filter_shape)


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
) -> DaskArray:
    """Lazy `fastconv.conv_transpose`. The result's chunks are those of `x`, times the stride."""
    options = (stride, padding, dilation, groups, data_format, filter_format, algorithm)
    return _lazy(TRANSPOSE, x, w, bias, *options, activation, output_shape, output_padding)


def _lazy(function: Function, first: Any, second: Any, bias: Any, *values: object) -> DaskArray:
    """Check the whole call as the native function would, then build its graph."""
    first, second = map(_operand, (first, second), function.operands)
    options = plain_options(*values)
    one, other, packed = operands(function, _stand_in(first), _stand_in(second))
    call = prepare(function, one, other, tuple(options), packed is not None)
    if bias is not None:
        bias = _operand(bias, "bias")
        as_bias(_stand_in(bias), call.bias_shape, call.accumulator)
    if function is BACKPROP_FILTER:
        return filter_gradient(call, options, first, second)
    return convolution(function, call, options, first, second, bias)


def _operand(value: Any, name: str) -> DaskArray | PackedFilter:
    return value if isinstance(value, PackedFilter) else as_dask_array(value, name)


def _stand_in(operand: DaskArray | PackedFilter) -> object:
    """Something of the same shape and dtype that takes no memory."""
    if isinstance(operand, PackedFilter):
        return operand
    return np.broadcast_to(np.zeros((), operand.dtype), operand.shape)
