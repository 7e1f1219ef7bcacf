"""Operands and biases as callers hold them, made fit for the core."""

import sys
from typing import Any

import numpy as np

from .._problem.types import Array, Shape
from .dlpack import from_dlpack
from .dtypes import DType, check_supported, is_bfloat16, is_complex, is_float, is_inexact

_NUMPY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


def as_array(value: object, name: str) -> Array:
    """Return a plain ndarray, without a copy where there is one already."""
    if type(value) is np.ndarray:
        return value
    _refuse_masked(value, name)
    try:
        return _converted(value)
    except ValueError as error:
        raise ValueError(f"{name} cannot be made into an array: {error}") from error
    except (TypeError, RuntimeError, BufferError) as error:  # A GPU tensor, or one with gradients.
        raise TypeError(f"{name} cannot be made into an array: {error}") from error


def readable(array: Array, dtype: DType) -> Array:
    """Return an operand aligned and in `dtype`. It is copied only if it is not both already."""
    return array if array.dtype == dtype and array.flags.aligned else array.astype(dtype)


def core_view(array: Array) -> Array:
    """View bfloat16 as uint16, since the core knows that type only by its bits."""
    return array.view(np.uint16) if is_bfloat16(array.dtype) else array


def as_bias(value: object, shape: Shape, accumulator: DType) -> Array:
    """Check a bias for sums of the given dtype."""
    bias = value if type(value) is np.ndarray else as_array(value, "bias")
    if bias.dtype != accumulator:
        check_supported(bias.dtype, "bias")
        if is_complex(bias.dtype) and not is_complex(accumulator):
            raise TypeError(
                f"bias has dtype {bias.dtype}, but the operands are real and are summed in "
                f"{accumulator}: pass a real bias, or make an operand complex"
            )
        if is_float(bias.dtype) and not is_inexact(accumulator):
            raise TypeError(
                f"bias has dtype {bias.dtype}, but the operands are integers and are summed in "
                f"{accumulator}: pass an integer bias, or make an operand a float"
            )
    if bias.shape != shape:
        raise ValueError(
            f"bias must have shape {shape}, one entry per channel of the result, got {bias.shape}"
        )
    return bias


def readable_bias(bias: Array, accumulator: DType) -> Array:
    """Return a bias aligned, contiguous and in the accumulator's dtype."""
    flags = bias.flags
    if bias.dtype == accumulator and flags.c_contiguous and flags.aligned:
        return bias
    return bias.astype(accumulator, order="C")


def _converted(value: object) -> Array:
    if not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if not _numpy_can_read(value):
        return from_dlpack(value)
    try:
        return np.asarray(value)
    except TypeError as refusal:  # PyTorch gives bfloat16 through DLPack alone.
        try:
            return from_dlpack(value)
        except (TypeError, ValueError, RuntimeError, BufferError) as error:
            raise TypeError(f"{refusal} (and through DLPack: {error})") from error


def _numpy_can_read(value: Any) -> bool:
    """Whether `np.asarray` would see an array in this, and not wrap it as an object."""
    if any(hasattr(value, protocol) for protocol in _NUMPY_PROTOCOLS):
        return True
    try:
        memoryview(value)
    except (TypeError, BufferError):
        return False
    return True


def _refuse_masked(value: object, name: str) -> None:
    # NumPy imports numpy.ma lazily, and no masked array can exist before it has.
    masked_array = getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())
    if isinstance(value, masked_array):
        raise TypeError(
            f"{name} is a masked array, whose mask would be ignored: "
            f"pass a plain array, such as {name}.filled(0)"
        )
