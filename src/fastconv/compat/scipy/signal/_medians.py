"""The median filters of scipy.signal, which are those of scipy.ndimage with zeros around."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...._inner import Array
from ..._shared.drop_in import Declined, Ready, Rules, drop_in, front_of, warn
from ..._shared.plain_arrays import plain_array
from ..ndimage import median_filter


@drop_in("scipy.signal")
def medfilt(
    rules: Rules,
    /,
    volume: ArrayLike,
    kernel_size: Any = None,
) -> Ready:
    """The median of a box with odd sides, which are 3 by default.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.medfilt([5, 9, 2, 3, 8]).tolist()
        [5, 5, 3, 3, 3]
    """
    x = np.atleast_1d(plain_array(volume))
    if x.dtype.kind not in "iu" and x.dtype.char not in "fd":
        raise ValueError(
            f"dtype={x.dtype} is not supported by medfilt: it takes integers, float32 and float64"
        )
    sizes = _odd_sizes(kernel_size, x.ndim)
    ready = _median(rules, x, sizes)
    if any(size > length for size, length in zip(sizes, x.shape, strict=True)):
        if not rules.corrects:
            raise Declined("a kernel that is larger than the volume")
        warn("kernel_size exceeds volume extent: the volume will be zero-padded.", UserWarning)
    return ready


@drop_in("scipy.signal")
def medfilt2d(
    rules: Rules,
    /,
    input: ArrayLike,
    kernel_size: Any = 3,
) -> Ready:
    """The same as `medfilt`, for an image.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.medfilt2d([[5.0, 9.0, 2.0]], (1, 3)).tolist()
        [[5.0, 5.0, 2.0]]
    """
    x = plain_array(input)
    if x.dtype.char not in "Bfd":
        return front_of(medfilt)(rules, x, kernel_size)
    if x.ndim != 2:
        raise ValueError(f"input must have two axes, got shape {x.shape}")
    return _median(rules, x, _odd_sizes(kernel_size, 2))


def _odd_sizes(kernel_size: Any, rank: int) -> list[int]:
    sizes = np.asarray(3 if kernel_size is None else kernel_size)
    if sizes.dtype.kind not in "iu" or sizes.shape not in ((), (rank,)) or (sizes < 0).any():
        raise Declined("a kernel_size that is not one whole number, or one for each axis")
    if (sizes % 2 != 1).any():
        raise ValueError(f"Each element of kernel_size should be odd, got {kernel_size}")
    listed: list[int] = sizes.tolist() if sizes.ndim else [int(sizes)] * rank
    return listed


def _median(rules: Rules, x: Array, sizes: list[int]) -> Ready:
    return front_of(median_filter)(rules, x, sizes, mode="constant")
