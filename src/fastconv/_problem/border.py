"""What the padding holds: its mode, and the value of a constant one."""

import numpy as np

from .._arrays.dtypes import DType, native
from . import arguments
from .arguments import show
from .formats import Formats
from .options import Options
from .types import Array, Pairs, Shape

# The words of np.pad, and then those of PyTorch that differ.
MODES = {
    **{name: name for name in ("constant", "edge", "reflect", "symmetric", "wrap")},
    "zeros": "constant",
    "replicate": "edge",
    "circular": "wrap",
}
# SciPy's words are only translated in an error, since its "reflect" is our "symmetric".
_NDIMAGE_MODES = {"nearest": "edge", "mirror": "reflect"}


def parse_mode(options: Options, size: Shape, padding: Pairs, formats: Formats) -> str:
    """The mode in the words of np.pad, for an input of the given size."""
    try:
        mode = MODES[arguments.choice(options.padding_mode, "padding_mode", tuple(MODES))]
    except ValueError as error:
        if options.padding_mode not in _NDIMAGE_MODES:
            raise
        ours = _NDIMAGE_MODES[options.padding_mode]
        raise ValueError(f"{error}. That mode of scipy.ndimage is {ours!r} here") from None
    value = options.padding_value
    if type(value) not in (bool, int, float, complex):
        raise TypeError(
            f"padding_value must be one number, got {show(value)} ({type(value).__name__})"
        )
    if mode == "constant":
        return mode
    if value != 0:
        raise ValueError(
            f"padding_value={show(value)} needs padding_mode='constant', "
            f"got {options.padding_mode!r}"
        )
    for axis, (length, pads) in enumerate(zip(size, padding, strict=True)):
        if length == 0 and any(pads):
            raise ValueError(
                f"padding_mode={options.padding_mode!r} has nothing to repeat, since the input is "
                f"empty on {formats.describe_axis(axis)}: use 'constant'"
            )
    return mode


def padding_constant(options: Options, dtype: DType) -> Array:
    """The value as np.pad would store it in an input of this dtype."""
    value = options.padding_value
    if isinstance(value, complex) and dtype.kind != "c":
        raise TypeError(f"padding_value must be real, since x has dtype {dtype}, got {show(value)}")
    constant = np.empty((), native(dtype))
    try:
        with np.errstate(all="ignore"):
            constant[...] = np.asarray(value)[()]
    except (ValueError, OverflowError, TypeError):
        raise ValueError(
            f"padding_value must be a number that x's dtype {dtype} can hold, got {show(value)}"
        ) from None
    return constant
