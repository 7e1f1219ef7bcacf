"""What `convolve2d` and `correlate2d` do, under both of their names."""

import contextlib
import operator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ... import conv
from ..._inner import Array, DType, Pairs, as_array, choice, is_numpys_own, native, plain, show
from .._shared.operands import flipped
from .._shared.padding import padded_copy
from ._arguments import check_one_covers

_MODES = ("full", "same", "valid")
# SciPy's words for a boundary, and np.pad's.
_BOUNDARIES = {
    "fill": "constant",
    "pad": "constant",
    "wrap": "wrap",
    "circular": "wrap",
    "symm": "symmetric",
    "symmetric": "symmetric",
}


def filter_2d(
    in1: object, in2: object, mode: object, boundary: object, fillvalue: Any, flip: bool
) -> Array:
    image, kernel = as_array(in1, "in1"), as_array(in2, "in2")
    if not image.ndim == kernel.ndim == 2:
        raise ValueError(
            f"in1 and in2 must both be 2-D arrays, got shapes {image.shape} and {kernel.shape}"
        )
    mode = choice(plain(mode), "mode", _MODES)
    boundary = _BOUNDARIES[choice(plain(boundary), "boundary", tuple(_BOUNDARIES))]
    dtype = _common_dtype(image.dtype, kernel.dtype)
    fill = _fill_value(fillvalue, dtype) if boundary == "constant" else dtype.type(0)

    swap = mode == "valid" and any(map(operator.lt, image.shape, kernel.shape))
    if swap:
        check_one_covers(image.shape, kernel.shape)
        image, kernel = kernel, image
    image, kernel = image.astype(dtype, copy=False), kernel.astype(dtype, copy=False)
    # Conjugating after the swap is SciPy's behaviour, though it disagrees with mode="full".
    kernel = flipped(kernel) if flip else kernel.conj()
    pads = tuple(_pads(taps, mode, flip) for taps in kernel.shape)
    result = _correlate(image, kernel, pads, boundary, fill)
    return flipped(result).copy() if swap and not flip else result


def _pads(taps: int, mode: str, flip: bool) -> tuple[int, int]:
    if mode == "same":
        before = taps // 2 if flip else (taps - 1) // 2
        return before, taps - 1 - before
    return (taps - 1, taps - 1) if mode == "full" else (0, 0)


def _common_dtype(first: DType, second: DType) -> DType:
    with contextlib.suppress(TypeError):  # The two have nothing in common.
        dtype = native(np.promote_types(first, second))
        if is_numpys_own(dtype) and dtype.kind in "iufc" and dtype.char != "e":
            return dtype
    # SciPy raises ValueError here, not TypeError.
    raise ValueError(
        f"in1 and in2 have dtypes {first} and {second}, but must have in common an integer type, "
        "a complex type, or float32 or wider: cast one with .astype(np.float32)"
    )


def _fill_value(fillvalue: Any, dtype: DType) -> Any:
    value = np.asarray(fillvalue)
    if value.size != 1:
        raise ValueError(
            f"`fillvalue` must be scalar or an array with one element, got {show(fillvalue)}"
        )
    if value.dtype.kind != "c" or dtype.kind == "c":
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            return np.asarray(fillvalue, dtype).flat[0]
    raise ValueError(
        f"could not cast `fillvalue` directly to the output type: {show(fillvalue)} cannot be cast "
        f"to {dtype}"
    )


def _correlate(image: Array, kernel: Array, pads: Pairs, boundary: str, fill: Any) -> Array:
    """Correlate over the image continued by `pads`."""
    lengths = zip(image.shape, kernel.shape, pads, strict=True)
    shape = tuple(n + sum(pad) - taps + 1 for n, taps, pad in lengths)
    if min(shape) < 0:
        raise ValueError("in1 and in2 are both empty on one axis, which gives a negative length")
    if not (kernel.size and all(shape)):
        return np.zeros(shape, image.dtype)
    if not image.size and boundary != "constant":
        raise ValueError(f"in1 is empty, so boundary={boundary!r} has nothing to repeat")

    if image.dtype.char in "gG":
        # No vector unit has long doubles, and a cast would drop the digits they were chosen for.
        constant = {"constant_values": fill} if boundary == "constant" else {}
        padded = padded_copy(image, pads, boundary, **constant)
        sums: Array = np.einsum(
            "ijkl,kl->ij", sliding_window_view(padded, kernel.shape), kernel, order="C"
        )
        return sums
    dtype = image.dtype
    if dtype.kind == "u" and dtype.itemsize >= 4:
        # Sums that wrap have the same bits with or without a sign, and the core has signed ones.
        image, kernel, fill = (each.view(f"i{dtype.itemsize}") for each in (image, kernel, fill))
        return _correlate(image, kernel, pads, boundary, fill).view(dtype)
    if fill == 0 and not np.isfinite(kernel).all():
        # The core may skip the products with a padding of 0, but an infinite tap must turn them
        # into NaN. It skips none with -0.
        fill = -dtype.type(0)
    x, w = image[None, None], kernel[None, None]
    y = conv(x, w, padding=pads, padding_mode=boundary, padding_value=fill, data_format="NCHW")
    return y.astype(dtype, copy=False).squeeze((0, 1))
