"""Which calls of SciPy's image filters the switch leaves to SciPy."""

import contextlib
import inspect
import platform
from typing import Any

import numpy as np

from ..compat._shared.drop_in import front_of
from .promises import same_bits, same_samples
from .stand_in import (
    NOT_PLAIN,
    PLAIN_ARRAYS,
    TOO_SMALL,
    Arguments,
    Keywords,
    Objection,
    Replacement,
)

# An image filter needs no plan. Here the cheapest, three taps on one axis, ties with SciPy's.
_LEAST_PIXELS = 1024
# The same for the filters that select, whose checks take longer.
_LEAST_SELECTED_PIXELS = 4096
# Of the last two axes. Found with `python -m bench never-slower` on a Zen 3, as is the next rule.
_SMALLEST_PLANE = 16
_SHORT_ROWS = "an image whose rows are too short to fill vectors"

# SciPy leaves a sum that its integer result cannot hold to a cast in C. On x86 that wraps, as
# fastconv does everywhere. On Arm it may saturate, differently for each dtype and compiler.
SCIPY_WRAPS = platform.machine().lower() in ("x86_64", "amd64")
_MAY_OVERFLOW = "integer results that may overflow, which SciPy does not wrap on this CPU"


def image_filter(drop_in: Any) -> Replacement:
    is_linear = front_of(drop_in).__module__.endswith("._linear")
    objection: Objection = _objection if is_linear else _objection_to_selecting(drop_in)
    if not SCIPY_WRAPS:
        objection = _objection_to_overflow(drop_in, objection, is_linear)
    return Replacement(drop_in, objection, same_bits if is_linear else same_samples)


def _objection(args: Arguments, kwargs: Keywords) -> str | None:
    image: Any = args[0] if args else kwargs.get("input")
    if type(image) not in PLAIN_ARRAYS:
        return NOT_PLAIN
    if image.size < _LEAST_PIXELS:
        return TOO_SMALL
    # A sweep gathers such images nearly element by element, and the margins of two axes with them.
    if image.ndim > 2 and image.shape[-1] * image.shape[-2] < _SMALLEST_PLANE:
        return _SHORT_ROWS
    if (image.ndim > 3 or image.dtype.kind == "c") and image.strides[-1] != image.itemsize:
        return _SHORT_ROWS
    return None


def _objection_to_selecting(drop_in: Any) -> Objection:
    names = list(inspect.signature(drop_in).parameters)
    places = [(name, names.index(name)) for name in ("footprint", "size") if name in names]

    def objection(args: Arguments, kwargs: Keywords) -> str | None:
        image: Any = args[0] if args else kwargs.get(names[0])
        if type(image) not in PLAIN_ARRAYS:
            return NOT_PLAIN
        if image.size < _LEAST_SELECTED_PIXELS:
            return TOO_SMALL
        # For a window of one sample SciPy only copies, which is quicker than the front's checks.
        for name, place in places:
            value = args[place] if place < len(args) else kwargs.get(name)
            if name == "footprint" and type(value) is np.ndarray:
                value = value.size
            lengths = value if type(value) is tuple else (value,)
            if all(type(length) is int and length == 1 for length in lengths):
                return TOO_SMALL
        return _objection((image,), {})

    return objection


def _objection_to_overflow(front: Any, first_objection: Objection, is_linear: bool) -> Objection:
    names = list(inspect.signature(front).parameters)
    is_mean = front.__name__.startswith(("gaussian_filter", "uniform_filter"))

    def objection(args: Arguments, kwargs: Keywords) -> str | None:
        if reason := first_objection(args, kwargs):
            return reason
        given = dict(zip(names, args, strict=False)) | kwargs
        image, output = given[names[0]], given.get("output")
        with contextlib.suppress(TypeError, ValueError):  # SciPy says what is wrong.
            dtype = image.dtype if output is None else np.result_type(output)
            if dtype.kind not in "biu":
                return None
            if not is_linear and (np.can_cast(image.dtype, dtype) or "binary" in front.__name__):
                return None
            # A mean lies within the range of its inputs.
            is_plain = not np.any(given.get("order", 0)) and given.get("cval", 0) == 0
            if is_mean and is_plain and np.can_cast(image.dtype, dtype):
                return None
        return _MAY_OVERFLOW

    return objection
