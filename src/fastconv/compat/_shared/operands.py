"""Operands as other libraries take them: of a named rank, and in dtypes that the core lacks."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ... import PackedFilter
from ..._inner import Array, DType, Shape, as_array, plain, shape, weights_of

Weights: TypeAlias = Array | PackedFilter


def as_filter(value: object, name: str, rank: int) -> Weights:
    """Check a filter's rank here, since a front names the rank that the core would infer."""
    w = value if isinstance(value, PackedFilter) else as_array(value, name)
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


def apply_in_dtype(
    operation: Callable[[Array, Any], Array], x: Array, w: Weights, dtype: DType
) -> Array:
    """Apply a bilinear native operation, with operands and result in any numeric `dtype`."""
    x = x.astype(dtype, copy=False)
    if w.dtype != dtype:
        w = weights_of(w).astype(dtype)
    if dtype.kind == "u" and dtype.itemsize >= 4:
        # Sums that wrap have the same bits with or without a sign.
        signed = np.dtype(f"i{dtype.itemsize}")
        return operation(x.view(signed), weights_of(w).view(signed)).view(dtype)
    return operation(x, w).astype(dtype, copy=False)
