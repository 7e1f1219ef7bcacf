"""`numpy.convolve` and `numpy.correlate`."""

import copyreg
from types import ModuleType
from typing import Any

from numpy import ndarray

from ...compat import numpy as front
from ...compat._shared.drop_in import front_of
from ..library import Setting, Undo
from ..promises import same_sums
from ..stand_in import (
    NOT_PLAIN,
    OVERRIDDEN,
    TOO_SMALL,
    Arguments,
    Keywords,
    Objection,
    Replacement,
    StandIn,
    put_in_place,
)

MODULES = ("numpy",)

# The first call with new shapes spends about 0.3 ms on its plan, and a program's lengths may never
# repeat. So a call is taken only if NumPy would need about 0.1 ms for it, on a Zen 5.
_LEAST_WORK = 1_000_000
# NumPy has loops of its own for this many taps, in which a product costs two units of work. Longer
# filters take one BLAS call a result, which costs about 100 units and one for each product.
_UNROLLED_TAPS = 11
_WORK_OF_A_CALL = 100
# BLAS reads memory as fast as the core does, so a few long sums leave nothing to gain.
LEAST_RESULTS = 16

_SEQUENCES = (ndarray, list, tuple)
_NO_OVERRIDE = ndarray.__array_function__


def install(module: ModuleType, setting: Setting) -> Undo:
    stand_ins = [
        _Dispatching(
            module,
            Replacement(
                function, _objection(default), same_sums(front_of(function), lambda _: False)
            ),
            setting,
        )
        for function, default in ((front.convolve, "full"), (front.correlate, "valid"))
    ]
    restore_pickling = _keep_picklable(stand_ins)
    restore_functions = put_in_place(module, stand_ins)

    def undo() -> None:
        restore_functions()
        restore_pickling()

    return undo


def _operands(args: Arguments, kwargs: Keywords) -> Arguments:
    return (*args, *(kwargs.get(name) for name in ("a", "v")[len(args) :]))[:2]


def _objection(default_mode: str) -> Objection:
    def objection(args: Arguments, kwargs: Keywords) -> str | None:
        try:
            a, v = args[0], args[1]
        except IndexError:
            a, v = _operands(args, kwargs)
        if type(a) not in _SEQUENCES or type(v) not in _SEQUENCES:
            first = getattr(type(a), "__array_function__", _NO_OVERRIDE)
            second = getattr(type(v), "__array_function__", _NO_OVERRIDE)
            return NOT_PLAIN if first is second is _NO_OVERRIDE else OVERRIDDEN
        try:
            results, taps = len(a), len(v)
        except TypeError:  # An array with no axes.
            return TOO_SMALL
        if results < taps:
            results, taps = taps, results
        work = taps + _WORK_OF_A_CALL if taps > _UNROLLED_TAPS else 2 * taps
        if results * work < _LEAST_WORK:
            return TOO_SMALL
        mode = args[2] if len(args) > 2 else kwargs.get("mode", default_mode)
        if type(mode) is str and mode == "valid":
            results -= taps - 1
        return TOO_SMALL if results < LEAST_RESULTS or results * work < _LEAST_WORK else None

    return objection


class _Dispatching(StandIn):
    """Follows NumPy's `__array_function__` protocol in its own name.

    The original would name itself, and fail an override that asks `func is np.convolve`.
    """

    # Like the original, it takes no weak references. Numba's table of functions would otherwise
    # look for it under a different key.
    __slots__ = ()

    def call_override(self, args: Arguments, kwargs: Keywords) -> Any:
        a, v = _operands(args, kwargs)
        # Each type is asked once, from left to right, but a subclass before its base.
        order = (a,) if type(a) is type(v) else (v, a) if isinstance(v, type(a)) else (a, v)
        asked = [operand for operand in order if hasattr(type(operand), "__array_function__")]
        types = tuple(map(type, asked))
        for operand in asked:
            result = type(operand).__array_function__(operand, self, types, args, kwargs)
            if result is not NotImplemented:
                return result
        return self.__wrapped__(*args, **kwargs)  # It raises NumPy's own error.


def _keep_picklable(stand_ins: list[_Dispatching]) -> Undo:
    """Let originals that were bound earlier be pickled, though their names now lead elsewhere."""
    kind: type = type(stand_ins[0].__wrapped__)
    if kind.__module__ != "numpy" or kind in copyreg.dispatch_table:
        return lambda: None  # Before NumPy 1.25 they are plain functions, which have no such hook.

    def reduce(function: Any) -> Any:
        return next((own for own in stand_ins if own == function), function).__reduce__()

    def undo() -> None:
        copyreg.dispatch_table.pop(kind, None)

    copyreg.pickle(kind, reduce)
    return undo
