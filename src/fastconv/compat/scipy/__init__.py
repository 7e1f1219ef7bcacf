"""SciPy's convolutions and linear filters, in `signal` and `ndimage`. SciPy itself is not needed.

The two functions here are those of `signal`, except that they never hand a call to SciPy.

Example:
    >>> from fastconv.compat.scipy import ndimage, signal  # was: from scipy import ...
    >>> signal.convolve([1, 2, 3], [1, 1], "valid"), ndimage.laplace([0, 1, 0])
    (array([3, 5]), array([ 1, -2,  1]))
"""

from numpy.typing import ArrayLike

from ..._inner import Array
from . import _two_axes

__all__ = ["convolve2d", "correlate2d"]


def convolve2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: ArrayLike = 0,
) -> Array:
    """Convolve two 2-D arrays.

    `mode` is "full", "same" (the shape of `in1`) or "valid". `boundary` says how `in1` continues
    past its edges: "fill" (with `fillvalue`), "wrap" or "symm". The result has the operands'
    common dtype, in which integers wrap.

    Example:
        >>> from fastconv.compat import scipy
        >>> scipy.convolve2d([[1, 2], [3, 4]], [[1, 10]]).tolist()
        [[1, 12, 20], [3, 34, 40]]
    """
    return _two_axes.filter_2d(in1, in2, mode, boundary, fillvalue, flip=True)


def correlate2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: ArrayLike = 0,
) -> Array:
    """Cross-correlate `in1` with the conjugate of `in2`. The arguments are as in `convolve2d`.

    Example:
        >>> from fastconv.compat import scipy
        >>> scipy.correlate2d([[1, 2], [3, 4]], [[1, 10]], "same", "wrap").tolist()
        [[21, 12], [43, 34]]
    """
    return _two_axes.filter_2d(in1, in2, mode, boundary, fillvalue, flip=False)
