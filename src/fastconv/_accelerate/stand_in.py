"""Switching a library by replacing functions in its modules."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from threading import get_ident
from time import perf_counter_ns
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..compat._shared.drop_in import Declined, Ready, Rules, front_of
from .caller import call_from
from .check import Call, checked, paused_threads
from .errors import ARGUMENT_ERRORS, is_about_arguments
from .library import Changed, Setting, Undo
from .promises import Promise, difference_in_form
from .tally import tally_of
from .workers import wants_one_thread

Function: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = tuple[Any, ...]
Keywords: TypeAlias = dict[str, Any]
# Gives a reason not to try the front, or None. Every call pays for it, so it takes only a glance.
Objection: TypeAlias = Callable[[Arguments, Keywords], str | None]

TOO_SMALL = "too small to gain"
NOT_PLAIN = "an operand that is not a plain NumPy array"
OVERRIDDEN = "an operand that has its own version of the function"

# These types hold nothing but their elements, which is all that the originals take of them.
PLAIN_ARRAYS = (np.ndarray, np.memmap)

_RULES = {
    (algorithm, one_thread): Rules(False, algorithm == "direct", int(one_thread))
    for algorithm in ("auto", "direct")
    for one_thread in (False, True)
}


class Replacement(NamedTuple):
    """How one function runs on fastconv."""

    drop_in: Any  # named as the function is
    objection: Objection
    promise: Promise
    override: Callable[[Arguments, Keywords], Any] | None = None  # makes an OVERRIDDEN call


def original_of(module: ModuleType, drop_in: Any) -> Function:
    """The module's namesake of a drop-in. Raises Changed unless it takes the same arguments."""
    name = drop_in.__name__
    original: Any = vars(module).get(name, module)
    if getattr(original, "_fastconv_stand_in", False) is original:
        original = vars(original)["__wrapped__"]  # Another patch has put an old stand-in back.
    try:
        theirs, ours = _parameters(original), _parameters(drop_in)
    except (TypeError, ValueError):
        raise Changed(f"it has no function {name}") from None
    # An older release lacks keywords that came later.
    if theirs != [own for own in ours if own in theirs or own[1] != inspect.Parameter.KEYWORD_ONLY]:
        raise Changed(f"{name} has other parameters or defaults than fastconv knows")
    function: Function = original
    return function


def _parameters(function: Any) -> list[tuple[str, int, str]]:
    found = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, repr(each.default)) for each in found]


def switched(path: str, original: Function, replacement: Replacement, setting: Setting) -> Function:
    """A function that runs on fastconv what it can, and counts its calls under `path`.

    It may outlive the switch under a name of the program's, and then only calls the original.
    """
    front, objection, tally = front_of(replacement.drop_in), replacement.objection, tally_of(path)
    signature = inspect.signature(replacement.drop_in)
    newer = signature.parameters.keys() - inspect.signature(original).parameters.keys()

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        algorithm = setting.algorithm
        if algorithm is None or (paused_threads and get_ident() in paused_threads):
            return call_from(sys._getframe().f_back, original, args, kwargs)
        reason = objection(args, kwargs)
        if reason is None and newer and not newer.isdisjoint(kwargs):
            reason = "an argument that this release of the library lacks"
        if reason is None:
            start = perf_counter_ns()
            rules = _RULES[algorithm, wants_one_thread()]
            try:
                ready = front(rules, *args, **kwargs)
            except Declined as declined:
                reason = str(declined)
            except ARGUMENT_ERRORS as error:
                if not is_about_arguments(error, functools.partial(front, rules, *args, **kwargs)):
                    raise
                # The original has the last word on what is an error, and on its wording.
                reason = f"arguments that fastconv refuses with {type(error).__name__}"
            else:
                if setting.checks:
                    call = Call(tally, original, args, kwargs)
                    return _run_beside_original(call, replacement, ready, perf_counter_ns() - start)
                result = ready()
                tally.take(perf_counter_ns() - start)
                return result
        tally.decline(reason)
        if reason is OVERRIDDEN and replacement.override:
            return replacement.override(args, kwargs)
        return call_from(sys._getframe().f_back, original, args, kwargs)

    return stand_in


def code_of_stand_ins() -> Any:
    """The code object that all of them run."""
    return next(filter(inspect.iscode, switched.__code__.co_consts))


def _run_beside_original(call: Call, replacement: Replacement, ready: Ready, spent: int) -> Any:
    bound = inspect.signature(replacement.drop_in).bind(*call.args, **call.kwargs)
    bound.apply_defaults()
    output = bound.arguments.get("output")
    # It may be the input too, so the original must find it as it was.
    saved = np.array(output) if isinstance(output, np.ndarray) else None
    start = perf_counter_ns()
    with np.errstate(all="ignore"):  # The original gives the warnings.
        ours = ready()
    call.tally.take(spent + perf_counter_ns() - start)
    if isinstance(output, np.ndarray):
        ours, output[...] = np.array(output), saved

    def difference_from(theirs: Any) -> str | None:
        theirs = np.asarray(output if saved is not None else theirs)
        with np.errstate(all="ignore"):
            form = difference_in_form(ours, theirs) if saved is None else None
            return form or replacement.promise(ours, theirs, bound.arguments)

    return checked(call, difference_from)


def put_in_place(module: ModuleType, stand_ins: Mapping[str, Any]) -> Undo:
    """Replace the module's functions of these names."""
    for stand_in in stand_ins.values():
        stand_in._fastconv_stand_in = stand_in  # A wrapper that copies this does not pass for it.
    vars(module).update(stand_ins)

    def undo() -> None:
        for name, stand_in in stand_ins.items():
            # What someone else has put there since is theirs to remove.
            if vars(module).get(name, module) is stand_in:
                setattr(module, name, stand_in.__wrapped__)

    return undo
