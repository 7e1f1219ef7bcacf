"""The keywords of `tf.compat.v1.nn` that `tf.nn` renamed or dropped."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

from ..._inner import Array

_Parameters = ParamSpec("_Parameters")


def older_keywords(
    **current_names: str | None,
) -> Callable[[Callable[_Parameters, Array]], Callable[_Parameters, Array]]:
    """Let a function take each of these keywords for its current name, or ignore it for None."""

    def decorate(function: Callable[_Parameters, Array]) -> Callable[_Parameters, Array]:
        @functools.wraps(function)
        def renaming(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Array:
            for older, current in current_names.items():
                value = keywords.pop(older, None)
                if current and value is not None:
                    keywords[current] = either(current, keywords.get(current), older, value)
            return function(*arguments, **keywords)

        return renaming

    return decorate


def either(name: str, value: Any, alias: str, alias_value: Any) -> Any:
    """The value of an argument that has two names."""
    if value is not None and alias_value is not None:
        raise ValueError(f"pass {name} or {alias}, not both")
    return alias_value if value is None else value
