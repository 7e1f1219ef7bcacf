"""`check`: runs the original beside each call that is taken, and reports a broken promise."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from threading import get_ident
from time import perf_counter_ns
from typing import Any, NamedTuple

from ..compat._shared.drop_in import warn
from .tally import Tally

# The threads that are running an original for a check. Originals call each other, and there every
# stand-in must step aside.
paused_threads: set[int] = set()


class Call(NamedTuple):
    """A call that has run on fastconv."""

    tally: Tally
    original: Callable[..., Any]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]


def checked(call: Call, difference_from: Callable[[Any], str | None]) -> Any:
    """The original's result. `difference_from` says how ours breaks the promise, if it does."""
    start = perf_counter_ns()
    paused_threads.add(get_ident())
    try:
        result = call.original(*call.args, **call.kwargs)
        nanoseconds = perf_counter_ns() - start
        difference = difference_from(result)
    finally:
        paused_threads.discard(get_ident())
    call.tally.compare(nanoseconds, difference is None)
    if difference is not None:
        shown = [
            *map(_show, call.args),
            *(f"{key}={_show(value)}" for key, value in call.kwargs.items()),
        ]
        message = (
            f"fastconv changed the answer of {call.tally.name}({', '.join(shown)}): {difference}"
        )
        warn(message, RuntimeWarning)
    return result


def results_differ(count: int, place: tuple[int, ...], ours: object, theirs: object) -> str:
    """The words for a difference in values."""
    return f"{count} results differ, and that at {place} is {ours} for the original's {theirs}"


def _show(value: Any) -> str:
    if getattr(value, "ndim", 0) and not isinstance(value, type):
        return f"<{value.dtype} of shape {tuple(value.shape)}>"
    return reprlib.repr(value)
