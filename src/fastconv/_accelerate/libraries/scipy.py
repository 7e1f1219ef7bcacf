"""The functions of `scipy.signal` and `scipy.ndimage` that have drop-ins.

The originals stay in the private modules that define them, where pickles of them look, and where a
declined call finds the other originals that it is built on.
"""

import importlib
import math
import sys
from types import ModuleType
from typing import Any

from ..._problem.types import Array
from ...compat._shared.drop_in import front_of
from ..functions import replace_functions
from ..image_filters import image_filter
from ..library import Setting, Undo
from ..promises import same_sums
from ..resampling import UPFIRDN
from ..stand_in import (
    NOT_PLAIN,
    PLAIN_ARRAYS,
    TOO_SMALL,
    Arguments,
    Keywords,
    Replacement,
    put_in_place,
)
from .numpy import LEAST_RESULTS, objection_to_masks

# The first call with new shapes spends about 0.3 ms on its plan, and a program's shapes may never
# repeat. So a convolution is taken only if SciPy would need about 0.1 ms for it, on a Zen 5.
# On one axis SciPy calls NumPy's loops, which are far quicker than its own.
_LEAST_PRODUCTS = 25_000
_LEAST_PRODUCTS_ON_ONE_AXIS = 500_000

# The core transforms a kernel in chunks that fit its cache, and SciPy all at once. In float64 on
# two Zen 5 cores SciPy is ahead from about this many taps on two axes. Other ranks have a factor.
_MOST_FFT_TAPS = {"full": 100_000, "same": 200_000, "valid": 1_000_000}
_MOST_FFT_TAPS_BY_RANK = {1: 10, 2: 1}
_HUGE_KERNEL = "a kernel so large that one whole FFT is faster"


# These call a function of their own private module, which must stay the original there.
_BUILT_ON_DILATION = ("binary_fill_holes", "binary_propagation")


def install(module: ModuleType, setting: Setting) -> Undo:
    fronts = importlib.import_module(f"...compat.{module.__name__}", __package__)
    drop_ins = [getattr(fronts, name) for name in fronts.__all__]
    if module.__name__ == "scipy.ndimage":
        return replace_functions(module, map(image_filter, drop_ins), setting, _BUILT_ON_DILATION)
    restore = replace_functions(module, [_replacement(each, setting) for each in drop_ins], setting)
    # `resample_poly` and `decimate` know it by a name of their module.
    users = sys.modules.get("scipy.signal._signaltools")
    if users is None or vars(users).get("upfirdn") is not module.upfirdn.__wrapped__:
        return restore
    restore_name = put_in_place(users, {"upfirdn": module.upfirdn})

    def undo() -> None:
        restore_name()
        restore()

    return undo


def _replacement(drop_in: Any, setting: Setting) -> Replacement:
    if drop_in is UPFIRDN.drop_in:
        return UPFIRDN
    if drop_in.__name__.startswith("medfilt"):
        return image_filter(drop_in)
    return _signal_function(drop_in, setting)


def _signal_function(front: Any, setting: Setting) -> Replacement:
    has_method = front.__name__ in ("convolve", "correlate")
    is_fft = front.__name__ in ("fftconvolve", "oaconvolve")

    def objection(args: Arguments, kwargs: Keywords) -> str | None:
        try:
            first, second = args[0], args[1]
        except IndexError:
            first, second = args[0] if args else kwargs.get("in1"), kwargs.get("in2")
        if type(first) not in PLAIN_ARRAYS or type(second) not in PLAIN_ARRAYS:
            return _objection_to_lists(first, second)
        products = first.size * second.size
        if products < _LEAST_PRODUCTS or first.size == 1 or second.size == 1:
            return TOO_SMALL
        if first.ndim == 1 and products < _LEAST_PRODUCTS_ON_ONE_AXIS:
            return TOO_SMALL
        method = "fft" if is_fft else "direct"
        if has_method:
            method = str(args[3] if len(args) > 3 else kwargs.get("method", "auto"))
        mode = str(args[2] if len(args) > 2 else kwargs.get("mode", "full"))
        few_results = mode == "valid" and abs(first.size - second.size) + 1 < LEAST_RESULTS
        if few_results and first.ndim == 1 and method != "fft":  # SciPy gives these to NumPy.
            return TOO_SMALL
        if mode == "valid" and first.ndim > 1 and method == "direct":
            results = math.prod(
                abs(n - m) + 1 for n, m in zip(first.shape, second.shape, strict=False)
            )
            if results * min(first.size, second.size) < 2 * _LEAST_PRODUCTS:
                return TOO_SMALL
        if reason := objection_to_masks(first, second):
            return reason
        allows_fft = method == "fft" or method == setting.algorithm == "auto"
        return _HUGE_KERNEL if allows_fft and _is_huge(first, second, mode) else None

    def may_transform(given: dict[str, Any]) -> bool:
        method = given.get("method", "fft" if is_fft else "direct")
        if method == "auto":
            choose = sys.modules["scipy.signal"].choose_conv_method
            method = choose(given["in1"], given["in2"], given["mode"])
        return bool(method == "fft")

    return Replacement(front, objection, same_sums(front_of(front), may_transform))


def _objection_to_lists(first: Any, second: Any) -> str | None:
    """A kernel may be a list. If the data is one, converting it would take most of the time."""
    data, kernel = (first, second) if type(first) in PLAIN_ARRAYS else (second, first)
    if type(data) not in PLAIN_ARRAYS or not isinstance(kernel, (list, tuple)):
        return NOT_PLAIN
    least = _LEAST_PRODUCTS_ON_ONE_AXIS if data.ndim == 1 else _LEAST_PRODUCTS
    return TOO_SMALL if data.size * len(kernel) < least else None


def _is_huge(first: Array, second: Array, mode: str) -> bool:
    taps = min(first.size, second.size)
    if mode == "valid":  # Few results need few of the chunks.
        taps = min(taps, abs(first.size - second.size))
    return taps > _MOST_FFT_TAPS.get(mode, taps) * _MOST_FFT_TAPS_BY_RANK.get(first.ndim, 1 / 3)
