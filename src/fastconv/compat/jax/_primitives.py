"""The forward pass and both gradients as JAX primitives, closed under derivatives and `vmap`."""

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import fastconv

from ..._inner import BACKPROP_FILTER, BACKPROP_INPUT, CONV, Pairs, Pass, Shape
from .._shared.derivatives import Derivatives, shape_options
from .._shared.extras import needs_extra

with needs_extra("jax"):
    import jax
    import jax.numpy as jnp
    from jax.experimental.buffer_callback import buffer_callback
    from jax.extend.core import Primitive
    from jax.interpreters import ad, batching, mlir

Value: TypeAlias = Any  # an array, or JAX's tracer for one


class _Options(NamedTuple):
    """The native options, in a form that can be hashed. Filters are in the default format."""

    stride: Shape
    padding: Pairs
    dilation: Shape
    groups: int
    data_format: str
    algorithm: str
    filter_format: None = None
    padding_mode: str = "constant"


_PRIMITIVES = {
    pass_: Primitive(f"fastconv_{pass_.name}") for pass_ in (CONV, BACKPROP_INPUT, BACKPROP_FILTER)
}


def bind(pass_: Pass, first: Value, second: Value, shape: Shape = (), **options: Any) -> Value:
    """Call a primitive as its native function is called."""
    options.pop("padding_value", None)  # JAX pads with zeros alone.
    if pass_ is CONV:
        shape = fastconv.conv_output_shape(first.shape, second.shape, **shape_options(options))
    return _PRIMITIVES[pass_].bind(first, second, shape=tuple(shape), options=_Options(**options))


def _compute(pass_: Pass, options: _Options, out: Any, first: Any, second: Any) -> Any:
    out = np.asarray(out)
    shape = () if pass_ is CONV else (out.shape,)
    function = getattr(fastconv, pass_.name)
    return function(np.asarray(first), np.asarray(second), *shape, out=out, **options._asdict())


def _evaluate(pass_: Pass, first: Value, second: Value, shape: Shape, options: _Options) -> Value:
    return jnp.asarray(_compute(pass_, options, np.empty(shape, first.dtype), first, second))


def _compiled(pass_: Pass, first: Value, second: Value, shape: Shape, options: _Options) -> Value:
    """XLA lends its own buffers to the callback, so nothing is copied."""

    def callback(context: object, *buffers: Any) -> None:
        _compute(pass_, options, *buffers)

    return buffer_callback(callback, jax.ShapeDtypeStruct(shape, first.dtype))(first, second)


def _abstract(first: Any, second: Any, shape: Shape, options: _Options) -> Any:
    return jax.core.ShapedArray(shape, first.dtype)


def _tangent(primitive: Any, position: int, tangent: Value, *operands: Value, **rest: Any) -> Value:
    return primitive.bind(*operands[:position], tangent, *operands[position + 1 :], **rest)


def _shape_of(operand: Value) -> Shape:
    shape: Shape = (operand.aval if ad.is_undefined_primal(operand) else operand).shape
    return shape


_DERIVATIVES = Derivatives(
    functools.partial(bind, CONV),
    functools.partial(bind, BACKPROP_INPUT),
    functools.partial(bind, BACKPROP_FILTER),
    _shape_of,
)


def _transpose(pass_: Pass, g: Value, *operands: Value, shape: Shape, options: _Options) -> Any:
    return [
        _DERIVATIVES.gradient(pass_, position, g, operands, options._asdict())
        if ad.is_undefined_primal(operand) and type(g) is not ad.Zero
        else None
        for position, operand in enumerate(operands)
    ]


def _batched(pass_: Pass, operands: Any, axes: Any, shape: Shape, options: _Options) -> Any:
    """A mapped axis joins the batch if only the data has it. Otherwise it makes more groups."""
    count = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)
    last = len(shape) - 1
    data_axis, filter_axis = (last, last) if options.data_format == "channels_last" else (1, 0)
    joined: list[int | None]
    if axes[1] is None and not pass_.makes_filter:
        joined = [0, None, 0]
    else:
        joined = [data_axis, filter_axis, data_axis]
        if pass_.makes_filter:
            joined = [data_axis, data_axis, filter_axis]
        options = options._replace(groups=options.groups * count)

    *into, axis = joined
    assert axis is not None
    whole = (*shape[:axis], count * shape[axis], *shape[axis + 1 :])
    apart = (*shape[:axis], count, *shape[axis:])
    if count == 0:
        return jnp.zeros(apart, operands[0].dtype), axis
    operands = (_join(*each, count) for each in zip(operands, axes, into, strict=True))
    return _PRIMITIVES[pass_].bind(*operands, shape=whole, options=options).reshape(apart), axis


def _join(operand: Value, mapped: int | None, axis: int | None, count: int) -> Value:
    if axis is None:
        return operand
    if mapped is None:
        operand, mapped = jnp.broadcast_to(operand, (count, *operand.shape)), 0
    return jax.lax.collapse(jnp.moveaxis(operand, mapped, axis), axis, axis + 2)


def _define(pass_: Pass, primitive: Any) -> None:
    primitive.def_impl(functools.partial(_evaluate, pass_))
    primitive.def_abstract_eval(_abstract)
    lowering = mlir.lower_fun(functools.partial(_compiled, pass_), multiple_results=False)
    mlir.register_lowering(primitive, lowering)
    ad.defjvp(primitive, *(functools.partial(_tangent, primitive, position) for position in (0, 1)))
    ad.primitive_transposes[primitive] = functools.partial(_transpose, pass_)
    batching.primitive_batchers[primitive] = functools.partial(_batched, pass_)


for _entry in _PRIMITIVES.items():
    _define(*_entry)
