"""Which calls of `scipy.ndimage`'s filters the switch leaves to SciPy."""

import contextlib
import inspect
import platform
from typing import Any

import numpy as np
from numpy import ndarray

from .promises import same_bits
from .stand_in import NOT_PLAIN, TOO_SMALL, Arguments, Keywords, Objection, Replacement

# An image filter needs no plan. Here the cheapest, three taps on one axis, ties with SciPy's.
_LEAST_PIXELS = 1024

# SciPy leaves a sum that its integer result cannot hold to a cast in C. On x86 that wraps, as
# fastconv does everywhere. On Arm it may saturate, differently for each dtype and compiler.
SCIPY_WRAPS = platform.machine().lower() in ("x86_64", "amd64")
_MAY_OVERFLOW = "integer results that may overflow, which SciPy does not wrap on this CPU"


def image_filter(front: Any) -> Replacement:
    return Replacement(
        front, _objection if SCIPY_WRAPS else _objection_to_overflow(front), same_bits
    )


def _objection(args: Arguments, kwargs: Keywords) -> str | None:
    image = args[0] if args else kwargs.get("input")
    if type(image) is not ndarray:
        return NOT_PLAIN
    return TOO_SMALL if image.size < _LEAST_PIXELS else None


def _objection_to_overflow(front: Any) -> Objection:
    names = list(inspect.signature(front).parameters)
    is_mean = front.__name__.startswith(("gaussian_filter", "uniform_filter"))

    def objection(args: Arguments, kwargs: Keywords) -> str | None:
        if reason := _objection(args, kwargs):
            return reason
        given = dict(zip(names, args, strict=False)) | kwargs
        image, output = given["input"], given.get("output")
        with contextlib.suppress(TypeError, ValueError):  # SciPy says what is wrong.
            dtype = image.dtype if output is None else np.result_type(output)
            if dtype.kind not in "biu":
                return None
            # A mean lies within the range of its inputs.
            is_plain = not np.any(given.get("order", 0)) and given.get("cval", 0) == 0
            if is_mean and is_plain and np.can_cast(image.dtype, dtype):
                return None
        return _MAY_OVERFLOW

    return objection
