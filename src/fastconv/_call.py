"""All that follows from a call's shapes, dtypes and options, worked out once and cached."""

import contextlib
import marshal
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arguments, _dtypes, _fastconv
from ._arguments import Options
from ._dtypes import DType
from ._fastconv import get_num_threads, settings_revision
from ._problem import Function, Problem, Request
from ._results import ALIGNED_FROM_BYTES, aligned_empty, check_allocatable
from ._slips import resolve
from ._types import Array, Shape

_ACTIVATIONS = (None, "relu", "relu6")

# Enough for every pass of a network over hundreds of input sizes. An entry takes about 4 KiB,
# whatever its shapes, so a full cache takes about 35 MiB.
CACHE_ENTRIES = 8192

# Later versions write equal values differently, depending on their reference counts.
_MARSHAL_VERSION = 2


@dataclass(frozen=True, slots=True)
class Call:
    """A checked call, ready to be run on any arrays of the same shapes and dtypes."""

    problem: Problem
    operation: _fastconv.Operation
    packing_key: bytes
    shape: Shape
    dtype: DType
    accumulator: DType
    bias_shape: Shape
    operand_dtypes: tuple[DType, DType]  # in which the core is given them
    converts: bool  # whether an operand needs a cast or a view
    needs_mask_check: bool  # whether a masked filter would be planned otherwise
    allocate: Callable[[Shape, DType], Array]


cache: dict[tuple[object, ...], Call] = {}


def prepare(
    function: Function,
    first: Array,
    second: Array,
    values: tuple[Any, ...],
    packed: bool,
    threads: int | None = None,
    masked: bool = False,
) -> Call:
    """Find or make the Call. `values` are the caller's options, in the order of Options."""
    # As keys, 1, 1.0 and True are equal and lists are unhashable. Marshalling tells types apart at
    # any depth, and is far quicker than walking the values in Python.
    try:
        spelling = marshal.dumps(values, _MARSHAL_VERSION)
    except ValueError:
        spelling = None
    threads = threads or get_num_threads()
    key = (
        spelling,
        function,
        first.shape,
        first.dtype,
        second.shape,
        second.dtype,
        packed,
        masked,
        threads,
        settings_revision(),
    )
    call = cache.get(key)
    if call is not None:
        return call

    # NumPy values marshal as bare bytes, whatever their dtype. So entries are stored under plain,
    # valid options alone, and other spellings find them by being made plain first.
    options = _arguments.plain_options(*values)
    plain_values: tuple[Any, ...] = options[: len(values)]
    with contextlib.suppress(ValueError):  # Such options are invalid, and _build will say why.
        key = (marshal.dumps(plain_values, _MARSHAL_VERSION), *key[1:])
        if (call := cache.get(key)) is not None:
            return call
    request = Request(function, first.shape, second.shape, options)
    call = _build(request, (first.dtype, second.dtype), packed, threads, masked)
    _make_room(hash(key))
    cache[key] = call
    return call


def _make_room(draw: int) -> None:
    """Evict an arbitrary entry from a full cache.

    Evicting the oldest would make every call miss in a loop just longer than the cache. Chance
    also needs no bookkeeping on a hit. Listing the keys and popping one are each atomic, so there
    is no lock for a fork or a signal handler to find held; threads that race overfill the cache by
    one entry each, until the next miss.
    """
    while len(cache) >= CACHE_ENTRIES and (keys := list(cache)):
        cache.pop(keys[draw % len(keys)], None)


def _build(
    request: Request, dtypes: tuple[DType, DType], packed: bool, threads: int, masked: bool
) -> Call:
    for operand, name in zip(dtypes, request.function.operands, strict=True):
        _dtypes.check_supported(operand, name)
    problem = resolve(request)
    dtype = _dtypes.result_dtype(*dtypes)
    shape = problem.result_shape
    check_allocatable(shape, dtype)

    w, options = problem.filter, request.options
    convolution = _fastconv.Convolution(
        kind=_fastconv.Pass[request.function.kind],
        dtype=_fastconv.DataType[dtype.name],
        batch=problem.batch,
        groups=w.groups,
        input_channels=w.sizes.inputs,
        output_channels=w.sizes.outputs // w.groups,
        input_size=problem.input_size,
        output_size=problem.output_size,
        kernel_size=w.sizes.kernel,
        stride=[window.stride for window in w.windows],
        dilation=[window.dilation for window in w.windows],
        padding_before=[before for before, _ in problem.padding],
        channels_last=w.layout.channels_last,
        filter_axes=w.layout.filter_axes,
        activation=_fastconv.Activation[_activation(options) or "none"],
        packed=packed,
    )
    algorithm = _arguments.choice(options.algorithm, "algorithm", _fastconv.ALGORITHMS)
    operation = _fastconv.Operation(
        convolution, algorithm=algorithm, threads=threads, masked=masked
    )
    accumulator = _dtypes.accumulator_dtype(dtype)
    first, second = (_dtypes.readable_dtype(operand, accumulator) for operand in dtypes)
    large = math.prod(shape) * dtype.itemsize >= ALIGNED_FROM_BYTES
    return Call(
        problem=problem,
        operation=operation,
        packing_key=operation.packing_key,
        shape=shape,
        dtype=dtype,
        accumulator=accumulator,
        bias_shape=(shape[w.layout.channel_axis],),
        operand_dtypes=(first, second),
        converts=(first, second) != dtypes or any(map(_dtypes.is_bfloat16, dtypes)),
        needs_mask_check=operation.needs_mask_check,
        allocate=aligned_empty if large else np.empty,
    )


def _activation(options: Options) -> str | None:
    if options.activation is None:
        return None
    return _arguments.choice(options.activation, "activation", _ACTIVATIONS)
