"""Puts a call into the core's terms. Every Operation is made here."""

import functools
from typing import NamedTuple

from .. import _fastconv
from .._arrays.dtypes import (
    DType,
    accumulator_dtype,
    is_bfloat16,
    is_complex,
    readable_dtype,
    real_dtype,
    result_dtype,
)
from .._problem.arguments import choice
from .._problem.border import padding_constant
from .._problem.options import Options
from .._problem.records import Problem
from .._problem.types import Shape

_ACTIVATIONS = (None, "relu", "relu6")


class Sizes(NamedTuple):
    """The forward convolution, whichever pass is wanted. Channels are per group."""

    batch: int
    groups: int
    input_channels: int
    output_channels: int
    input_size: Shape
    output_size: Shape
    kernel_size: Shape
    stride: Shape
    dilation: Shape
    padding_before: Shape
    channels_last: bool
    filter_axes: Shape


class Arithmetic(NamedTuple):
    """What follows from a pass and the dtypes of its two operands."""

    kind: _fastconv.Pass
    data_type: _fastconv.DataType
    is_complex: tuple[bool, bool, bool] = (False, False, False)  # x, w and y


class Dtypes(NamedTuple):
    """The same, with what NumPy's side of the call needs."""

    arithmetic: Arithmetic
    result: DType
    accumulator: DType
    input: DType  # of the forward convolution
    operands: tuple[DType, DType]  # in which the core is given them
    converts: bool  # whether an operand needs a cast or a view


class Extras(NamedTuple):
    """What only the native functions ask for."""

    activation: _fastconv.Activation = _fastconv.Activation.none
    packed: bool = False
    padding_mode: _fastconv.PaddingMode = _fastconv.PaddingMode.constant
    padding_value: bytes = b""


class Wishes(NamedTuple):
    """What the planner is told."""

    algorithm: str
    threads: int
    or_direct: bool = False  # whether to take the plain sum where that is cheaper


_NO_EXTRAS = Extras()


def plan_operation(
    arithmetic: Arithmetic, sizes: Sizes, wishes: Wishes, extras: Extras = _NO_EXTRAS
) -> _fastconv.Operation:
    """Raises ValueError for sizes beyond the core's limits, or an algorithm that does not apply."""
    kind, data_type, complex_roles = arithmetic
    activation, packed, mode, value = extras
    convolution = _fastconv.Convolution(
        kind, data_type, *sizes, activation, packed, complex_roles, mode, value
    )
    return _fastconv.Operation(convolution, *wishes)


@functools.lru_cache(256)
def dtypes_of(kind: str, first: DType, second: DType) -> Dtypes:
    """For operands of supported dtypes."""
    result = result_dtype(first, second)
    x, w, y = {
        "forward": (first, second, result),
        "backprop_input": (result, second, first),
        "backprop_filter": (second, result, first),
    }[kind]
    data_type = _fastconv.DataType[real_dtype(result).name]
    arithmetic = Arithmetic(
        _fastconv.Pass[kind], data_type, (is_complex(x), is_complex(w), is_complex(y))
    )
    accumulator = accumulator_dtype(result)
    operands = readable_dtype(first, accumulator), readable_dtype(second, accumulator)
    converts = operands != (first, second) or is_bfloat16(first) or is_bfloat16(second)
    return Dtypes(arithmetic, result, accumulator, x, operands, converts)


def sizes_of(problem: Problem) -> Sizes:
    w = problem.filter
    _, strides, dilations, _ = zip(*w.geometries, strict=True)
    return Sizes(
        problem.batch,
        w.groups,
        w.sizes.inputs,
        w.outputs_per_group,
        problem.input_size,
        problem.output_size,
        w.sizes.kernel,
        strides,
        dilations,
        next(zip(*problem.padding, strict=True)),
        w.formats.channels_last,
        w.formats.filter_axes,
    )


def extras_of(problem: Problem, options: Options, dtypes: Dtypes, packed: bool) -> Extras:
    """Check the activation and the padding's value."""
    value = b""
    if type(options.padding_value) is not int or options.padding_value:
        summed_in = (
            dtypes.accumulator if is_complex(dtypes.input) else real_dtype(dtypes.accumulator)
        )
        value = padding_constant(options, dtypes.input).astype(summed_in).tobytes()
    mode = _fastconv.PaddingMode[problem.padding_mode]
    return Extras(_activation(options, dtypes.result), packed, mode, value)


def border_extras(mode: str, constant: bytes) -> Extras:
    """For a mode of np.pad, and a constant in the type of the sums."""
    return Extras(padding_mode=_fastconv.PaddingMode[mode], padding_value=constant)


def _activation(options: Options, dtype: DType) -> _fastconv.Activation:
    if options.activation is None:
        return _fastconv.Activation.none
    name = choice(options.activation, "activation", _ACTIVATIONS)
    if is_complex(dtype):
        raise ValueError(
            f"activation must be None, since the result is {dtype} and complex numbers have no "
            f"order, got {name!r}"
        )
    return _fastconv.Activation[name]
