"""What `convolve2d` and `correlate2d` do."""

import contextlib
import operator
from typing import Any, NamedTuple

import numpy as np

from ...._inner import (
    CONV,
    Array,
    DType,
    Options,
    Pairs,
    Shape,
    choice,
    execute,
    plain,
    show,
)
from ..._shared.drop_in import Ready, Rules
from ..._shared.operands import flipped
from ..._shared.padding import padded_copy
from .._arguments import check_one_covers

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


class Edges(NamedTuple):
    """The arguments that say how far the result goes, and what lies beyond the image."""

    mode: Any
    boundary: Any
    fillvalue: Any


def filter_2d(rules: Rules, image: Array, kernel: Array, edges: Edges, flip: bool) -> Ready:
    """With `flip` a convolution, and else a correlation."""
    mode, boundary, fillvalue = edges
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
    shape = _result_shape(image.shape, kernel.shape, pads, boundary)

    def run() -> Array:
        if not (kernel.size and all(shape)):
            return np.zeros(shape, dtype)
        result = np.empty(shape, dtype)
        out = flipped(result) if swap and not flip else result
        _correlate(image, kernel, (pads, boundary, fill), out, rules.threads)
        return result

    return run


def _pads(taps: int, mode: str, flip: bool) -> tuple[int, int]:
    if mode == "same":
        before = taps // 2 if flip else (taps - 1) // 2
        return before, taps - 1 - before
    return (taps - 1, taps - 1) if mode == "full" else (0, 0)


def _common_dtype(first: DType, second: DType) -> DType:
    dtype = np.promote_types(first, second)
    if dtype.char not in "?e":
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


def _result_shape(image: Shape, kernel: Shape, pads: Pairs, boundary: str) -> Shape:
    shape = tuple(n + sum(pad) - taps + 1 for n, taps, pad in zip(image, kernel, pads, strict=True))
    if min(shape) < 0:
        raise ValueError("in1 and in2 are both empty on one axis, which gives a negative length")
    if all(shape + kernel) and not all(image) and boundary != "constant":
        raise ValueError(f"in1 is empty, so boundary={boundary!r} has nothing to repeat")
    return shape


def _correlate(
    image: Array, kernel: Array, border: tuple[Pairs, str, Any], out: Array, threads: int
) -> None:
    """Correlate over the image as continued by the pads, the mode and the fill of `border`."""
    pads, mode, fill = border
    if out.dtype.kind == "u" and out.itemsize >= 4:
        # Sums that wrap have the same bits with or without a sign, and the core has signed ones.
        image, kernel, fill, out = (
            each.view(f"i{out.itemsize}") for each in (image, kernel, fill, out)
        )
    if mode == "constant" and fill == 0 and not np.isfinite(kernel).all():
        # The core may skip the products with a padding of 0, which an infinite tap must make NaN.
        image, pads = padded_copy(image, pads, mode), ((0, 0), (0, 0))
    x, w, y = image[None, None], kernel[None, None], out[None, None]
    options = Options(
        padding=pads,
        padding_mode=mode,
        padding_value=fill.item(),
        data_format="NCHW",
        algorithm="direct",
    )
    if out.itemsize < 4:  # The core sums these in int32.
        y[...] = execute(CONV, x, w, None, None, tuple(options), threads)
    else:
        execute(CONV, x, w, None, y, tuple(options), threads)
