"""The way from the caller's arrays to the core: check a call, cache its plan, and run it."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from marshal import dumps
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy import ndarray

from .. import _fastconv
from .._arrays.dtypes import DType, check_supported
from .._arrays.operands import as_array, as_bias, core_view, readable, readable_bias
from .._arrays.results import ALIGNED_FROM_BYTES, Destination, aligned_empty, check_allocatable
from .._fastconv import get_num_threads, settings_revision
from .._packed_filter import PackedFilter, packing_of, weights_of
from .._problem.arguments import MARSHAL_VERSION, choice
from .._problem.options import Options
from .._problem.passes import resolve
from .._problem.records import Pass, Problem
from .._problem.types import Array, Shape
from .cache import plans, remember
from .description import Wishes, dtypes_of, extras_of, plan_operation, sizes_of


# Calls are never compared or printed, and each generated method adds to the time of the import.
@dataclass(slots=True, eq=False, repr=False)
class Call:
    """A checked call, ready to be run on any arrays of the same shapes and dtypes."""

    problem: Problem
    operation: _fastconv.Operation
    packing_key: bytes
    depends_on_values: bool  # whether some operands would get another operation
    shape: Shape
    dtype: DType
    accumulator: DType
    bias_shape: Shape
    operand_dtypes: tuple[DType, DType]  # in which the core is given them
    converts: bool  # whether an operand needs a cast or a view
    allocate: Callable[[Shape, DType], Array]


# A call, then its two operands, its bias, its `out` and its PackedFilter, all checked. This is a
# bare tuple because building a named one would be a good part of a small call's time.
Checked: TypeAlias = tuple[
    Call, Array, Array, Array | None, Destination | None, PackedFilter | None
]


class _Circumstances(NamedTuple):
    """What a plan depends on, apart from the options."""

    pass_: Pass
    first_shape: Shape
    first_dtype: DType
    second_shape: Shape
    second_dtype: DType
    packed: bool
    threads: int


def execute(
    pass_: Pass,
    first: Any,
    second: Any,
    bias: Any,
    out: Any,
    options: tuple[Any, ...],
    threads: int | None = None,
) -> Array:
    """Check and run one call. The arguments are those of `check`."""
    call, first, second, bias, destination, packed = check(
        pass_, first, second, bias, out, options, threads
    )
    # The result is allocated before anything is cast, so that one too large is refused at no cost.
    if destination is None:
        result = target = call.allocate(call.shape, call.dtype)
    else:
        result = target = destination.open((first, second, bias), call.allocate)
    if call.converts or not (first.flags.aligned and second.flags.aligned):
        first = core_view(readable(first, call.operand_dtypes[0]))
        second = core_view(readable(second, call.operand_dtypes[1]))
        target = core_view(result)
    if bias is not None:
        bias = readable_bias(bias, call.accumulator)
    packing = None
    if packed is not None:
        operation, key = call.operation, call.packing_key
        if call.depends_on_values and (plain := operation.replacement_for(first, second)):
            operation, key = plain, plain.packing_key
        packing = packing_of(packed, key, operation, second)
    call.operation.run(first, second, target, bias, packing)
    return result if destination is None else destination.deliver(result)


def check(
    pass_: Pass,
    first: Any,
    second: Any,
    bias: Any,
    out: Any,
    options: tuple[Any, ...],
    threads: int | None = None,
) -> Checked:
    """Check every argument of a call and find its plan. Nothing is computed or written.

    `options` is an Options, or from `_operations.py` a bare tuple of its first fields. Small calls
    spend most of their time here, so a call that is in the cache enters few other functions.
    """
    packed = None
    if type(first) is not ndarray:
        first = _as_operand(first, pass_.operands[0])
    if type(second) is not ndarray:
        if isinstance(second, PackedFilter) and not pass_.makes_filter:
            packed, second = second, weights_of(second)
        else:
            second = _as_operand(second, pass_.operands[1])

    # The options cannot be a key as they are: 1, 1.0 and True are equal, and lists are unhashable.
    # Marshalling tells types apart at any depth, and is far quicker than walking them in Python.
    try:
        spelling = dumps(options, MARSHAL_VERSION)
    except ValueError:
        spelling = None
    threads = threads or get_num_threads()
    is_packed = packed is not None
    key = (
        spelling,
        pass_,
        first.shape,
        first.dtype,
        second.shape,
        second.dtype,
        is_packed,
        threads,
        settings_revision(),
    )
    call: Call = plans.get(key) or _find_or_build(key, options, _Circumstances(*key[1:-1]))

    destination = None if out is None else Destination(out, call.shape, call.dtype)
    if bias is not None:
        bias = as_bias(bias, call.bias_shape, call.accumulator)
    return call, first, second, bias, destination, packed


def _as_operand(value: object, name: str) -> Array:
    if isinstance(value, PackedFilter):
        raise TypeError(f"{name} must be an array, got a PackedFilter, which can only stand for w")
    return as_array(value, name)


def _find_or_build(key: tuple[object, ...], values: tuple[Any, ...], given: _Circumstances) -> Call:
    """Handle a call that is not in the cache under the caller's spelling of its options."""
    # NumPy values marshal as bare bytes, whatever their dtype. So entries are stored under plain,
    # valid options alone, and other spellings find them by being made plain first.
    options = Options(*values).plain()
    plain_values: tuple[Any, ...] = options[: len(values)]
    with contextlib.suppress(ValueError):  # Such options are invalid, and _build will say why.
        key = (dumps(plain_values, MARSHAL_VERSION), *key[1:])
        call: Call | None = plans.get(key)
        if call is not None:
            return call
    return remember(key, _build(given, options))


def _build(given: _Circumstances, options: Options) -> Call:
    pass_ = given.pass_
    check_supported(given.first_dtype, pass_.operands[0])
    check_supported(given.second_dtype, pass_.operands[1])
    problem = resolve(pass_, given.first_shape, given.second_shape, options, is_plain=True)
    dtypes = dtypes_of(pass_.kind, given.first_dtype, given.second_dtype)
    shape = problem.result_shape
    check_allocatable(shape, dtypes.result)
    extras = extras_of(problem, options, dtypes, given.packed)
    wishes = Wishes(choice(options.algorithm, "algorithm", _fastconv.ALGORITHMS), given.threads)
    operation = plan_operation(dtypes.arithmetic, sizes_of(problem), wishes, extras)
    large = math.prod(shape) * dtypes.result.itemsize >= ALIGNED_FROM_BYTES
    return Call(
        problem=problem,
        operation=operation,
        packing_key=operation.packing_key if given.packed else b"",
        depends_on_values=operation.depends_on_values,
        shape=shape,
        dtype=dtypes.result,
        accumulator=dtypes.accumulator,
        bias_shape=(shape[problem.filter.formats.channel_axis],),
        operand_dtypes=dtypes.operands,
        converts=dtypes.converts,
        allocate=aligned_empty if large else np.empty,
    )
