"""What a call would do, without doing it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ParamSpec

from . import _operations, _problem
from ._arguments import Options, show
from ._arrays import as_bias, readable
from ._call import prepare
from ._execute import operands
from ._fastconv import Operation
from ._results import check_out
from ._types import Array, Pairs, Shape

_Parameters = ParamSpec("_Parameters")

# Each operation, with the name of the argument that holds its result's shape.
_OPERATIONS = (
    (_operations.conv, _problem.CONV, None),
    (_operations.conv_backprop_input, _problem.BACKPROP_INPUT, "input_shape"),
    (_operations.conv_backprop_filter, _problem.BACKPROP_FILTER, "filter_shape"),
    (_operations.conv_transpose, _problem.TRANSPOSE, "output_shape"),
)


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


def planned(function: Callable[..., Array], /, *args: object, **kwargs: object) -> "Operation":
    return _checked(function, args, kwargs).operation


def candidates(
    function: Callable[..., Array], /, *args: object, **kwargs: object
) -> tuple[str, ...]:
    return tuple(planned(function, *args, **kwargs).candidates)


def _checked(function: Any, args: Any, kwargs: Any) -> Any:
    entry = next((entry for entry in _OPERATIONS if entry[0] is function), None)
    if entry is None:
        names = ", ".join(f"fastconv.{entry[0].__name__}" for entry in _OPERATIONS)
        given = getattr(function, "__name__", None) or show(function)
        raise TypeError(f"function must be one of {names}, got {given}")
    _, description, shape_name = entry
    arguments = inspect.signature(function).bind(*args, **kwargs).arguments
    named = {name: value for name, value in arguments.items() if name in Options._fields}
    options = Options(**named, result_shape=arguments.get(shape_name or ""))

    first, second, packed = operands(description, *map(arguments.get, description.operands))
    call = prepare(description, first, second, tuple(options), packed is not None)
    if arguments.get("bias") is not None:
        as_bias(arguments["bias"], call.bias_shape, call.accumulator)
    if arguments.get("out") is not None:
        check_out(arguments["out"], call.shape, call.dtype)
    if call.needs_mask_check and call.operation.is_masked(readable(second, call.operand_dtypes[1])):
        call = prepare(description, first, second, tuple(options), packed is not None, masked=True)
    return call


def explain(
    function: Callable[_Parameters, Array], /, *args: _Parameters.args, **kwargs: _Parameters.kwargs
) -> Plan:
    """Check the call `function(*args, **kwargs)` and return its Plan. Nothing is computed."""
    call = _checked(function, args, kwargs)
    operation = call.operation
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
