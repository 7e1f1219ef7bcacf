"""Calls an original as if from the program's own line, so that its warnings name that line."""

from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

# By the identity of the program's code and the place in it. The entry keeps that code alive.
_relays: dict[tuple[int, int], tuple[CodeType, CodeType]] = {}
# A program has few lines that call the originals, unless it makes code as it runs.
_MOST_RELAYS = 512
_RELAY = (lambda function, args, kwargs: function(*args, **kwargs)).__code__


def call_from(
    frame: FrameType | None,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """A warning takes its file, line and module from a frame, so one is made that has the same."""
    if frame is None:
        return function(*args, **kwargs)
    code = frame.f_code
    key = id(code), frame.f_lasti
    if (found := _relays.get(key)) is None:
        relay = _RELAY.replace(
            co_filename=code.co_filename, co_name=code.co_name, co_firstlineno=frame.f_lineno or 1
        )
        if len(_relays) >= _MOST_RELAYS:
            _relays.clear()
        found = _relays[key] = code, relay
    try:
        return FunctionType(found[1], frame.f_globals)(function, args, kwargs)
    except BaseException as error:
        # A traceback would show the program's line twice.
        if (
            (trace := error.__traceback__)
            and trace.tb_next
            and trace.tb_next.tb_frame.f_code is found[1]
        ):
            trace.tb_next = trace.tb_next.tb_next
        raise
