"""The convolutions of scipy.signal."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...._inner import Array, DType, Shape
from ..._shared.convolution import convolution
from ..._shared.drop_in import Declined, Ready, Rules, drop_in, warn
from ..._shared.plain_arrays import plain_array
from ..._shared.signals import CACHED_SHAPES, Part, Sums
from .._arguments import check_one_covers
from . import _methods
from ._two_axes import Edges, filter_2d


@drop_in("scipy.signal")
def convolve(
    rules: Rules, /, in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto"
) -> Ready:
    """Convolve two arrays of one rank, in their common dtype. "direct" rules out an FFT.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.convolve([1, 2, 3], [1, 10])
        array([ 1, 12, 23, 30])
    """
    return _by_method(rules, in1, in2, mode, method, correlate=False)


@drop_in("scipy.signal")
def correlate(
    rules: Rules, /, in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto"
) -> Ready:
    """Cross-correlate `in1` with the conjugate of `in2`. The arguments are as in `convolve`.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.correlate([1, 2, 3], [1, 10], "valid")
        array([21, 32])
    """
    return _by_method(rules, in1, in2, mode, method, correlate=True)


@drop_in("scipy.signal")
def fftconvolve(
    rules: Rules, /, in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Any = None
) -> Ready:
    """Convolve along `axes`, and broadcast along the others. Integers give float64.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.fftconvolve([[1, 2], [3, 4]], [[1, 10]], axes=1).round(6).tolist()
        [[1.0, 12.0, 20.0], [3.0, 34.0, 40.0]]
    """
    return _along_axes(rules, in1, in2, mode, axes)


@drop_in("scipy.signal")
def oaconvolve(
    rules: Rules, /, in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Any = None
) -> Ready:
    """The same as `fftconvolve`, which already works in blocks.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.oaconvolve([1, 2, 3], [1, 10], "valid")
        array([12., 23.])
    """
    return _along_axes(rules, in1, in2, mode, axes)


@drop_in("scipy.signal")
def convolve2d(
    rules: Rules,
    /,
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: ArrayLike = 0,
) -> Ready:
    """Convolve two 2-D arrays. `boundary` is "fill" (with `fillvalue`), "wrap" or "symm".

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.convolve2d([[1, 2], [3, 4]], [[1, 10]]).tolist()
        [[1, 12, 20], [3, 34, 40]]
    """
    return filter_2d(
        rules, plain_array(in1), plain_array(in2), Edges(mode, boundary, fillvalue), flip=True
    )


@drop_in("scipy.signal")
def correlate2d(
    rules: Rules,
    /,
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: ArrayLike = 0,
) -> Ready:
    """Cross-correlate `in1` with the conjugate of `in2`. The arguments are as in `convolve2d`.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.correlate2d([[1, 2], [3, 4]], [[1, 10]], "same", "wrap").tolist()
        [[21, 12], [43, 34]]
    """
    return filter_2d(
        rules, plain_array(in1), plain_array(in2), Edges(mode, boundary, fillvalue), flip=False
    )


def _operands(in1: ArrayLike, in2: ArrayLike) -> tuple[Array, Array]:
    first, second = plain_array(in1), plain_array(in2)
    if first.ndim != second.ndim:
        raise ValueError(
            "in1 and in2 should have the same dimensionality, "
            f"got shapes {first.shape} and {second.shape}"
        )
    return first, second


def _by_method(
    rules: Rules, in1: ArrayLike, in2: ArrayLike, mode: str, method: str, correlate: bool
) -> Ready:
    first, second = _operands(in1, in2)
    if not first.ndim:
        return lambda: first * (second.conj() if correlate and second.dtype.kind == "c" else second)
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"Acceptable method flags are 'auto', 'direct', or 'fft', got {method!r}")
    if not (first.size and second.size):
        if first.ndim > 1 or method == "fft":
            raise Declined("an empty operand")  # SciPy's answer depends on the path that it takes.
        raise ValueError("in1 and in2 cannot be empty")
    if mode == "valid":
        check_one_covers(first.shape, second.shape)
    part = _part(first.shape, second.shape, _checked_mode(mode, "Acceptable"), None)
    dtype = np.promote_types(first.dtype, second.dtype)
    if method == "auto":
        takes_fft = not rules.plain and _methods.scipy_takes_fft(first, second, mode)
    else:
        takes_fft = method == "fft"
    if takes_fft:
        _methods.check_back_end()
    if not rules.corrects:
        if not takes_fft:
            _methods.check_direct(first, second, mode, dtype)
        elif dtype.kind == "b":
            raise Declined("an FFT of bool")
        else:
            _methods.check_transformable(first, second, dtype)
    elif method == "fft" and not (np.isfinite(first).all() and np.isfinite(second).all()):
        warn(
            "Use of fft convolution on input with NAN or inf: the results that they enter are "
            "not finite",
            RuntimeWarning,
        )
    # Integers are exact either way.
    fft = takes_fft or (dtype.kind in "biu" and method == "auto" and not rules.plain)
    return convolution(first, second, part, Sums(dtype, fft, rules.threads), correlate)


def _along_axes(rules: Rules, in1: ArrayLike, in2: ArrayLike, mode: str, axes: Any) -> Ready:
    first, second = _operands(in1, in2)
    if not first.ndim:
        return lambda: first * second
    if not (first.size and second.size):
        return lambda: np.empty(0)
    chosen = None if axes is None else _checked_axes(axes, first.ndim)
    part = _part(first.shape, second.shape, _checked_mode(mode, "acceptable"), chosen)
    if sum(n > 1 < m for n, m in zip(first.shape, second.shape, strict=True)) > len(part.paired):
        dtype = np.promote_types(_transformed(first.dtype), _transformed(second.dtype))
        _methods.check_back_end()
        if not rules.corrects:
            _methods.check_transformable(first, second, dtype)
    elif not rules.corrects:
        raise Declined("operands that are only multiplied")
    else:  # With nothing to sum SciPy only multiplies, so integers stay integers.
        dtype = np.promote_types(first.dtype, second.dtype)
    return convolution(first, second, part, Sums(dtype, True, rules.threads), False)


def _transformed(dtype: DType) -> DType:
    """The dtype in which SciPy's FFT takes an operand."""
    return np.promote_types(dtype, np.float32 if dtype.kind in "fc" else np.float64)


