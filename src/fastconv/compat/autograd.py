"""The four operations, differentiable by HIPS autograd in both modes and to any order.

They take the arguments of their namesakes in `fastconv`. A gradient has its operand's dtype. A
`PackedFilter` is a constant, and `out=` is refused in a call that is being differentiated.
Derivatives keep `algorithm="direct"`; other algorithms suit only some passes, so become "auto".

Example:
    >>> import numpy as np
    >>> import autograd
    >>> from fastconv.compat.autograd import conv
    >>> x = np.array([1.0, 2.0, 3.0, 4.0]).reshape(1, 4, 1)
    >>> autograd.grad(lambda w: conv(x, w).sum())(np.ones((2, 1, 1))).ravel().tolist()
    [6.0, 9.0]
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

import fastconv

from .._inner import (
    BACKPROP_FILTER,
    BACKPROP_INPUT,
    CONV,
    TRANSPOSE,
    Array,
    DType,
    Pass,
    Shape,
    accumulator_dtype,
    as_array,
    is_inexact,
    native,
)
from ._shared.derivatives import Derivatives, Keywords, Value, active, bias_axes, linear_options
from ._shared.extras import needs_extra
from ._shared.operands import as_weights

with needs_extra("autograd"):
    import autograd.numpy as anp
    from autograd.extend import defjvp, defjvp_argnums, defvjp, defvjp_argnums, primitive
    from autograd.tracer import getval, isbox

__all__ = ["conv", "conv_backprop_filter", "conv_backprop_input", "conv_transpose"]

_Arguments = ParamSpec("_Arguments")

_BIAS = 2  # its position among the arguments


def _differentiable(
    operation: Callable[_Arguments, Array], pass_: Pass
) -> Callable[_Arguments, Array]:
    """Make a primitive of an operation that is linear in each of its two operands."""
    signature = inspect.signature(operation)
    has_bias = "bias" in signature.parameters
    traced = primitive(operation)

    def reverse(positions: Shape, result: Value, arguments: Any, options: Keywords) -> Any:
        def gradients(g: Value) -> list[Value]:
            # autograd's own rules widen float32 freely, which would slow every pass below them.
            g = _through_activation(_like(g, result), result, options)
            return [_like(gradient(g, position), arguments[position]) for position in positions]

        def gradient(g: Value, position: int) -> Value:
            if position == _BIAS:
                g = _fit(g, g.shape, accumulator_dtype(g.dtype))
                return anp.sum(g, axis=bias_axes(result.ndim, options))
            return _DERIVATIVES.gradient(pass_, position, g, arguments[:_BIAS], options)

        return gradients

    def forward(
        positions: Shape, tangents: Any, result: Value, arguments: Any, options: Keywords
    ) -> Value:
        def term(position: int, tangent: Value) -> Value:
            if position == _BIAS:
                column = anp.expand_dims(tangent, bias_axes(result.ndim, options))
                return column + np.zeros(result.shape, result.dtype)
            operands = list(arguments)
            operands[position] = _like(tangent, arguments[position])
            linear = linear_options(pass_, position, options)
            return traced(*(operands[:_BIAS] if has_bias else operands), **linear)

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
    if dtype.kind != "c":
        array = array.real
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
    """Zero what is not kept. A product with 0 would keep NaN, and `anp.where` widens dtypes."""
    return np.where(kept, array, np.zeros((), array.dtype))


_select = primitive(_zero_outside)
defvjp(_select, lambda result, array, kept: lambda g: _select(g, kept))
defjvp(_select, "same")


def _like(derivative: Value, value: Value) -> Value:
    """Give a derivative its value's shape, and its dtype unless that would drop fractions."""
    value = as_array(getval(value), "an operand")
    dtype = native(value.dtype) if is_inexact(value.dtype) else derivative.dtype
    if (derivative.shape, derivative.dtype) == (value.shape, dtype):
        return derivative
    return _fit(derivative, value.shape, dtype)


def _through_activation(derivative: Value, result: Value, options: Keywords) -> Value:
    activation = options.get("activation")
    if activation is None:
        return derivative
    return _select(derivative, active(getval(result), activation))


def _shape(operand: Value) -> Shape:
    return as_weights(getval(operand), "an operand").shape


def _resized(x: Value, shape: Shape) -> Value:
    x = x if isbox(x) else as_array(x, "x")
    return _fit(x, shape, x.dtype)


conv = _differentiable(fastconv.conv, CONV)
conv_backprop_input = _differentiable(fastconv.conv_backprop_input, BACKPROP_INPUT)
conv_backprop_filter = _differentiable(fastconv.conv_backprop_filter, BACKPROP_FILTER)
conv_transpose = _differentiable(fastconv.conv_transpose, TRANSPOSE)

_DERIVATIVES = Derivatives(conv, conv_backprop_input, conv_backprop_filter, _shape, _resized)
