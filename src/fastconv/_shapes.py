"""The shapes of results, without computing them."""

from typing import SupportsIndex

from ._arguments import Options, plain, plain_options, shape
from ._problem import Function, Request, resolve_conv, resolve_transpose
from ._slips import resolve
from ._types import Integers, Padding, Shape

_NAMES = ("input_shape", "filter_shape")
_CONV = Function("forward", _NAMES, resolve_conv)
_TRANSPOSE = Function("backprop_input", _NAMES, resolve_transpose)


def conv_output_shape(
    input_shape: Integers,
    filter_shape: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
) -> Shape:
    """Return the whole shape of `conv(x, w)`, from the whole shapes of `x` and `w`."""
    options = plain_options(stride, padding, dilation, groups, data_format, filter_format)
    return _result_shape(_CONV, input_shape, filter_shape, options)


def conv_transpose_output_shape(
    input_shape: Integers,
    filter_shape: Integers,
    *,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: SupportsIndex = 1,
    data_format: str = "channels_last",
    filter_format: str | None = None,
    output_padding: Integers | None = None,
) -> Shape:
    """Return the whole shape of `conv_transpose(x, w)`, from the whole shapes of `x` and `w`."""
    options = plain_options(
        stride, padding, dilation, groups, data_format, filter_format, output_padding=output_padding
    )
    return _result_shape(_TRANSPOSE, input_shape, filter_shape, options)


def _result_shape(function: Function, first: object, second: object, options: Options) -> Shape:
    shapes = shape(plain(first), _NAMES[0]), shape(plain(second), _NAMES[1])
    return resolve(Request(function, *shapes, options)).result_shape