def _checked_mode(mode: Any, first_word: str) -> str:
    """SciPy spells this error in two ways, and programs match on either."""
    if mode not in ("valid", "same", "full"):
        raise ValueError(f"{first_word} mode flags are 'valid', 'same', or 'full', got {mode!r}")
    return str(mode)


def _checked_axes(axes: Any, rank: int) -> Shape:
    listed: Any = axes if np.iterable(axes) else [axes]
    try:
        numbers = [operator.index(axis) for axis in listed]
    except TypeError:
        raise ValueError(f"axes must be a scalar or iterable of integers, got {axes!r}") from None
    if not numbers:
        raise ValueError("when provided, axes cannot be empty")
    if not all(-rank <= number < rank for number in numbers):
        raise ValueError(f"axes exceeds dimensionality of input: got {numbers} for {rank} axes")
    chosen = tuple(number % rank for number in numbers)
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"all axes must be unique, got {numbers}")
    return chosen


@functools.lru_cache(CACHED_SHAPES)
def _part(first: Shape, second: Shape, mode: str, axes: Shape | None) -> Part:
    # An axis on which either operand has one entry is the same convolved as broadcast.
    long = [axis for axis, (n, m) in enumerate(zip(first, second, strict=True)) if n > 1 < m]
    paired = tuple(axis for axis in long if axes is not None and axis not in axes)
    if any(first[axis] != second[axis] for axis in paired):
        raise ValueError(f"incompatible shapes for in1 and in2: {first} and {second}")
    if mode == "valid":
        check_one_covers(*(tuple(shape[axis] for axis in long) for shape in (first, second)))
    spans = []
    for axis, (n, m) in enumerate(zip(first, second, strict=True)):
        if axis in paired:
            spans.append((0, n))
        elif mode == "valid":
            spans.append((min(n, m) - 1, abs(n - m) + 1))
        else:
            spans.append((0, n + m - 1) if mode == "full" else ((m - 1) // 2, n))
    start, shape = zip(*spans, strict=True)
    return Part(start, shape, paired)
