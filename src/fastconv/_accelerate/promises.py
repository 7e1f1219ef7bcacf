"""What it means for a NumPy array to be the same answer as the original's.

Each promise takes our result, the original's and the call's arguments by name. It says how the two
differ, or returns None.
"""

import platform
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .._problem.types import Array
from ..compat._shared.drop_in import Front, Rules
from .check import results_differ

Promise: TypeAlias = Callable[[Array, Array, dict[str, Any]], str | None]

# There SciPy fuses some of its products, so its last bits are not those of other systems.
SCIPY_FUSES = sys.platform == "darwin" and platform.machine() == "arm64"
# An FFT errs by a few roundings of the product of its operands' norms. This allows for two.
_ROUNDINGS_OF_AN_FFT = 32


def difference_in_form(ours: Array, theirs: Array) -> str | None:
    """How the two differ in anything but their values."""
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return f"{ours.dtype} of shape {ours.shape}, for {theirs.dtype} of shape {theirs.shape}"
    if theirs.flags.forc and ours.flags.c_contiguous != theirs.flags.c_contiguous:
        return "another order in memory"
    return None


def same_bits(ours: Array, theirs: Array, given: dict[str, Any]) -> str | None:
    """The promise of the linear image filters. Any NaN is as good as another."""
    if SCIPY_FUSES:
        is_exact = ours.dtype.kind not in "fc"
        step = 1 if is_exact else 16 * np.finfo(ours.dtype).eps * _peak(given["input"])
        return _within(ours, theirs, ours.ndim * step)
    if ours.dtype.kind == "b":
        ours, theirs = ours.view(np.uint8), theirs.view(np.uint8)
    wrong = np.zeros(ours.shape, bool)
    for part in (np.real, np.imag) if ours.dtype.kind == "c" else (np.real,):
        first, second = part(ours), part(theirs)
        is_same = (first == second) & (np.signbit(first) == np.signbit(second))
        wrong |= ~(is_same | (np.isnan(first) & np.isnan(second)))
    return _describe(wrong, ours, theirs)


def same_samples(ours: Array, theirs: Array, given: dict[str, Any]) -> str | None:
    """The promise of the filters that select. Either of two equal zeros will do."""
    if ours.dtype.kind == "b":
        ours, theirs = ours.view(np.uint8), theirs.view(np.uint8)
    return _within(ours, theirs, 0)


def same_sums(front: Front, may_transform: Callable[[dict[str, Any]], bool]) -> Promise:
    """The promise of a convolution, whose operands are its first two arguments."""

    def promise(ours: Array, theirs: Array, given: dict[str, Any]) -> str | None:
        names = list(given)[:2]
        operands = [np.asarray(given[name]) for name in names]
        is_transformed = may_transform(given)
        if ours.dtype.kind not in "fc":
            return _within(ours, theirs, 0)
        sizes = [
            np.nan_to_num(np.abs(operand.astype(np.complex128)), posinf=0) for operand in operands
        ]
        if is_transformed:
            # SciPy transforms each operand in its own precision.
            dtypes = [each.dtype for each in (*operands, ours) if each.dtype.kind in "fc"]
            rounding = max(float(np.finfo(dtype).eps) for dtype in dtypes)
            scale = _ROUNDINGS_OF_AN_FFT * np.linalg.norm(sizes[0]) * np.linalg.norm(sizes[1])
            return _within(ours, theirs, rounding * scale)
        positive = given | dict(zip(names, sizes, strict=True))
        if "fillvalue" in given:
            positive["fillvalue"] = np.abs(given["fillvalue"])
        magnitudes = front(Rules(corrects=True, plain=True), **positive)()
        return plain_sums(ours, theirs, magnitudes, min(size.size for size in sizes) + 2)

    return promise


def plain_sums(ours: Array, theirs: Array, magnitudes: Array, roundings: float) -> str | None:
    """In any order, each addition rounds a sum that is at most that of the terms' magnitudes."""
    limits = np.finfo(ours.dtype)
    underflow = np.where(magnitudes > 0, float(limits.smallest_subnormal), 0)
    return _within(ours, theirs, roundings * (float(limits.eps) * magnitudes + underflow))


def _peak(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype(np.complex128)).max(initial=0))


def _within(ours: Array, theirs: Array, tolerance: Any) -> str | None:
    is_same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    if ours.dtype.kind == "c":  # Which part is NaN and which infinite depends on how it is summed.
        is_same |= ~(np.isfinite(ours) | np.isfinite(theirs))
    if np.any(tolerance):
        is_same |= (
            np.abs(np.subtract(ours, theirs, dtype=np.result_type(ours, np.float64))) <= tolerance
        )
    return _describe(~is_same, ours, theirs)


def _describe(wrong: Array, ours: Array, theirs: Array) -> str | None:
    if not wrong.any():
        return None
    first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    return results_differ(int(np.count_nonzero(wrong)), first, ours[first], theirs[first])
