"""What a call would do, without doing it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ParamSpec

from . import _fastconv, _operations
from ._arrays.operands import core_view, readable
from ._engine.call import Call, check
from ._problem.arguments import show
from ._problem.passes import PASSES
from ._problem.records import Pass
from ._problem.types import Array, Pairs, Shape

_Parameters = ParamSpec("_Parameters")


@dataclass(frozen=True)
class Plan:
    """How a call would be computed.

    Attributes:
        algorithm: A name that can be passed back as `algorithm=`.
        isa: The instruction set.
        threads: How many threads would work on it.
        output_shape: The shape of the call's result.
        padding: `(before, after)` for each spatial axis. For `conv_transpose` these are the
            crops, and a negative one appends positions that no tap reaches.
        flops: Multiplications and additions in the plain sum, whatever the algorithm.
        workspace_bytes: Working memory.
        shard_size: Images in each shard of `"col2im_shards"`, else None.
        reason: Why this algorithm was chosen.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> plan = fastconv.explain(fastconv.conv, np.ones((1, 10, 1)), np.ones((3, 1, 1)))
        >>> plan.algorithm, plan.output_shape, plan.flops
        ('direct', (1, 8, 1), 48)
    """

    algorithm: str
    isa: str
    threads: int
    output_shape: Shape
    padding: Pairs
    flops: int
    workspace_bytes: int
    shard_size: int | None
    reason: str

    def __str__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values.update(flops=f"{self.flops:,}", workspace_bytes=f"{self.workspace_bytes:,}")
        return "\n".join(f"{name:<16} {v}" for name, v in values.items() if v is not None)


def explain(
    function: Callable[_Parameters, Array], /, *args: _Parameters.args, **kwargs: _Parameters.kwargs
) -> Plan:
    """Check the call `function(*args, **kwargs)` and return its Plan. Nothing is computed.

    Raises:
        TypeError: `function` is not one of the four operations, or the call would raise this.
        ValueError: The call would raise this.
        MemoryError: The call's result is larger than any array can be.

    Example:
        >>> import numpy as np
        >>> import fastconv
        >>> x, w = np.ones((1, 8, 8, 3), np.float32), np.ones((3, 3, 3, 4), np.float32)
        >>> plan = fastconv.explain(fastconv.conv, x, w, stride=2, padding="same")
        >>> plan.algorithm, plan.output_shape, plan.padding
        ('direct', (1, 4, 4, 4), ((0, 1), (0, 1)))
    """
    call, operation = _checked_call(function, args, kwargs)
    return Plan(
        algorithm=operation.algorithm,
        isa=operation.isa,
        threads=operation.threads,
        output_shape=call.shape,
        padding=call.problem.padding,
        flops=call.problem.flops,
        workspace_bytes=operation.workspace_bytes,
        shard_size=operation.shard_size,
        reason=operation.reason,
    )


def planned(
    function: Callable[_Parameters, Array], /, *args: _Parameters.args, **kwargs: _Parameters.kwargs
) -> _fastconv.Operation:
    """The core's operation for a call, which tells more than its Plan does."""
    return _checked_call(function, args, kwargs)[1]


def candidates(
    function: Callable[_Parameters, Array], /, *args: _Parameters.args, **kwargs: _Parameters.kwargs
) -> tuple[str, ...]:
    """The algorithms that the planner weighed for a call, fastest first."""
    return tuple(planned(function, *args, **kwargs).candidates)


def _checked_call(
    function: Callable[..., Array], args: Any, kwargs: Any
) -> tuple[Call, _fastconv.Operation]:
    pass_ = _pass_of(function)
    arguments = inspect.signature(function).bind(*args, **kwargs).arguments
    first, second, bias, out = map(arguments.get, (*pass_.operands, "bias", "out"))
    call, first, second, *_ = check(pass_, first, second, bias, out, pass_.options(arguments))
    if not call.depends_on_values:
        return call, call.operation
    operands = map(core_view, map(readable, (first, second), call.operand_dtypes))
    return call, call.operation.replacement_for(*operands) or call.operation


def _pass_of(function: object) -> Pass:
    for pass_ in PASSES:
        if function is getattr(_operations, pass_.name):
            return pass_
    names = ", ".join(f"fastconv.{pass_.name}" for pass_ in PASSES)
    given = getattr(function, "__name__", None) or show(function)
    raise TypeError(f"function must be one of {names}, got {given}")
