"""The four operations on Dask arrays, lazily and under any chunking.

They take the arguments of their namesakes in `fastconv`, except `out`, and check them at once. Any
operand may be a Dask array. Each task computes on one thread, so the scheduler sets how many run.

Example:
    >>> import dask.array as da
    >>> from fastconv.compat import dask as lazy
    >>> x = da.ones((1, 1000, 1000, 1), chunks=(1, 500, 500, 1))
    >>> lazy.conv(x, da.ones((3, 3, 1, 4)), padding="same").chunksize
    (1, 500, 500, 4)
"""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from ... import PackedFilter
from ..._inner import (
    BACKPROP_FILTER,
    BACKPROP_INPUT,
    CONV,
    TRANSPOSE,
    Integers,
    Number,
    Padding,
    Pass,
    check,
)
from ._graphs import DaskArray, convolution, filter_gradient
from ._operands import as_dask_array

__all__ = ["conv", "conv_backprop_filter", "conv_backprop_input", "conv_transpose"]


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
) -> DaskArray:
    """Lazy `fastconv.conv`. The result's chunks are those of `x`, divided by the stride.

    Example:
        >>> import dask.array as da
        >>> from fastconv.compat import dask as lazy
        >>> x = da.arange(6, chunks=2).reshape(1, 6, 1)
        >>> lazy.conv(x, [[[1]], [[10]]]).compute().ravel().tolist()
        [10, 21, 32, 43, 54]
    """
    return _lazy(CONV, locals())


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
) -> DaskArray:
    """Lazy `fastconv.conv_backprop_input`. The chunks are those of `dy`, times the stride.

    Example:
        >>> import dask.array as da
        >>> from fastconv.compat import dask as lazy
        >>> dy = da.ones((1, 4, 1), dtype=int, chunks=2)
        >>> lazy.conv_backprop_input(dy, [[[1]], [[10]]], (1, 5, 1)).compute().ravel().tolist()
        [1, 11, 11, 11, 10]
    """
    return _lazy(BACKPROP_INPUT, locals())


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
) -> DaskArray:
    """Lazy `fastconv.conv_backprop_filter`, a tree reduction. The chunkings need not agree.

    Example:
        >>> import dask.array as da
        >>> from fastconv.compat import dask as lazy
        >>> x, dy = da.arange(6, chunks=2).reshape(1, 6, 1), da.ones((1, 5, 1), dtype=int, chunks=3)
        >>> lazy.conv_backprop_filter(dy, x, (2, 1, 1)).compute().ravel().tolist()
        [10, 15]
    """
    return _lazy(BACKPROP_FILTER, locals())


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
    """Lazy `fastconv.conv_transpose`. The result's chunks are those of `x`, times the stride.

    Example:
        >>> import dask.array as da
        >>> from fastconv.compat import dask as lazy
        >>> x = da.arange(1, 4, chunks=2).reshape(1, 3, 1)
        >>> lazy.conv_transpose(x, [[[1]], [[10]]], stride=2).compute().ravel().tolist()
        [1, 10, 2, 20, 3, 30]
    """
    return _lazy(TRANSPOSE, locals())


def _lazy(pass_: Pass, arguments: dict[str, Any]) -> DaskArray:
    """Check the whole call as the native function would, then build its graph."""
    first, second = (_operand(arguments[name], name) for name in pass_.operands)
    bias = None if arguments.get("bias") is None else _operand(arguments["bias"], "bias")
    options = pass_.options(arguments).plain()
    call, *_ = check(pass_, _stand_in(first), _stand_in(second), _stand_in(bias), None, options)
    if pass_.makes_filter:
        return filter_gradient(call, options, first, second)
    return convolution(pass_, call, options, first, second, bias)


def _operand(value: Any, name: str) -> DaskArray | PackedFilter:
    return value if isinstance(value, PackedFilter) else as_dask_array(value, name)


def _stand_in(operand: DaskArray | PackedFilter | None) -> object:
    """Something of the same shape and dtype that takes no memory."""
    if operand is None or isinstance(operand, PackedFilter):
        return operand
    return np.broadcast_to(np.zeros((), operand.dtype), operand.shape)
