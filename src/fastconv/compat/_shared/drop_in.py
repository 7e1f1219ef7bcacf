"""How a front for NumPy or SciPy hands a call that the core cannot do to the original function."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class Declined(Exception):
    """Raised by a front before it has written anything. Its message names what it was given."""


def drop_in(
    module: str,
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Mark a function as standing in for its namesake in `module`, which gets what it declines.

    The undecorated function stays available as `__wrapped__`, for the switch.
    """

    def decorate(front: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        @functools.wraps(front)
        def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            try:
                return front(*args, **kwargs)
            except Declined as declined:
                original = _original(module, front.__name__, str(declined))
            result: _Result = original(*args, **kwargs)
            return result

        return call

    return decorate


def _original(module: str, name: str, reason: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name)
    except ImportError:
        raise NotImplementedError(
            f"fastconv cannot do {name} for {reason}, and {module} is not installed to take over"
        ) from None
