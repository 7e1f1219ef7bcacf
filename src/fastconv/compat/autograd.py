"""The four operations, differentiable by HIPS autograd in both modes and to any order.

They take the arguments of their namesakes in `fastconv`. A gradient has its operand's dtype. A
`PackedFilter` is a constant, and `out=` is refused in a call that is being differentiated.
Derivatives keep `algorithm="direct"`; other algorithms suit only some passes, so become "auto".
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeAlias

import numpy as np

from .. import _operations
from .._arguments import plain
from .._arrays import as_array
from .._dtypes import DType, accumulator_dtype, is_float, native
from .._explain import explain
from .._layout import parse_layout
from .._shapes import conv_output_shape
from .._types import Array, Shape
from ._extras import needs_extra

with needs_extra("autograd"):
    import autograd.numpy as anp
    from autograd.extend import defjvp, defjvp_argnums, defvjp, defvjp_argnums, primitive
    from autograd.tracer import getval, isbox

__all__ = ["conv", "conv_backprop_filter", "conv_backprop_input", "conv_transpose"]

_Arguments = ParamSpec("_Arguments")
_Value: TypeAlias = Any  # an array, or autograd's box around one
_Options: TypeAlias = dict[str, Any]
# From the result's gradient, both operands and the options, the gradient of one operand.
_Rule: TypeAlias = Callable[[_Value, _Value, _Value, _Options], _Value]

_GEOMETRY = ("stride", "padding", "dilation", "groups", "data_format", "filter_format")
_BIAS = 2  # its position among the arguments


def _differentiable(
    operation: Callable[_Arguments, Array], *rules: _Rule
) -> Callable[_Arguments, Array]:
    """Make a primitive of an operation that is linear in each of its two operands."""
    signature = inspect.signature(operation)
    has_bias = "bias" in signature.parameters
    traced = primitive(operation)

    def reverse(positions: Shape, result: _Value, arguments: Any, options: _Options) -> Any:
        def gradients(g: _Value) -> list[_Value]:
            # autograd's own rules widen float32 freely, which would slow every pass below them.
            g = _through_activation(_like(g, result), result, options)
            return [_like(gradient(g, position), arguments[position]) for position in positions]

        def gradient(g: _Value, position: int) -> _Value:
            if position == _BIAS:
                g = _fit(g, g.shape, accumulator_dtype(g.dtype))
                return anp.sum(g, axis=_other_than_channels(result, options))
            return rules[position](g, arguments[0], arguments[1], options)

        return gradients

    def forward(
        positions: Shape, tangents: Any, result: _Value, arguments: Any, options: _Options
    ) -> _Value:
        def term(position: int, tangent: _Value) -> _Value:
            if position == _BIAS:
                column = anp.expand_dims(tangent, _other_than_channels(result, options))
                return column + np.zeros(result.shape, result.dtype)
            operands = list(arguments)
            operands[position] = _like(tangent, arguments[position])
            if has_bias:
                return traced(*operands[:_BIAS], None, **{**options, "activation": None})
            return traced(*operands, **options)

        first, *others = map(term, positions, tangents)
        return _through_activation(_like(sum(others, first), result), result, options)

    defvjp_argnums(traced, reverse)
    defjvp_argnums(traced, forward)

    @functools.wraps(operation, assigned=("__name__", "__qualname__", "__doc__"))
    def function(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Array:
        # autograd sees only positional arguments, and `bias=` is often given by name.
        call = signature.bind(*arguments, **options)
        call.apply_defaults()
        if call.arguments["out"] is not None and any(map(isbox, call.args)):
            raise ValueError(
                "out cannot be used in a call that is being differentiated, since autograd keeps "
                "the result: leave it out"
            )
        result: Array = traced(*call.args, **call.kwargs)
        return result

    return function


def _resize_and_cast(array: Array, shape: Shape, dtype: DType) -> Array:
    """Cut each axis, or extend it with zeros. The adjoint is the same operation, going back."""
    if array.shape == shape:
        return array.astype(dtype, copy=False)
    result = np.zeros(shape, dtype)
    common = tuple(slice(min(lengths)) for lengths in zip(array.shape, shape, strict=True))
    result[common] = array[common]
    return result


_fit = primitive(_resize_and_cast)
defvjp(_fit, lambda result, array, shape, dtype: lambda g: _like(g, array))
defjvp(_fit, "same")


def _zero_outside(array: Array, kept: Array) -> Array:
    """Select, since a product with 0 would keep NaN. `anp.where` would widen the derivatives."""
    return np.where(kept, array, np.zeros((), array.dtype))


_select = primitive(_zero_outside)
defvjp(_select, lambda result, array, kept: lambda g: _select(g, kept))
defjvp(_select, "same")


def _like(derivative: _Value, value: _Value) -> _Value:
    """Give a derivative its value's shape, and its dtype unless that would drop fractions."""
    value = as_array(getval(value), "an operand")
    dtype = native(value.dtype) if is_float(value.dtype) else derivative.dtype
    if (derivative.shape, derivative.dtype) == (value.shape, dtype):
        return derivative
    return _fit(derivative, value.shape, dtype)


