"""The convolutions, medians and `upfirdn` of `scipy.signal`. SciPy itself is not needed.

`mode` is "full", "same" (the shape of `in1`) or "valid". Where SciPy sums directly, so do these.
Where it takes an FFT, they do if that is cheaper, and a NaN or a huge sample stays with its own
results.

Example:
    >>> import numpy as np
    >>> from fastconv.compat.scipy import signal
    >>> audio, echo = np.ones(48_000, np.float32), np.ones(4_800, np.float32)
    >>> result = signal.fftconvolve(audio, echo, "same")
    >>> result.shape, result.dtype
    ((48000,), dtype('float32'))
"""

from ._convolution import convolve, convolve2d, correlate, correlate2d, fftconvolve, oaconvolve
from ._medians import medfilt, medfilt2d
from ._resampling import upfirdn

__all__ = [
    "convolve",
    "convolve2d",
    "correlate",
    "correlate2d",
    "fftconvolve",
    "medfilt",
    "medfilt2d",
    "oaconvolve",
    "upfirdn",
]
