"""`astropy.convolution.convolve`, and with it `interpolate_replace_nans`."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from ..._problem.types import Array
from ...compat._shared.drop_in import DROP_IN, front_of
from ...compat.astropy import convolve
from ..functions import replace_functions
from ..library import Setting, Undo
from ..promises import plain_sums
from ..stand_in import NOT_PLAIN, PLAIN_ARRAYS, TOO_SMALL, Arguments, Keywords, Replacement

# astropy does so many in about 0.1 ms on a Zen 3, which is how long a first call takes to plan.
_LEAST_PRODUCTS = 100_000


def install(module: ModuleType, setting: Setting) -> Undo:
    restore = replace_functions(module, [Replacement(convolve, _objection, _promise)], setting)
    # This function holds the original as the default of a parameter.
    user, stand_in = vars(module).get("interpolate_replace_nans"), module.convolve
    if user is None or user.__defaults__ != (stand_in.__wrapped__,):
        return restore
    user.__defaults__ = (stand_in,)

    def undo() -> None:
        user.__defaults__ = (stand_in.__wrapped__,)
        restore()

    return undo


def _objection(args: Arguments, kwargs: Keywords) -> str | None:
    array: Any = args[0] if args else kwargs.get("array")
    kernel = args[1] if len(args) > 1 else kwargs.get("kernel")
    if type(array) not in PLAIN_ARRAYS and type(array) is not np.ma.MaskedArray:
        return NOT_PLAIN
    taps = (
        len(kernel) ** array.ndim
        if isinstance(kernel, (list, tuple))
        else math.prod(getattr(kernel, "shape", ()))
    )
    return TOO_SMALL if array.size * taps < _LEAST_PRODUCTS else None


def _promise(ours: Array, theirs: Array, given: dict[str, Any]) -> str | None:
    kernel = np.asarray(getattr(given["kernel"], "array", given["kernel"]), np.float64)
    sizes = {
        "array": np.abs(given["array"].astype(np.float64)),
        "kernel": np.abs(kernel),
        "fill_value": abs(given["fill_value"]),
        "preserve_nan": True,  # That keeps it from warning a second time.
    }
    magnitudes = front_of(convolve)(DROP_IN, **given | sizes)()
    magnitudes[np.isnan(magnitudes)] = np.abs(theirs[np.isnan(magnitudes)]) + np.nanmax(
        magnitudes, initial=0
    )
    if given["normalize_kernel"]:
        magnitudes *= np.abs(kernel).sum() / kernel.sum()
    # The sums are in float64, and a narrower result is rounded once more.
    ratio = float(np.finfo(np.float64).eps / np.finfo(ours.dtype).eps)
    return plain_sums(ours, theirs, magnitudes, 2 * (kernel.size + 2) * ratio + 1)
