"""Where a result goes: into a new array, or into the caller's `out`."""

import ctypes
import math
import sys
from collections.abc import Callable, Iterable

import numpy as np

from .._problem.types import Array, Shape
from .dtypes import DType, native
from .operands import as_array

# Results of this many bytes start on a cache line, so that no vector store straddles two.
# Below it, finding the boundary costs more than it saves.
ALIGNED_FROM_BYTES = 64 * 1024
_CACHE_LINE = 64

# A 48-bit address space cannot hold this much, so such a result is refused before any planning.
_IMPOSSIBLE_BYTES = 2**48

# NumPy's exact overlap test can take exponential time. Past this effort it answers "perhaps".
_OVERLAP_EFFORT = 1000


class Destination:
    """Where one result goes: straight into `out` if that is safe, or else into a new array."""

    __slots__ = ("_array", "_dtype", "_out", "_shape", "in_place")

    def __init__(self, out: Array | None, shape: Shape, dtype: DType) -> None:
        """Check the caller's `out`, which may be None. Nothing is written or allocated yet."""
        self._out, self._shape, self._dtype = out, shape, dtype
        self._array = None if out is None else _checked_out(out, shape, dtype)
        self.in_place = False

    def open(
        self, operands: Iterable[Array | None], allocate: Callable[[Shape, DType], Array]
    ) -> Array:
        """Return the array to compute into while these operands are being read."""
        if self._array is not None and _can_write_in_place(self._array, operands):
            self.in_place = True
            return self._array
        return allocate(self._shape, self._dtype)

    def deliver(self, result: Array) -> Array:
        """Given the array from `open`, now filled, return what the caller gets."""
        if self._array is not None and not self.in_place:
            self._array[...] = result
        return result if self._out is None else self._out


def check_allocatable(shape: Shape, dtype: DType) -> None:
    """Refuse a result that no machine could hold."""
    size = math.prod(shape) * dtype.itemsize
    if size >= _IMPOSSIBLE_BYTES:
        raise MemoryError(
            f"cannot allocate a result of shape {shape} and dtype {dtype} ({size:.3g} bytes): "
            "check the padding, stride, dilation and shape arguments"
        )
    if math.prod(filter(None, shape)) * max(dtype.itemsize, 1) > sys.maxsize:
        raise ValueError(f"the result would have shape {shape}, too large even for an empty array")


def aligned_empty(shape: Shape, dtype: DType) -> Array:
    """Like np.empty, but starting on a cache line."""
    try:
        memory = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    except MemoryError:
        raise MemoryError(f"cannot allocate a result of shape {shape} and dtype {dtype}") from None
    # This is several times quicker than memory.ctypes.data.
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))  # type: ignore[arg-type]
    return np.ndarray(shape, dtype, memory, -address % _CACHE_LINE)


def _checked_out(out: object, shape: Shape, dtype: DType) -> Array:
    """Check that `out` can take a result, and return it as a plain ndarray."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
    array = out if type(out) is np.ndarray else as_array(out, "out")
    if array.shape != shape:
        raise ValueError(f"out must have the result's shape {shape}, got {array.shape}")
    if array.dtype != dtype and native(array.dtype) != native(dtype):
        raise TypeError(f"out must have the result's dtype {dtype}, got {array.dtype}")
    flags = array.flags
    if not flags.writeable:
        raise ValueError("out is read-only, but must be writeable")
    if not flags.forc and any(n > 1 and not s for n, s in zip(shape, array.strides, strict=True)):
        raise ValueError(
            f"out has strides {array.strides}, so its elements share memory: "
            "pass an array that is not broadcast"
        )
    return array


def _can_write_in_place(out: Array, operands: Iterable[Array | None]) -> bool:
    """Whether a result can go straight into `out` while the operands are being read."""
    flags = out.flags
    if not (flags.aligned and out.dtype.isnative and (flags.forc or _elements_are_apart(out))):
        return False
    for operand in operands:
        # Two arrays that each own their memory cannot overlap, which is far quicker to see.
        if operand is None or (flags.owndata and operand.flags.owndata and operand is not out):
            continue
        if np.may_share_memory(out, operand, _OVERLAP_EFFORT):  # type: ignore[arg-type]
            return False
    return True


def _elements_are_apart(array: Array) -> bool:
    """True only if no two elements overlap. Slices and transposes of ordinary arrays pass."""
    extent = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < extent:
            return False
        extent += stride * (length - 1)
    return True
