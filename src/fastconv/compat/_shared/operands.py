"""Operands as other libraries have them: filters of a named rank, shapes, and flipped weights."""

from typing import Any, TypeAlias

import numpy as np

from ... import PackedFilter
from ..._inner import Array, Shape, as_array, plain, shape

Weights: TypeAlias = Array | PackedFilter

_BACKWARDS = slice(None, None, -1)


def as_weights(value: object, name: str) -> Weights:
    """An array, unless the value is a PackedFilter."""
    return value if isinstance(value, PackedFilter) else as_array(value, name)


def as_filter(value: object, name: str, rank: int) -> Weights:
    """Check a filter's rank here, since a front names the rank that the core would infer."""
    w = as_weights(value, name)
    if len(w.shape) != rank + 2:
        raise ValueError(
            f"{name} must have {rank + 2} axes for a {rank}-D convolution, got shape {w.shape}"
        )
    return w


def as_shape(value: Any, name: str) -> Shape:
    """Check a shape, which may be a tensor such as `tf.shape(x)`, or a `tf.TensorShape`."""
    if hasattr(value, "as_list"):
        value = value.as_list()
    elif hasattr(value, "__array__"):
        value = np.asarray(value)
    return shape(plain(value), name)


def whole_shape(value: object, name: str, axes: int) -> Shape:
    """Check a shape that may not leave out its batch and channel entries."""
    sizes = as_shape(value, name)
    if len(sizes) != axes:
        raise ValueError(f"{name} must be a whole shape of {axes} entries, got {sizes}")
    return sizes


def flipped(weights: Array) -> Array:
    """The view of a convolution's weights with which a correlation gives the same sums."""
    return weights[(_BACKWARDS,) * weights.ndim] if weights.ndim else weights
