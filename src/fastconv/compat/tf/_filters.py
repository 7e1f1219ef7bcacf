"""How TensorFlow fits a filter to its data."""

from typing import Any

from ..._inner import Array, Shape, check_supported, is_float, native, weights_of
from .._shared.operands import Weights


def count_groups(channels: int, name: str, filter_shape: Shape) -> int:
    """TensorFlow tells the number of groups from the shapes."""
    each = filter_shape[-2]
    if channels == each:
        return 1
    if not (channels and each) or channels % each:
        raise ValueError(
            f"{name} has {channels} channels, but a filter of shape {filter_shape} calls for "
            f"{each} or a multiple of it: check data_format"
        )
    return channels // each


def in_dtype_of(data: Array, operand: Weights) -> Any:
    """TensorFlow casts to the data's dtype. Integer data is spared, as it would truncate."""
    if operand.dtype == data.dtype or not is_float(data.dtype):
        return operand
    check_supported(operand.dtype, "the second operand")
    return weights_of(operand).astype(native(data.dtype))
