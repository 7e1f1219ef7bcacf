"""`jax.lax.conv_general_dilated`, computed by fastconv on the CPU.

Example:
    >>> import jax
    >>> from fastconv.compat.jax import conv_general_dilated
    >>> x = jax.numpy.array([[[1.0, 2.0, 3.0]]])
    >>> def loss(w):
    ...     return conv_general_dilated(x, w, (1,), "VALID").sum()
    >>> jax.jit(jax.grad(loss))(jax.numpy.ones((1, 1, 2))).tolist()
    [[[3.0, 5.0]]]
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._inner import BACKPROP_INPUT, CONV, LIMIT, Pairs, Shape
from .._shared.extras import needs_extra
from ._primitives import Value, bind

with needs_extra("jax"):
    import jax
    import jax.numpy as jnp
    from jax import lax

__all__ = ["conv_general_dilated"]

_DTYPES = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")


def conv_general_dilated(
    lhs: Value,
    rhs: Value,
    window_strides: Sequence[int],
    padding: str | Sequence[tuple[int, int]],
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: Any = None,
    feature_group_count: int = 1,
    batch_group_count: int = 1,
    precision: Any = None,
    preferred_element_type: Any = None,
    out_sharding: Any = None,
) -> Value:
    """Stand in for `jax.lax.conv_general_dilated`, under `jit`, `vmap` and any derivative.

    Floats and complex numbers on one CPU device, with one to three spatial axes, run on fastconv.
    All else, such as integers and batch groups, goes to `jax.lax`, and so do its errors. The
    highest `precision` asks for the plain sum.

    Example:
        >>> import jax
        >>> from fastconv.compat.jax import conv_general_dilated
        >>> x, w = jax.numpy.array([[[1.0, 2.0, 3.0]]]), jax.numpy.array([[[1.0, 10.0]]])
        >>> conv_general_dilated(x, w, window_strides=(1,), padding="VALID").tolist()
        [[[21.0, 32.0]]]
    """
    arguments = (window_strides, padding, lhs_dilation, rhs_dilation, dimension_numbers)
    rest = (feature_group_count, batch_group_count, precision, preferred_element_type)
    if out_sharding is not None or not all(map(_is_on_one_cpu, (lhs, rhs))):
        sharding = {} if out_sharding is None else {"out_sharding": out_sharding}
        return lax.conv_general_dilated(lhs, rhs, *arguments, *rest, **sharding)
    return _convolve(lhs, rhs, tuple(map(_hashable, (*arguments, *rest))))


def _is_on_one_cpu(operand: Value) -> bool:
    if not hasattr(operand, "dtype") or not jax.sharding.get_abstract_mesh().empty:
        return False
    if isinstance(operand, jax.core.Tracer):
        if jax.typeof(operand).sharding.mesh.size > 1:
            return False
    elif isinstance(operand, jax.Array):
        return [device.platform for device in operand.devices()] == ["cpu"]
    return bool(jax.default_backend() == "cpu")


def _hashable(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    return tuple(map(_hashable, value)) if type(value) in (list, tuple, range) else value


class _Geometry(NamedTuple):
    stride: Shape
    padding: Pairs
    data_dilation: Shape
    dilation: Shape
    groups: int
    channels_last: bool
    algorithm: str


@functools.partial(jax.jit, static_argnums=2, inline=True)
def _convolve(lhs: Value, rhs: Value, arguments: tuple[Any, ...]) -> Value:
    def original(lhs: Value, rhs: Value) -> Value:
        return lax.conv_general_dilated(lhs, rhs, *arguments)

    # Tracing the original checks the call, and spells out its paddings and defaults.
    traced = jax.make_jaxpr(original)(lhs, rhs)
    given, (result,) = traced.eqns[-1].params, traced.out_avals
    sizes = (*lhs.shape, *rhs.shape, *result.shape)
    if not (
        3 <= lhs.ndim <= 5
        and given["batch_group_count"] == 1
        and lhs.dtype == rhs.dtype == result.dtype
        and result.dtype.name in _DTYPES
        and not result.weak_type
        and all(isinstance(size, int) and size > 0 for size in sizes)
    ):
        return original(lhs, rhs)

    # Each specification lists the batch (or output) axis, the channel axis, and the spatial ones.
    data_axes, filter_axes, result_axes = given["dimension_numbers"]
    precisions = given["precision"] if isinstance(given["precision"], tuple) else ()
    channels_last = data_axes != tuple(range(lhs.ndim))
    geometry = _Geometry(
        given["window_strides"],
        given["padding"],
        given["lhs_dilation"],
        given["rhs_dilation"],
        given["feature_group_count"],
        channels_last,
        "direct" if lax.Precision.HIGHEST in precisions else "auto",
    )
    if not _fits(geometry, [lhs.shape[axis] for axis in data_axes[2:]]):
        return original(lhs, rhs)
    y = _channels_first(lhs.transpose(data_axes), rhs.transpose(filter_axes), geometry)
    return jnp.moveaxis(y, range(y.ndim), result_axes)


def _fits(geometry: _Geometry, size: Sequence[int]) -> bool:
    """Whether the numbers are within the core's limit, and cropping leaves some of each axis."""
    stride, padding, data_dilation, dilation = geometry[:4]
    return max(*stride, *data_dilation, *dilation, *map(max, padding)) <= LIMIT and all(
        (n - 1) * step + min(low, 0) + min(high, 0) >= 0
        for n, step, (low, high) in zip(size, data_dilation, padding, strict=True)
    )


