"""The path that every operation takes from the caller's arrays to the core."""

from typing import Any

from numpy import ndarray

from ._arrays import as_array, as_bias, core_view, readable
from ._call import prepare
from ._packed_filter import PackedFilter
from ._problem import Function
from ._results import can_write_in_place, check_out
from ._types import Array


def operands(function: Function, first: Any, second: Any) -> tuple[Array, Array, Any]:
    """Return both operands as ndarrays, and the PackedFilter that the second was, or None."""
    first_name, second_name = function.operands
    if type(first) is not ndarray:
        first = _data_operand(first, first_name)
    if isinstance(second, PackedFilter) and second_name == "w":
        return first, second._weights, second
    return first, _data_operand(second, second_name), None


def execute(
    function: Function,
    first: Any,
    second: Any,
    bias: Any,
    out: Any,
    options: tuple[object, ...],
    threads: int | None = None,
) -> Array:
    """Run one operation. Small calls spend most of their time here, so it is kept flat."""
    packed = packing = None
    if type(first) is not ndarray or type(second) is not ndarray:
        first, second, packed = operands(function, first, second)
    call = prepare(function, first, second, options, packed is not None, threads)
    # The result comes before any cast or packing, so that one too large is refused at no cost.
    if out is None:
        destination, result = None, call.allocate(call.shape, call.dtype)
    else:
        destination = result = check_out(out, call.shape, call.dtype)
    if bias is not None:
        bias = as_bias(bias, call.bias_shape, call.accumulator)
    if destination is not None and not can_write_in_place(destination, (first, second, bias)):
        result = call.allocate(call.shape, call.dtype)

    converts, given = call.converts, (first, second)
    if converts or not (first.flags.aligned and second.flags.aligned):
        first = readable(first, call.operand_dtypes[0])
        second = readable(second, call.operand_dtypes[1])
    target = core_view(result) if converts else result
    if call.needs_mask_check and call.operation.is_masked(second):
        call = prepare(function, *given, options, packed is not None, threads, masked=True)
    if packed is not None:
        packing = packed._forms.get(call.packing_key) or packed._pack(call.operation, second)

    call.operation.run(first, second, target, bias, packing)

    if destination is None:
        return result
    if result is not destination:
        destination[...] = result
    return out  # type: ignore[no-any-return]


def _data_operand(value: object, name: str) -> Array:
    if isinstance(value, PackedFilter):
        raise TypeError(f"{name} must be an array, got a PackedFilter, which can only stand for w")
    return as_array(value, name)