def _through_activation(derivative: _Value, result: _Value, options: _Options) -> _Value:
    """The slope is 0 at the corners, as in PyTorch and TensorFlow."""
    activation, values = options.get("activation"), getval(result)
    if activation is None:
        return derivative
    return _select(derivative, (values > 0) & (values < 6) if activation == "relu6" else values > 0)


def _other_than_channels(result: _Value, options: _Options) -> Shape:
    layout = parse_layout(result.ndim - 2, plain(options["data_format"]))
    return tuple(axis for axis in range(result.ndim) if axis != layout.channel_axis)


def _shape(operand: _Value) -> Shape:
    return tuple(as_array(getval(operand), "an operand").shape)


def _geometry(options: _Options) -> _Options:
    return {name: options[name] for name in _GEOMETRY}


def _shared(options: _Options) -> _Options:
    """The options that carry over from one pass to another."""
    algorithm = "direct" if options["algorithm"] == "direct" else "auto"
    return {**_geometry(options), "algorithm": algorithm}


def _y(x: _Value, w: _Value, options: _Options) -> _Value:
    return conv(x, w, **_shared(options))


def _dx(dy: _Value, w: _Value, x: _Value, options: _Options) -> _Value:
    return conv_backprop_input(dy, w, _shape(x), **_shared(options))


def _dw(dy: _Value, x: _Value, w: _Value, options: _Options) -> _Value:
    return conv_backprop_filter(dy, x, _shape(w), **_shared(options))


def _untransposed(x: _Value, w: _Value, options: _Options) -> _Options:
    """The options of a forward convolution whose first outputs line up with a transpose's `x`.

    It has further outputs where the transposed length is not that of any forward input. They
    stand for zeros after the end of `x`.
    """
    crops = explain(_operations.conv_transpose, getval(x), getval(w), **options).padding
    return {**options, "padding": [(before, max(after, 0)) for before, after in crops]}


def _transpose_dw(g: _Value, x: _Value, w: _Value, options: _Options) -> _Value:
    options = _untransposed(x, w, options)
    x = x if isbox(x) else as_array(x, "x")
    shape = conv_output_shape(g.shape, _shape(w), **_geometry(options))
    return _dw(_fit(x, shape, x.dtype), g, w, options)


conv = _differentiable(
    _operations.conv,
    lambda g, x, w, options: _dx(g, w, x, options),
    lambda g, x, w, options: _dw(g, x, w, options),
)
conv_backprop_input = _differentiable(
    _operations.conv_backprop_input,
    lambda g, dy, w, options: _y(g, w, options),
    lambda g, dy, w, options: _dw(dy, g, w, options),
)
conv_backprop_filter = _differentiable(
    _operations.conv_backprop_filter,
    lambda g, dy, x, options: _y(x, g, options),
    lambda g, dy, x, options: _dx(dy, g, x, options),
)
conv_transpose = _differentiable(
    _operations.conv_transpose,
    lambda g, x, w, options: _y(g, w, _untransposed(x, w, options)),
    _transpose_dw,
)
