"""Running a layer's three passes through the package and through the reference."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import fastconv
from support import reference
from support.layers import Arrays


class Pass(NamedTuple):
    function: Callable
    reference: Callable
    operands: tuple[str, str]  # fields of Arrays, in the function's order
    result: str


PASSES = {
    "forward": Pass(fastconv.conv, reference.forward, ("x", "w"), "dy"),
    "backprop_input": Pass(
        fastconv.conv_backprop_input, reference.backprop_input, ("dy", "w"), "x"
    ),
    "backprop_filter": Pass(
        fastconv.conv_backprop_filter, reference.backprop_filter, ("dy", "x"), "w"
    ),
}
# The passes that compute each sample by itself, and can take a bias and an activation.
IMAGE_PASSES = tuple(name for name, entry in PASSES.items() if entry.result != "w")

ACTIVATIONS = {
    None: lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "relu6": lambda sums: np.clip(sums, 0, 6),
}


def expected(layer, name, arrays):
    operands = (getattr(arrays, role) for role in PASSES[name].operands)
    with np.errstate(invalid="ignore"):
        return PASSES[name].reference(layer, *operands)


def bind(layer, name, arrays, data_format="channels_last", hold=np.copy, **options):
    """One pass as a partial call.

    `hold` decides how each operand lies in memory. None leaves it a view of what was given.
    """
    x, w, dy = arrays
    if data_format == "channels_last":
        x, w, dy = np.moveaxis(x, 1, -1), np.moveaxis(w, (0, 1), (-1, -2)), np.moveaxis(dy, 1, -1)
    arrays, entry = Arrays(x, w, dy), PASSES[name]
    arguments = [getattr(arrays, role) for role in entry.operands]
    if hold:
        arguments = [hold(np.ascontiguousarray(array)) for array in arguments]
    if name != "forward":
        arguments.append(getattr(arrays, entry.result).shape)
    if layer.padding_value and name != "backprop_input":
        options["padding_value"] = layer.padding_value
    return functools.partial(
        entry.function, *arguments, data_format=data_format, **layer.options, **options
    )


def _without_memory(shape, dtype):
    """Values of both signs and with fractions, which vary along the shortest axis that can."""
    length = min((size for size in shape if 1 < size <= 2**20), default=1)
    values = np.resize([1.5, -2.25], length).astype(dtype)
    axis = shape.index(length) if length in shape else 0
    return np.broadcast_to(values.reshape(-1, *[1] * (len(shape) - axis - 1)), shape)


def unallocated(layer, name, dtype="float32", data_format="channels_last", **options):
    """A call on a layer of any size, whose operands take next to no memory."""
    shapes = layer.x_shape, layer.w_shape, layer.y_shape
    arrays = [_without_memory(shape, dtype) for shape in shapes]
    return bind(layer, name, arrays, data_format, hold=None, **options)


def plan(call):
    return fastconv.explain(call.func, *call.args, **call.keywords)


def run(layer, name, arrays, data_format="channels_last", **options):
    """Compute one pass in the given format, and return it channels-first."""
    result = bind(layer, name, arrays, data_format, **options)()
    assert result.flags.c_contiguous
    if data_format == "channels_first":
        return result
    if name == "backprop_filter":
        return np.moveaxis(result, (-1, -2), (0, 1))
    return np.moveaxis(result, -1, 1)


def fused(layer, name, arrays, bias, data_format="channels_last", **options):
    """conv or conv_transpose, which take a bias and an activation. Channels-first, like `run`."""
    call = bind(layer, name, arrays, data_format, **options)
    if name == "forward":
        result = call(bias)
    else:
        dy, w, shape = call.args
        result = fastconv.conv_transpose(dy, w, bias, output_shape=shape, **call.keywords)
    return result if data_format == "channels_first" else np.moveaxis(result, -1, 1)


def expected_fused(layer, name, arrays, bias, activation):
    sums = expected(layer, name, arrays) + bias.reshape(-1, *[1] * len(layer.size))
    return ACTIVATIONS[activation](sums)
