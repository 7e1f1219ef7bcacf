"""`numpy.convolve` and `numpy.correlate`, as plain sums in the operands' common dtype.

Example:
    >>> from fastconv.compat.numpy import convolve  # was: from numpy import convolve
    >>> convolve([1.0, 2.0, 4.0], [0.5, 0.5], "valid")
    array([1.5, 3. ])
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._inner import Array
from ._shared.awkward_taps import decline_non_finite
from ._shared.convolution import convolution
from ._shared.drop_in import Declined, Ready, Rules, drop_in
from ._shared.plain_arrays import plain_array
from ._shared.signals import CACHED_SHAPES, Part, Sums

__all__ = ["convolve", "correlate"]

_MODES = ("valid", "same", "full")


@drop_in("numpy")
def convolve(rules: Rules, /, a: ArrayLike, v: ArrayLike, mode: Any = "full") -> Ready:
    """Convolve two sequences. `mode` is "full", "same" (as long as the longer) or "valid".

    Example:
        >>> from fastconv.compat.numpy import convolve
        >>> convolve([1, 2, 3], [1, 10])
        array([ 1, 12, 23, 30])
    """
    first, second = plain_array(a), plain_array(v)
    return _sums(
        rules, first if first.ndim else first[None], second if second.ndim else second[None], mode
    )


@drop_in("numpy")
def correlate(rules: Rules, /, a: ArrayLike, v: ArrayLike, mode: Any = "valid") -> Ready:
    """Cross-correlate `a` with the conjugate of `v`. The modes are those of `convolve`.

    Example:
        >>> from fastconv.compat.numpy import correlate
        >>> correlate([1, 2, 3], [1, 10])
        array([21, 32])
    """
    return _sums(rules, plain_array(a), plain_array(v), mode, correlate=True)


def _sums(rules: Rules, a: Array, v: Array, mode: Any, correlate: bool = False) -> Ready:
    # NumPy is always there to word its own errors, and its versions differ on other spellings.
    if not (a.ndim == v.ndim == 1 and a.size and v.size):
        raise Declined("an operand that is empty or not one-dimensional")
    if type(mode) is not str or mode not in _MODES:
        raise Declined("another spelling of the mode")
    if not rules.corrects:
        decline_non_finite(v if v.size <= a.size else a)
    part = _part(a.size, v.size, mode, correlate)
    return convolution(
        a, v, part, Sums(np.promote_types(a.dtype, v.dtype), False, rules.threads), correlate
    )


@functools.lru_cache(CACHED_SHAPES)
def _part(first: int, second: int, mode: str, correlate: bool) -> Part:
    short, long = sorted((first, second))
    if mode == "full":
        return Part((0,), (long + short - 1,))
    if mode == "valid":
        return Part((short - 1,), (long - short + 1,))
    # NumPy correlates with a longer `v` by swapping and reversing, which moves an even centre.
    return Part((short // 2 if correlate and second > first else (short - 1) // 2,), (long,))
