"""Tells the errors of bad arguments, on which the original has the last word, from all others."""

from collections.abc import Callable
from typing import TypeVar

from ..compat._shared.drop_in import AxisError, Declined

_Result = TypeVar("_Result")

# What checks raise for a bad argument. A subclass of one of these is the program's own.
ARGUMENT_ERRORS = (
    TypeError,
    ValueError,
    RuntimeError,
    OverflowError,
    ZeroDivisionError,
    AxisError,
)


def is_about_arguments(error: Exception, checks: Callable[[], object]) -> bool:
    """Bad arguments fail again. What a signal handler or another thread has raised does not."""
    if type(error) not in ARGUMENT_ERRORS:
        return False
    try:
        checks()
    except type(error) as again:
        return str(again) == str(error)
    except Declined:
        pass
    return False


def or_declined(checks: Callable[[], _Result], reason: str) -> _Result:
    """Run checks that write nothing, and decline the call if they refuse its arguments."""
    try:
        return checks()
    except ARGUMENT_ERRORS as error:
        if not is_about_arguments(error, checks):
            raise
        raise Declined(reason) from None
