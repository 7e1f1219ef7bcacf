"""col2im for columns flattened to `(N, C * taps, positions)`, as PyTorch and ONNX hold them."""

import math
from typing import Any

from ... import col2im, conv_output_shape
from ..._inner import Array, Shape


def fold_columns(columns: Array, size: Shape, kernel: Shape, **geometry: Any) -> Array:
    """Add the columns into channels-first images of this `size`."""
    geometry["data_format"] = "channels_first"
    windows = conv_output_shape((1, 1, *size), (1, 1, *kernel), **geometry)[2:]
    taps, positions = math.prod(kernel), math.prod(windows)
    if columns.ndim != 3 or columns.shape[1] % taps or columns.shape[2] != positions:
        raise ValueError(
            f"input must have shape (N, C * {taps}, {positions}), for {windows} windows of size "
            f"{kernel} on an image of size {size}, got {columns.shape}"
        )
    shape = (len(columns), columns.shape[1] // taps, *kernel, *windows)
    return col2im(columns.reshape(shape), size, kernel, **geometry)