def _channels_first(x: Value, w: Value, geometry: _Geometry) -> Value:
    """The convolution of NC... data with an OI... filter."""
    stride, padding, data_dilation, dilation, groups = geometry[:5]
    if max(data_dilation) == 1 or max(stride) > 1:
        # The core neither crops its input nor dilates it under a stride.
        gaps = [step - 1 for step in data_dilation]
        x = _padded(x, [(min(low, 0), min(high, 0)) for low, high in padding], gaps)
        kept = tuple((max(low, 0), max(high, 0)) for low, high in padding)
        return _native(CONV, x, w, (), geometry._replace(padding=kept))

    # On dilated data it is the input gradient of a strided convolution, whose filter is this one
    # read backwards with its channels exchanged. That multiplies none of the inserted zeros.
    kernel = w.shape[2:]
    w = jnp.flip(w, range(2, w.ndim)).reshape(groups, -1, *w.shape[1:])
    w = lax.collapse(w.swapaxes(1, 2), 0, 2)
    reaches = [(taps - 1) * step for taps, step in zip(kernel, dilation, strict=True)]
    axes = list(zip(reaches, padding, x.shape[2:], data_dilation, strict=True))
    lengths = [(n - 1) * step + reach + 1 for reach, _, n, step in axes]
    # The core crops an end as far as the filter reaches. JAX does the rest, or adds zeros.
    crops = [[min(max(reach - end, 0), reach) for end in ends] for reach, ends, *_ in axes]
    if any(sum(crop) >= length for crop, length in zip(crops, lengths, strict=True)):
        crops = [[0, 0] for _ in crops]
    size = tuple(length - sum(crop) for length, crop in zip(lengths, crops, strict=True))
    pairs = tuple((low, high) for low, high in crops)
    y = _native(BACKPROP_INPUT, x, w, size, geometry._replace(stride=data_dilation, padding=pairs))
    left = [
        (ends[0] - reach + crop[0], ends[1] - reach + crop[1])
        for (reach, ends, *_), crop in zip(axes, crops, strict=True)
    ]
    return _padded(y, left, [0] * len(left))


def _padded(x: Value, ends: Sequence[tuple[int, int]], gaps: Sequence[int]) -> Value:
    widths = [(0, 0, 0), (0, 0, 0), *((*pair, gap) for pair, gap in zip(ends, gaps, strict=True))]
    return lax.pad(x, jnp.zeros((), x.dtype), widths) if any(map(any, widths)) else x


def _native(pass_: Any, data: Value, w: Value, size: Shape, geometry: _Geometry) -> Value:
    """Run a pass in the data's own format. XLA cancels these moves against the caller's."""
    channels = w.shape[1] * geometry.groups
    shape = (len(data), *size, channels) if geometry.channels_last else (len(data), channels, *size)
    if geometry.channels_last:
        data, w = jnp.moveaxis(data, 1, -1), jnp.moveaxis(w, (0, 1), (-1, -2))
    y = bind(
        pass_,
        data,
        w,
        shape,
        stride=geometry.stride,
        padding=geometry.padding,
        dilation=geometry.dilation,
        groups=geometry.groups,
        data_format="channels_last" if geometry.channels_last else "channels_first",
        filter_format=None,
        algorithm=geometry.algorithm,
    )
    return jnp.moveaxis(y, -1, 1) if geometry.channels_last else y
