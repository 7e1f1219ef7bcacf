"""Switching a library by replacing functions in its modules."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable
from threading import get_ident
from time import perf_counter_ns
from types import MethodType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..compat._shared.drop_in import Declined, Ready, Rules, front_of
from .caller import call_from
from .check import Call, checked, paused_threads
from .errors import ARGUMENT_ERRORS, is_about_arguments
from .library import Setting, Undo
from .promises import Promise, difference_in_form
from .tally import tally_of

Function: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = tuple[Any, ...]
Keywords: TypeAlias = dict[str, Any]
# Gives a reason not to try the front, or None. Every call pays for it, so it takes only a glance.
Objection: TypeAlias = Callable[[Arguments, Keywords], str | None]

TOO_SMALL = "too small to gain"
NOT_PLAIN = "an operand that is not a plain NumPy array"
OVERRIDDEN = "an operand that has its own version of the function"

_RULES = {"auto": Rules(corrects=False), "direct": Rules(corrects=False, plain=True)}

# These are copied, since a __getattr__ would slow down every call. ndarray's __array_function__
# looks for _implementation.
_COPIED = (
    *functools.WRAPPER_ASSIGNMENTS,
    *("__code__", "__defaults__", "__kwdefaults__", "_implementation"),
)


class Replacement(NamedTuple):
    """How one function runs on fastconv."""

    drop_in: Any  # named as the function is
    objection: Objection
    promise: Promise


class StandIn:
    """Takes a function's place in its module, and passes for it.

    It is an object so that it can equal the original: libraries of units and of other arrays keep
    tables by function, which they may have filled before or after the switch. It may outlive the
    switch under a name of the program's, and then only calls the original.
    """

    # Slots are not in __dict__, which holds what the original's does.
    __slots__ = ("__dict__", "_front", "_objection", "_path", "_replacement", "_setting", "_tally")
    __wrapped__: Function

    def __init__(self, module: ModuleType, replacement: Replacement, setting: Setting) -> None:
        name = replacement.drop_in.__name__
        original = getattr(module, name)
        if isinstance(original, StandIn):  # Another patch has put an old one back.
            original = original.__wrapped__
        functools.update_wrapper(self, original, _COPIED)
        self._path = f"{module.__name__}:{name}"
        self._replacement = replacement
        self._front = front_of(replacement.drop_in)
        self._objection = replacement.objection
        self._setting = setting
        self._tally = tally_of(f"{module.__name__}.{name}")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        algorithm = self._setting.algorithm
        if algorithm is None or (paused_threads and get_ident() in paused_threads):
            return call_from(sys._getframe().f_back, self.__wrapped__, args, kwargs)
        reason = self._objection(args, kwargs)
        if reason is None:
            start = perf_counter_ns()
            try:
                ready = self._front(_RULES[algorithm], *args, **kwargs)
            except Declined as declined:
                reason = str(declined)
            except ARGUMENT_ERRORS as error:
                checks = functools.partial(self._front, _RULES[algorithm], *args, **kwargs)
                if not is_about_arguments(error, checks):
                    raise
                # The original has the last word on what is an error, and on its wording.
                reason = f"arguments that fastconv refuses with {type(error).__name__}"
            else:
                if self._setting.checks:
                    return self._run_beside_original(ready, perf_counter_ns() - start, args, kwargs)
                result = ready()
                self._tally.take(perf_counter_ns() - start)
                return result
        next(self._tally.reasons[reason])  # Tally.decline, without the call.
        if reason is OVERRIDDEN:
            return self.call_override(args, kwargs)
        return call_from(sys._getframe().f_back, self.__wrapped__, args, kwargs)

    def _run_beside_original(
        self, ready: Ready, spent: int, args: Arguments, kwargs: Keywords
    ) -> Any:
        bound = inspect.signature(self._replacement.drop_in).bind(*args, **kwargs)
        bound.apply_defaults()
        output = bound.arguments.get("output")
        # It may be the input too, so the original must find it as it was.
        saved = output.copy() if isinstance(output, np.ndarray) else None
        start = perf_counter_ns()
        with np.errstate(all="ignore"):  # The original gives the warnings.
            ours = ready()
        self._tally.take(spent + perf_counter_ns() - start)
        if isinstance(output, np.ndarray):
            ours, output[...] = output.copy(), saved

        def difference_from(theirs: Any) -> str | None:
            with np.errstate(all="ignore"):
                form = difference_in_form(ours, theirs) if saved is None else None
                return form or self._replacement.promise(ours, theirs, bound.arguments)

        return checked(Call(self._tally, self.__wrapped__, args, kwargs), difference_from)

    def call_override(self, args: Arguments, kwargs: Keywords) -> Any:
        """Make a call that an operand has asked to handle itself."""
        return self.__wrapped__(*args, **kwargs)

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.__wrapped__)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else MethodType(self, instance)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ is (other.__wrapped__ if isinstance(other, StandIn) else other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        # The pickle names the library's function, so loading it needs no fastconv.
        return pkgutil.resolve_name, (self._path,)


def put_in_place(module: ModuleType, stand_ins: Iterable[StandIn]) -> Undo:
    """Replace each stand-in's namesake in `module`."""
    by_name = {stand_in._path.partition(":")[2]: stand_in for stand_in in stand_ins}
    vars(module).update(by_name)

    def undo() -> None:
        for name, stand_in in by_name.items():
            # What someone else has put there since is theirs to remove.
            if vars(module).get(name) is stand_in:
                setattr(module, name, stand_in.__wrapped__)

    return undo
