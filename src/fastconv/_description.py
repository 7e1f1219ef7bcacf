"""Puts a checked call into the core's terms."""

from typing import Any

from . import _fastconv
from ._arrays.dtypes import DType, accumulator_dtype, is_complex, real_dtype, result_dtype
from ._problem.arguments import choice
from ._problem.border import padding_constant
from ._problem.options import Options
from ._problem.records import Pass, Problem

_ACTIVATIONS = (None, "relu", "relu6")


def describe(
    pass_: Pass, problem: Problem, options: Options, dtypes: tuple[DType, DType], packed: bool
) -> _fastconv.Convolution:
    """The forward convolution of a call whose operands have these dtypes."""
    dtype = result_dtype(*dtypes)
    first, second = dtypes
    x_dtype, w_dtype, y_dtype = {
        "forward": (first, second, dtype),
        "backprop_input": (dtype, second, first),
        "backprop_filter": (second, dtype, first),
    }[pass_.kind]
    accumulator = accumulator_dtype(dtype)
    constant = padding_constant(options, x_dtype)
    constant = constant.astype(accumulator if is_complex(x_dtype) else real_dtype(accumulator))
    return _fastconv.Convolution(
        kind=_fastconv.Pass[pass_.kind],
        dtype=_fastconv.DataType[real_dtype(dtype).name],
        **geometry_of(problem),
        activation=_activation(options, dtype),
        packed=packed,
        is_complex=(is_complex(x_dtype), is_complex(w_dtype), is_complex(y_dtype)),
        padding_mode=_fastconv.PaddingMode[problem.padding_mode],
        padding_value=constant.tobytes(),
    )


def geometry_of(problem: Problem) -> dict[str, Any]:
    """The arguments of a Convolution that are the same for every pass and dtype."""
    w = problem.filter
    return {
        "batch": problem.batch,
        "groups": w.groups,
        "input_channels": w.sizes.inputs,
        "output_channels": w.outputs_per_group,
        "input_size": problem.input_size,
        "output_size": problem.output_size,
        "kernel_size": w.sizes.kernel,
        "stride": [geometry.stride for geometry in w.geometries],
        "dilation": [geometry.dilation for geometry in w.geometries],
        "padding_before": [before for before, _ in problem.padding],
        "channels_last": w.formats.channels_last,
        "filter_axes": w.formats.filter_axes,
    }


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
