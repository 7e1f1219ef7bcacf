"""How a front for NumPy or SciPy becomes a drop-in.

A front takes its rules and then the original's arguments. It checks them, writes nothing, and
returns the call ready to run. Only the checks may decline, so the original never meets an `output`
that is half written, and no error in running is mistaken for a bad argument.
"""

import functools
import importlib
import inspect
import sys
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeAlias

import numpy as np

from ..._inner import Array

_Parameters = ParamSpec("_Parameters")

Ready: TypeAlias = Callable[[], Array]
Front: TypeAlias = Callable[..., Ready]


# NumPy 1.25 moved it.
AxisError: type[Exception] = getattr(np, "exceptions", np).AxisError


class Declined(Exception):
    """Raised by a front's checks. Its message names what it was given."""


class Rules(NamedTuple):
    """Whom a front serves."""

    # A drop-in corrects the original's faults. The switch gives the original's answer, or declines.
    corrects: bool
    plain: bool = False  # whether it may take an FFT only where the caller names one
    threads: int = 0  # the most that it may use, or 0 for the usual number


DROP_IN = Rules(corrects=True)


def drop_in(
    module: str, home: str = ""
) -> Callable[[Callable[Concatenate[Rules, _Parameters], Ready]], Callable[_Parameters, Array]]:
    """Make a front stand in for its namesake in `module`, which gets what it declines.

    Users find it in `fastconv.compat` under the same name, or else under `home`.
    """

    def decorate(
        front: Callable[Concatenate[Rules, _Parameters], Ready],
    ) -> Callable[_Parameters, Array]:
        @functools.wraps(front)
        def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Array:
            try:
                ready = front(DROP_IN, *args, **kwargs)
            except Declined as declined:
                original = _original(module, front.__name__, str(declined))
            else:
                return ready()
            result: Array = original(*args, **kwargs)
            return result

        call.__module__ = f"{__name__.rsplit('.', 2)[0]}.{home or module}"
        shown = list(inspect.signature(front).parameters.values())[1:]
        vars(call)["__signature__"] = inspect.Signature(shown, return_annotation=Array)
        return call

    return decorate


def front_of(function: Any) -> Front:
    """The front that a drop-in was made of."""
    front: Front = function.__wrapped__
    return front


def warn(message: str, category: type[Warning]) -> None:
    """Give a warning that names the line which called into fastconv."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").lstrip("_").startswith("fastconv"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _original(module: str, name: str, reason: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name)
    except ImportError:
        raise NotImplementedError(
            f"fastconv cannot do {name} for {reason}, and {module} is not installed to take over"
        ) from None
