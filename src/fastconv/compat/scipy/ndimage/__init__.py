"""The filters and the morphology of `scipy.ndimage`, with its signatures. SciPy is not needed.

`output` is a dtype or an array, which may be the input. `mode` and `cval` say how the input goes on
past its edges, and `origin` moves the filter. Integer results are truncated after each pass.

Results have SciPy's bits, but for the faults that docs/switch.md lists as corrected.

Example:
    >>> import numpy as np
    >>> from fastconv.compat.scipy import ndimage
    >>> photo = np.full((480, 640, 3), 255, np.uint8)
    >>> blurred = ndimage.gaussian_filter(photo, sigma=2, axes=(0, 1))
    >>> blurred.shape, blurred.dtype, int(blurred.min())
    ((480, 640, 3), dtype('uint8'), 255)
"""

from ._binary import binary_closing, binary_dilation, binary_erosion, binary_opening
from ._grey import (
    black_tophat,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    morphological_gradient,
    morphological_laplace,
    white_tophat,
)
from ._linear import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    gaussian_gradient_magnitude,
    gaussian_laplace,
    laplace,
    prewitt,
    sobel,
    uniform_filter,
    uniform_filter1d,
)
from ._rank import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    percentile_filter,
    rank_filter,
)

__all__ = [
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_opening",
    "black_tophat",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "laplace",
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "morphological_gradient",
    "morphological_laplace",
    "percentile_filter",
    "prewitt",
    "rank_filter",
    "sobel",
    "uniform_filter",
    "uniform_filter1d",
    "white_tophat",
]
