"""The shapes of results, without computing them."""

from dataclasses import replace
from typing import Any, SupportsIndex

from ._problem.arguments import plain, shape
from ._problem.passes import CONV, TRANSPOSE, resolve
from ._problem.records import Pass
from ._problem.types import Integers, Padding, Shape

_OPERANDS = ("input_shape", "filter_shape")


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
    """Return the whole shape of `conv(x, w)`, from the whole shapes of `x` and `w`.

    Raises:
        ValueError: The shapes do not fit, or an option has a bad value.
        TypeError: An argument has the wrong type, such as a float for a size.

    Example:
        >>> import fastconv
        >>> fastconv.conv_output_shape((8, 32, 32, 3), (5, 5, 3, 16), stride=2, padding="same")
        (8, 16, 16, 16)
    """
    return _result_shape(CONV, locals())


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
    """Return the whole shape of `conv_transpose(x, w)`, from the whole shapes of `x` and `w`.

    Raises:
        ValueError: The shapes do not fit, or an option has a bad value.
        TypeError: An argument has the wrong type, such as a float for a size.

    Example:
        >>> import fastconv
        >>> fastconv.conv_transpose_output_shape((8, 16, 16, 4), (2, 2, 3, 4), stride=2)
        (8, 32, 32, 3)
    """
    return _result_shape(TRANSPOSE, locals())


def _result_shape(pass_: Pass, arguments: dict[str, Any]) -> Shape:
    first, second = (shape(plain(arguments[name]), name) for name in _OPERANDS)
    renamed = replace(pass_, operands=_OPERANDS)  # Messages must name these functions' parameters.
    return resolve(renamed, first, second, pass_.options(arguments)).result_shape
