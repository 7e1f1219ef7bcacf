"""Checks on the arguments that are not arrays: integers, lists of them, and names."""

import operator
import reprlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .types import Shape

# The limit on strides, dilations, kernel sizes and paddings: products of two fit in 64 bits.
LIMIT = 2**31 - 1

# Later versions of marshal write equal values differently, depending on their reference counts.
MARSHAL_VERSION = 2
# The types that `plain` leaves as they are.
ATOMS = frozenset((type(None), int, str, float, bool))

# No valid argument is longer or deeper, so anything that is can be refused without being read.
_LONGEST = 64
_DEEPEST = 2


def plain(value: Any, depth: int = 0) -> Any:
    """Turn NumPy values and subclasses into exact ints, strs, lists and tuples.

    Anything else is returned as it is, for the checks below to refuse by name.
    """
    if type(value) in ATOMS or (
        type(value) is tuple and ATOMS.issuperset(map(type, value[:_LONGEST]))
    ):
        return value
    if isinstance(value, np.ndarray | np.generic):
        if value.size > _LONGEST:
            return value
        value = value.tolist()
        if isinstance(value, np.inexact):  # tolist() leaves a long double as it is.
            return complex(value) if np.iscomplexobj(value) else float(value)
    if value is None or isinstance(value, bool | bytes | bytearray | memoryview):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Sequence):
        if depth == _DEEPEST or _is_long(value):
            return value
        items = [plain(item, depth + 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    try:
        return operator.index(value)
    except TypeError:
        return value


def _is_long(values: Sequence[Any]) -> bool:
    try:
        return len(values) > _LONGEST
    except OverflowError:  # A range can be longer than len() can say.
        return True


def show(value: object) -> str:
    """Quote a caller's value in a message, shortened if it is long."""
    return reprlib.repr(value)


def integer(value: object, name: str, least: int, most: int = LIMIT) -> int:
    """Check one plain integer."""
    if type(value) is not int:
        raise TypeError(f"{name} must be an integer, got {show(value)} ({type(value).__name__})")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {show(value)}")
    if value > most:
        raise ValueError(f"{name} must be at most {most}, got {show(value)}")
    return value


def per_axis(value: object, name: str, rank: int, least: int) -> Shape:
    """Check one integer, or one per spatial axis."""
    if not isinstance(value, list | tuple):
        return (integer(value, name, least),) * rank
    if len(value) != rank:
        hint = "; leave out the batch and channel entries" if len(value) == rank + 2 else ""
        raise ValueError(
            f"{name} must be one integer or {rank} (one per spatial axis), got {show(value)}{hint}"
        )
    return tuple(integer(item, f"{name}[{axis}]", least) for axis, item in enumerate(value))


def shape(value: object, name: str) -> Shape:
    """Check a shape. As in NumPy, a lone integer is a shape with one axis."""
    if type(value) is int:
        value = (value,)
    if not isinstance(value, list | tuple):
        hint = "; pass the array's .shape" if hasattr(value, "shape") else ""
        raise TypeError(f"{name} must be a sequence of integers, got {show(value)}{hint}")
    if all(type(n) is int and 0 <= n <= sys.maxsize for n in value):
        return tuple(value)
    return tuple(integer(n, f"{name}[{axis}]", 0, sys.maxsize) for axis, n in enumerate(value))


def text(value: object, name: str, expected: str) -> str:
    """Check that a value is a string; `expected` says which ones would fit."""
    if type(value) is not str:
        raise TypeError(f"{name} must be {expected}, got {show(value)} ({type(value).__name__})")
    return value


def choice(value: object, name: str, choices: Sequence[str | None]) -> str:
    """Check a name against a list. A None in the list is only for the message."""
    if type(value) is str and value in choices:
        return value
    expected = "one of " + ", ".join(map(repr, choices))
    raise ValueError(f"{name} must be {expected}, got {show(text(value, name, expected))}")
