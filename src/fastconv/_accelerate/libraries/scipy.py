"""The convolutions of `scipy.signal` and the linear filters of `scipy.ndimage`.

Only the public modules are changed. The originals stay in SciPy's private ones, where pickles of
them look, and where a declined call finds the other originals that it is built on.
"""

import importlib
from types import ModuleType
from typing import Any

from numpy import ndarray

from ..library import Setting, Undo
from ..stand_in import (
    NOT_PLAIN,
    TOO_SMALL,
    Arguments,
    Function,
    Keywords,
    Replacement,
    StandIn,
    put_in_place,
)

MODULES = ("scipy.signal",)

_LEAST_PIXELS = 1024
_LEAST_PRODUCTS = 10_000

_SEQUENCES = (list, tuple)


def install(module: ModuleType, setting: Setting) -> Undo:
    fronts = importlib.import_module(f"...compat.{module.__name__}", __package__)
    replace = _image_filter if module.__name__ == "scipy.ndimage" else _signal_function
    replacements = [replace(getattr(fronts, name)) for name in fronts.__all__]
    return put_in_place(module, [StandIn(module, one, setting) for one in replacements])


def _image_filter(front: Any) -> Replacement:
    return Replacement(front, _image_objection)


def _signal_function(front: Any) -> Replacement:
    has_method = front.__name__ in ("convolve", "correlate")
    direct = _without_unnamed_fft(front.__wrapped__) if has_method else None
    return Replacement(front, _signal_objection, direct)


def _image_objection(args: Arguments, kwargs: Keywords) -> str | None:
    image = args[0] if args else kwargs.get("input")
    if type(image) is not ndarray:
        return NOT_PLAIN
    return TOO_SMALL if image.size < _LEAST_PIXELS else None


def _signal_objection(args: Arguments, kwargs: Keywords) -> str | None:
    first: Any = args[0] if args else kwargs.get("in1")
    second: Any = args[1] if len(args) > 1 else kwargs.get("in2")
    products = 1
    for operand in (first, second):
        if type(operand) is ndarray:
            products *= operand.size
        elif type(operand) in _SEQUENCES:
            products *= len(operand)
        else:
            return NOT_PLAIN
    return TOO_SMALL if products < _LEAST_PRODUCTS else None


def _without_unnamed_fft(front: Function) -> Function:
    def call(in1: Any, in2: Any, mode: Any = "full", method: Any = "auto") -> Any:
        return front(in1, in2, mode, "direct" if method == "auto" else method)

    return call
