"""`astropy.convolution.convolve`, with its signature. Plain arrays do not need astropy itself.

Example:
    >>> import numpy as np
    >>> from fastconv.compat.astropy import convolve
    >>> convolve(np.array([1.0, np.nan, 3.0]), [1, 1, 1], boundary="extend").tolist()
    [1.0, 2.0, 3.0]
"""

import functools
import importlib
import sys
from typing import Any, NamedTuple

import numpy as np

from .._inner import CONV, Array, Options, execute
from ._shared.drop_in import Declined, Ready, Rules, drop_in, warn
from ._shared.operands import flipped
from ._shared.plain_arrays import plain_array

__all__ = ["convolve"]

# astropy's words for a boundary, and np.pad's. With None, results near the edges are zero.
_BOUNDARIES = {None: "constant", "fill": "constant", "extend": "edge", "wrap": "wrap"}
_LEAST_KERNEL_SUM = 0.01
_REAL_CODES = "?bBhHiIlLqQefd"


class _Sums(NamedTuple):
    """The correlation that one call makes of the data, and of the places where that is not NaN."""

    kernel: Array
    boundary: str | None
    threads: int

    def of(self, image: Array, outside: float) -> Array:
        reach = [length // 2 for length in self.kernel.shape]
        if self.boundary is None:
            result = np.zeros(image.shape)
            out = result[tuple(slice(each, -each or None) for each in reach)]
        else:
            out = result = np.empty(image.shape)
        options = Options(
            padding="valid" if self.boundary is None else "same",
            padding_mode=_BOUNDARIES[self.boundary],
            padding_value=outside if self.boundary == "fill" else 0,
            data_format="channels_first",
            algorithm="direct",
        )
        x, w, y = image[None, None], self.kernel[None, None], out[None, None]
        execute(CONV, x, w, None, y, tuple(options), self.threads)
        return result


@drop_in("astropy.convolution", home="astropy")
def convolve(
    rules: Rules,
    /,
    array: Any,
    kernel: Any,
    boundary: str | None = "fill",
    fill_value: float = 0.0,
    nan_treatment: str = "interpolate",
    normalize_kernel: bool = True,
    mask: Any = None,
    preserve_nan: bool = False,
    normalization_zero_tol: float = 1e-8,
) -> Ready:
    """Convolve in float64. By default NaNs and masked values are left out of a weighted mean.

    `kernel` is an array with odd sides, or one of astropy's kernels.

    Example:
        >>> import numpy as np
        >>> from fastconv.compat.astropy import convolve
        >>> convolve(np.array([4.0, 8.0, 4.0]), [1, 2, 1]).tolist()
        [4.0, 6.0, 4.0]
    """
    if boundary not in tuple(_BOUNDARIES):
        raise ValueError(f"Invalid boundary option: must be one of {list(_BOUNDARIES)}")
    if nan_treatment not in ("interpolate", "fill"):
        raise ValueError("nan_treatment must be one of 'interpolate','fill'")
    data, missing = _data_and_gaps(array, mask)
    weights, fill = _weights(kernel, data, boundary), float(fill_value)
    fills_with_nan = boundary == "fill" and np.isnan(fill)
    if fills_with_nan and missing is None and not rules.corrects:
        raise Declined("a NaN only around the array, which astropy's releases treat differently")
    interpolates = nan_treatment == "interpolate" and (fills_with_nan or missing is not None)
    total = weights.sum()
    if total < _LEAST_KERNEL_SUM or total <= normalization_zero_tol:
        if interpolates:
            raise ValueError(
                "Setting nan_treatment='interpolate' requires the kernel to be normalized, but its "
                f"sum is {total}. For such a kernel, set nan_treatment='fill'."
            )
        if normalize_kernel:
            raise ValueError(
                f"The kernel can't be normalized, because its sum is close to zero: it is {total}. "
                "For such a kernel, set normalize_kernel=False."
            )
    if interpolates and not rules.corrects and weights.min() < 0:
        raise Declined("weights of both signs, whose sum around a NaN may be only rounding noise")
    dtype = data.dtype if data.dtype.kind == "f" and hasattr(array, "dtype") else np.dtype(float)
    sums = _Sums(flipped(weights), boundary, rules.threads)

    def run() -> Array:
        image = data.astype(np.float64, order="C", copy=missing is not None)
        if missing is not None:
            np.copyto(image, 0.0 if interpolates else fill, where=missing)
        if interpolates:
            result = _weighted_mean(sums, image, missing, fill)
            if not normalize_kernel:
                result *= total
            if not preserve_nan and np.isnan(result.sum()):
                _warn_of_gaps()
        else:
            result = sums.of(image, fill)
            if normalize_kernel:
                result /= total
        if preserve_nan and missing is not None:
            np.copyto(result, np.nan, where=missing)
        return result.astype(dtype, copy=False)

    return run


def _data_and_gaps(array: Any, mask: Any) -> tuple[Array, Array | None]:
    """The values, and where they are NaN or masked, if anywhere."""
    is_masked = type(array) is not np.ndarray and type(array) is np.ma.MaskedArray
    data = plain_array(array.data if is_masked else array, _REAL_CODES)
    if not data.size or not 1 <= data.ndim <= 3:
        raise Declined("an array that is empty, or does not have one to three axes")
    gaps = [np.ma.getmaskarray(array)] if is_masked else []
    if mask is not None:
        if type(mask) is not np.ndarray or mask.shape != data.shape:
            raise Declined("a mask that is not an array of the data's shape")
        gaps.append(mask != 0)
    if data.dtype.kind == "f" and not (finite := np.isfinite(data)).all():
        # astropy looks for NaN in the sum of all values, which infinities can also make NaN.
        if np.isinf(data[np.logical_not(finite, out=finite)]).any():
            raise Declined("an infinity among the data")
        gaps.append(finite)
    missing = functools.reduce(np.logical_or, gaps) if gaps else np.zeros((), bool)
    return data, missing if missing.any() else None


def _weights(kernel: Any, data: Array, boundary: str | None) -> Array:
    kernels = sys.modules.get("astropy.convolution.core")
    values = kernel.array if kernels and isinstance(kernel, kernels.Kernel) else kernel
    weights = plain_array(values, _REAL_CODES).astype(np.float64, order="C", copy=False)
    if not all(length % 2 for length in weights.shape):
        raise Declined("a kernel whose size is not odd in all axes")
    if weights.ndim != data.ndim:
        raise ValueError(
            f"array and kernel have differing number of dimensions: {data.ndim} and {weights.ndim}"
        )
    if boundary is None and any(map(int.__gt__, weights.shape, data.shape)):
        raise Declined("boundary=None with a kernel that is larger than the array")
    if not np.isfinite(weights).all():
        raise Declined("a kernel that is not finite")
    return weights


def _weighted_mean(sums: _Sums, image: Array, missing: Array | None, fill: float) -> Array:
    """Each result is divided by the weights that met a value. The image has zeros for its gaps."""
    result = sums.of(image, 0.0 if np.isnan(fill) else fill)
    present = (
        np.ones(image.shape)
        if missing is None
        else np.logical_not(missing, out=np.empty(image.shape), casting="unsafe")
    )
    weights = sums.of(present, 0.0 if np.isnan(fill) else 1.0)
    if sums.boundary is None:
        inside = tuple(slice(length // 2, -(length // 2) or None) for length in sums.kernel.shape)
    else:
        inside = ()
    means, divisors = result[inside], weights[inside]
    with np.errstate(all="ignore"):
        means /= divisors
    if not divisors.all():  # There astropy keeps the input.
        kept = np.where(present[inside], image[inside], np.nan)
        np.copyto(means, kept, where=divisors == 0)
    return result


def _warn_of_gaps() -> None:
    has_astropy = "astropy" in sys.modules
    warn(
        "nan_treatment='interpolate', however, NaN values detected post convolution. A contiguous "
        "region of NaN values, larger than the kernel size, are present in the input array. "
        "Increase the kernel size to avoid this.",
        importlib.import_module("astropy.utils.exceptions").AstropyUserWarning
        if has_astropy
        else UserWarning,
    )
