"""When SciPy's convolutions take an FFT, and which of those calls only SciPy's own can answer."""

import functools
import math
import sys

import numpy as np

from ...._inner import Array, DType, Shape
from ..._shared.awkward_taps import decline_non_finite
from ..._shared.convolution import EXACT_UNDER_FFT
from ..._shared.drop_in import Declined
from ..._shared.signals import CACHED_SHAPES

# SciPy's estimates in seconds, by mode: for a unit of an FFT's work, for a product of the plain
# sum, and the plain sum's head start. They are the same from 1.11 to 1.17.
_ON_ONE_AXIS = {
    "valid": (1.89095737e-9, 2.1364985e-10, 1e-3),
    "full": (1.7649070e-9, 2.1414831e-10, 1e-3),
    "same": (3.2646654e-9, 2.8478277e-10, 1e-3),
}
_SAME_WITH_A_LONGER_KERNEL = (3.21635404e-9, 1.1773253e-8, 1e-5)
_ON_SEVERAL_AXES = {
    "valid": (1.85927e-9, 2.11242e-8, 1e-4),
    "full": (1.99817e-9, 1.66174e-8, 1e-4),
    "same": (2.04735e-9, 1.55367e-8, 1e-4),
}
# From here on, SciPy does not trust an FFT with integers.
_LEAST_DIRECT_SUM = 2**52


def scipy_takes_fft(first: Array, second: Array, mode: str) -> bool:
    """What `choose_conv_method` decides. No cheap rule of ours would keep the signs of its sums."""
    kinds = first.dtype.kind + second.dtype.kind
    if kinds == "bb" or not _fft_seems_faster(first.shape, second.shape, mode):
        return False
    if "i" not in kinds and "u" not in kinds:
        return True
    peaks = [peak(first), peak(second)]
    if not all(map(math.isfinite, peaks)):
        raise Declined("integers beside a NaN or an infinity")
    return int(peaks[0]) * int(peaks[1]) * min(first.size, second.size) < _LEAST_DIRECT_SUM


@functools.lru_cache(CACHED_SHAPES)
def _fft_seems_faster(first: Shape, second: Shape, mode: str) -> bool:
    data, kernel = math.prod(first), math.prod(second)
    full = math.prod(n + m - 1 for n, m in zip(first, second, strict=True))
    prices = (_ON_ONE_AXIS if len(first) == 1 else _ON_SEVERAL_AXES)[mode]
    products = data * kernel
    if mode == "valid":
        results = math.prod(abs(n - m) + 1 for n, m in zip(first, second, strict=True))
        products = min(data, kernel) * results
    elif len(first) > 1:
        products = min(data, kernel) * full if mode == "full" else products
    elif mode == "same" and kernel > data:
        prices = _SAME_WITH_A_LONGER_KERNEL
    elif mode == "same":
        products -= kernel // 2 * ((kernel + 1) // 2)
    transform, product, head_start = prices
    return transform * (3 * full * math.log(full)) < product * products - head_start


def peak(array: Array) -> float:
    """The largest magnitude, or for complex numbers that of a part. It is NaN if an element is."""
    parts = array.ravel("K").view(array.real.dtype) if array.dtype.kind == "c" else array
    high = float(np.maximum.reduce(parts, None))
    return max(high, -float(np.minimum.reduce(parts, None))) if high < math.inf else high


def check_back_end() -> None:
    """Decline an FFT while the program has chosen who is to compute those."""
    if "scipy.fft" not in sys.modules:
        return
    # SciPy has no public way to ask.
    try:
        default = sys.modules["scipy.fft._backend"]._ScipyBackend
        shared, local, _ = sys.modules["scipy._lib.uarray"].get_state()._pickle()
        (chosen, *_), registered, _ = shared[default.__ua_domain__]
        is_set = chosen is not default or registered or any(map(any, local.values()))
    except (AttributeError, KeyError, ValueError):
        is_set = True
    if is_set:
        raise Declined("an FFT while a scipy.fft back end is set")


def check_transformable(first: Array, second: Array, dtype: DType) -> None:
    """Decline values for which SciPy's FFT gives a warning, or another answer than the sum."""
    taps = min(first.size, second.size)
    largest = peak(first) * taps
    largest *= peak(second) if largest < math.inf else 1
    if dtype.kind in "iu":
        # SciPy rounds its sums and casts them, which neither is exact nor wraps beyond these.
        fits = largest < (EXACT_UNDER_FFT if dtype.itemsize == 8 else 2**31)
    else:
        # Nothing within a transform exceeds the product of the operands' sums.
        growth = 1 if dtype.char == "e" else 4 * max(first.size, second.size)
        fits = largest * growth < float(np.finfo(dtype).max)
    if not fits:
        raise Declined("an FFT of values that are huge or not finite")


def check_direct(first: Array, second: Array, mode: str, dtype: DType) -> None:
    """Decline what SciPy's own loop, which serves where NumPy's does not, treats differently."""
    decline_non_finite(second if second.size <= first.size else first)
    if first.ndim == 1 and (mode != "same" or first.size >= second.size):
        return
    if dtype.char in "?e":
        raise Declined(f"the data type {dtype}")
    if mode == "same" and second.size > first.size:
        decline_non_finite(second)  # It multiplies that by the zeros around the first.
