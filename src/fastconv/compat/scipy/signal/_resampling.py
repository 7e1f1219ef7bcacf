"""`upfirdn`, on which SciPy builds `resample_poly` and `decimate`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...._inner import LIMIT, Array, real_dtype
from ..._shared.awkward_taps import decline_non_finite
from ..._shared.drop_in import Declined, Ready, Rules, drop_in
from ..._shared.plain_arrays import plain_array
from ._extensions import CORE_MODES, MODES, Signal
from ._phases import Filter, Resampling

# SciPy does this many products while one call is planned and made, on a Zen 3.
_LEAST_PRODUCTS_PER_CALL = 300_000


@drop_in("scipy.signal")
def upfirdn(
    rules: Rules,
    /,
    h: ArrayLike,
    x: ArrayLike,
    up: Any = 1,
    down: Any = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: Any = 0,
) -> Ready:
    """Put `up - 1` zeros after each sample, convolve with `h`, and keep every `down`-th result.

    Example:
        >>> from fastconv.compat.scipy import signal
        >>> signal.upfirdn([1, 1], [1, 2, 3], up=2, down=3).tolist()
        [1.0, 2.0]
    """
    taps, data = plain_array(h), plain_array(x)
    if taps.ndim != 1 or not taps.size:
        raise ValueError(f"h must be 1-D with non-zero length, got shape {taps.shape}")
    up, down = int(up), int(down)
    if up < 1 or down < 1:
        raise ValueError(f"Both up and down must be >= 1, got {up} and {down}")
    if (
        not data.size
        or not -data.ndim <= axis < data.ndim
        or max(up, down) > LIMIT
        or not isinstance(mode, str)
    ):
        raise Declined("an empty signal, or arguments that are out of range")
    axis, mode = axis % data.ndim, mode.lower()
    if mode not in MODES:
        raise ValueError(f"Unknown mode: {mode}. It must be one of {', '.join(MODES)}")
    length = data.shape[axis]
    if length < 2 and mode != "constant":
        raise Declined("a single sample to extend")
    count = ((length - 1) * up + taps.size - 1) // down + 1
    # Each result costs SciPy a few products more, and a padded copy costs us a few for each sample.
    products = data.size // length * count * (taps.size // up + 4)
    products -= 0 if mode in CORE_MODES else 6 * data.size
    if not rules.corrects and products < _LEAST_PRODUCTS_PER_CALL:
        raise Declined("too small to gain")
    decline_non_finite(taps)
    dtype = np.result_type(taps.dtype, data.dtype, np.float32)
    constant = np.array(complex(cval) if dtype.kind == "c" else float(cval), dtype)
    if mode != "constant":
        constant[...] = 0
    # A real operand stays real beside a complex one, which halves the products.
    constant = constant if data.dtype.kind == "c" or constant.imag else constant.real
    filter_ = Filter.of(
        taps.astype(dtype if taps.dtype.kind == "c" else real_dtype(dtype)), up, down
    )
    shape, outer = (
        (*data.shape[:axis], count, *data.shape[axis + 1 :]),
        math.prod(data.shape[:axis]),
    )
    samples = np.require(data, constant.dtype, "A").reshape(outer, length, -1)
    resampling = Resampling(
        Signal(samples, mode, constant), filter_, filter_.largest_bunch, rules.threads
    )
    if not rules.corrects and products < resampling.calls(count) * _LEAST_PRODUCTS_PER_CALL:
        raise Declined("too small to gain")
    # The zeros around shifted taps would carry a NaN to results that do not read it.
    if (
        resampling.bunch > 1
        and filter_.stride > 1
        and not (np.isfinite(constant) and np.isfinite(data).all())
    ):
        if not rules.corrects:
            raise Declined("a signal that is not finite")
        resampling = resampling._replace(bunch=1)

    def run() -> Array:
        result = np.empty(shape, dtype)
        resampling.run(result.reshape(outer, count, -1))
        return result

    return run
