"""SciPy's convolutions and filters, in `signal` and `ndimage`. SciPy itself is not needed.

Example:
    >>> from fastconv.compat.scipy import ndimage, signal  # was: from scipy import ...
    >>> signal.convolve([1, 2, 3], [1, 1], "valid"), ndimage.laplace([0, 1, 0])
    (array([3, 5]), array([ 1, -2,  1]))
"""

from .signal import convolve2d, correlate2d

__all__ = ["convolve2d", "correlate2d"]
