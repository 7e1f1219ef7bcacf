"""`numpy.convolve` and `numpy.correlate`."""

import copyreg
import functools
import inspect
import pkgutil
from types import MethodType, ModuleType
from typing import Any

from numpy import count_nonzero, dtype, ndarray

from ...compat import numpy as front
from ...compat._shared.drop_in import front_of
from ..library import Setting, Undo
from ..promises import same_sums
from ..stand_in import (
    NOT_PLAIN,
    OVERRIDDEN,
    PLAIN_ARRAYS,
    TOO_SMALL,
    Arguments,
    Function,
    Keywords,
    Objection,
    Replacement,
    original_of,
    put_in_place,
    switched,
)

# The first call with new shapes spends about 0.3 ms on its plan, and a program's lengths may never
# repeat. So a call is taken only if NumPy would need about 0.1 ms for it, on a Zen 5.
_LEAST_WORK = 1_000_000
# NumPy has loops of its own for this many taps, in which a product costs two units of work. Longer
# filters take one BLAS call a result, which costs about 100 units and one for each product.
_UNROLLED_TAPS = 11
_WORK_OF_A_CALL = 100
# BLAS reads memory as fast as the core does, so a few long sums leave nothing to gain.
LEAST_RESULTS = 16
# On a Zen 3 the core sums this many bools while NumPy looks at one, and converting a result costs
# as much as NumPy's looking at that many.
_BOOL_PRODUCTS_IN_ONE = 8
_BOOL_PRODUCTS_A_RESULT = 8
_BOOL_SAMPLES = 512
_BOOL = dtype(bool)

# ndarray's __array_function__ looks for _implementation.
_COPIED = (*functools.WRAPPER_ASSIGNMENTS, "__code__", "__defaults__", "_implementation")
_SEQUENCES = (*PLAIN_ARRAYS, list, tuple)
_NO_OVERRIDE = ndarray.__array_function__


def install(module: ModuleType, setting: Setting) -> Undo:
    kind = _WeaklyReferable if inspect.isfunction(module.convolve) else _Dispatching
    stand_ins = {
        function.__name__: kind(module, function, _objection(default), setting)
        for function, default in ((front.convolve, "full"), (front.correlate, "valid"))
    }
    restore_pickling = _keep_picklable(list(stand_ins.values()))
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
        if results < LEAST_RESULTS or results * work < _LEAST_WORK:
            return TOO_SMALL
        return objection_to_masks(a, v)

    return objection


def objection_to_masks(a: Any, v: Any) -> str | None:
    """NumPy ends a sum of bools at its first true product, which in dense masks comes early."""
    if (
        getattr(a, "dtype", None) is not _BOOL
        or getattr(v, "dtype", None) is not _BOOL
        or a.ndim != 1
    ):
        return None
    first, second = a[:: a.size // _BOOL_SAMPLES | 1], v[:: v.size // _BOOL_SAMPLES | 1]
    true_products = count_nonzero(first) / first.size * count_nonzero(second) / second.size
    products = min(a.size, v.size) / _BOOL_PRODUCTS_IN_ONE + _BOOL_PRODUCTS_A_RESULT
    return "masks that are mostly true" if true_products * products > 1 else None


class _Dispatching:
    """Takes a function's place, and passes for it.

    Like the original it is an object, and so can equal it: libraries of units and of other arrays
    keep tables by function, which they may have filled before or after the switch.
    """

    # Like the original, it takes no weak references. Numba's table of functions would otherwise
    # look for it under a different key. With __call__ in a slot, a call enters no frame here.
    __slots__ = ("__call__", "__dict__")
    __wrapped__: Function

    def __init__(
        self, module: ModuleType, drop_in: Any, objection: Objection, setting: Setting
    ) -> None:
        original = original_of(module, drop_in)
        promise = same_sums(front_of(drop_in), lambda _: False)
        replacement = Replacement(drop_in, objection, promise, self._call_override)
        self.__call__ = switched(f"numpy.{drop_in.__name__}", original, replacement, setting)
        functools.update_wrapper(self, original, _COPIED)

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.__wrapped__)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ is (other.__wrapped__ if isinstance(other, _Dispatching) else other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        # The pickle names the library's function, so loading it needs no fastconv.
        return pkgutil.resolve_name, (f"numpy:{self.__wrapped__.__name__}",)

    def _call_override(self, args: Arguments, kwargs: Keywords) -> Any:
        """Follow `__array_function__` in its own name, as overrides ask `func is np.convolve`."""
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


class _WeaklyReferable(_Dispatching):
    """For NumPy 1.24, whose originals are real functions."""

    __slots__ = ("__weakref__",)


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
