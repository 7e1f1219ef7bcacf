"""`upfirdn`, as strided convolutions.

With `up` and `down` in lowest terms, results that lie `up` apart meet the same taps, and their
inputs lie `down` apart. Each such *phase* is one output channel of a convolution with that stride.
Neighbouring phases share a call, with their taps shifted against each other and zeros between.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...._inner import (
    LIMIT,
    Array,
    Operation,
    Sizes,
    Wishes,
    border_extras,
    dtypes_of,
    get_num_threads,
    plan_operation,
    plans,
    real_dtype,
    remember,
    settings_revision,
)
from ..._shared.awkward_taps import decline_non_finite
from ..._shared.drop_in import Declined, Ready, Rules, drop_in
from ..._shared.plain_arrays import plain_array
from .._arguments import one_axis
from ._extensions import CORE_MODES, MODES, extended

# The phases of one call. More add zeros to multiply, and fewer add passes over the signal.
_MOST_PHASES = 32
# SciPy does this many products while one call is planned, on a Zen 3.
_LEAST_PRODUCTS_PER_CALL = 150_000


class _Filter(NamedTuple):
    """Row r of `taps` meets the results whose upsampled position is r modulo `up`, oldest first."""

    taps: Array
    up: int
    down: int

    @property
    def phases(self) -> int:
        return self.up // math.gcd(self.up, self.down)

    @property
    def stride(self) -> int:
        return self.down // math.gcd(self.up, self.down)

    def first_input(self, phase: Any) -> Any:
        return phase * self.down // self.up - (self.taps.shape[1] - 1)

    def weights(self, phases: range) -> Array:
        """With one column for each phase."""
        numbers = np.arange(phases.start, phases.stop)
        shifts = self.first_input(numbers) - self.first_input(phases.start)
        length = self.taps.shape[1]
        weights = np.zeros((shifts[-1] + length, len(phases)), self.taps.dtype)
        places = shifts[:, None] + np.arange(length), (numbers - phases.start)[:, None]
        weights[places] = self.taps[numbers * self.down % self.up]
        return weights


class _Signal(NamedTuple):
    """The axes before the resampled one, that one, and those after it."""

    samples: Array
    start: int  # where the caller's first sample lies in it
    mode: str
    constant: bytes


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
    axis, mode = one_axis(axis, data.ndim), mode.lower()
    if mode not in MODES:
        raise ValueError(f"Unknown mode: {mode}. It must be one of {', '.join(MODES)}")
    length = data.shape[axis]
    if length < 2 and mode != "constant":
        raise Declined("a single sample to extend")
    decline_non_finite(taps)
    dtype = np.result_type(taps.dtype, data.dtype, np.float32)
    constant = np.array(complex(cval) if dtype.kind == "c" else float(cval), dtype)
    # A real operand stays real beside a complex one, which halves the products.
    has_complex_data = data.dtype.kind == "c" or (mode == "constant" and constant.imag != 0)
    data_dtype = dtype if has_complex_data else real_dtype(dtype)
    filter_ = _by_phase(
        taps.astype(dtype if taps.dtype.kind == "c" else real_dtype(dtype)), up, down
    )
    count = ((length - 1) * up + taps.size - 1) // down + 1
    shape = (*data.shape[:axis], count, *data.shape[axis + 1 :])

    together = _phases_per_call(filter_)
    if not rules.corrects:
        calls = -(-min(filter_.phases, count) // together)
        if math.prod(shape) * (filter_.taps.shape[1] + 4) < calls * _LEAST_PRODUCTS_PER_CALL:
            raise Declined("too small to gain")
    # The zeros between shifted taps would carry a NaN to results that do not read it.
    if (
        together > 1
        and filter_.stride > 1
        and not (np.isfinite(constant) and np.isfinite(data).all())
    ):
        if not rules.corrects:
            raise Declined("a signal that is not finite")
        together = 1

    def run() -> Array:
        result = np.empty(shape, dtype)
        outer = math.prod(shape[:axis])
        samples = np.require(data, data_dtype, "A").reshape(outer, length, -1)
        signal = _Signal(samples, 0, mode, b"")
        if mode == "constant" and constant != 0:
            signal = signal._replace(
                constant=(constant if has_complex_data else constant.real).tobytes()
            )
        elif mode not in CORE_MODES:
            reach = filter_.taps.shape[1]
            signal = _Signal(extended(samples, reach, mode), reach, "constant", b"")
        lines = result.reshape(outer, count, -1)
        for phases in _bunches(filter_.phases, together, count):
            _run_phases(signal, filter_, phases, lines, rules.threads)
        return result

    return run


def _by_phase(taps: Array, up: int, down: int) -> _Filter:
    padded = np.zeros(-(-taps.size // up) * up, taps.dtype)
    padded[: taps.size] = taps
    return _Filter(padded.reshape(-1, up).T[:, ::-1], up, down)


def _phases_per_call(filter_: _Filter) -> int:
    """As many as make the shifted taps at most about three times as long as they were."""
    affordable = (2 * filter_.taps.shape[1] + 8) * filter_.up // filter_.down
    return max(1, min(filter_.phases, _MOST_PHASES, affordable))


def _bunches(phases: int, together: int, count: int) -> Iterator[range]:
    """Neighbouring phases that have equally many results. The first ones may have one more."""
    ends = {0, count % phases, min(phases, count), *range(0, min(phases, count), together)}
    return itertools.starmap(range, itertools.pairwise(sorted(ends)))


def _run_phases(
    signal: _Signal, filter_: _Filter, phases: range, result: Array, threads: int
) -> None:
    x, w = signal.samples, filter_.weights(phases)
    first = result[:, phases.start :: filter_.phases]
    outer, frames, inner = first.shape
    y = np.lib.stride_tricks.as_strided(
        first, (outer, frames, inner, len(phases)), (*first.strides, result.strides[1])
    )
    before = -filter_.first_input(phases.start) - signal.start
    sizes = Sizes(
        outer, 1, 1, len(phases), x.shape[1:], (frames, inner), (len(w), 1),
        (filter_.stride, 1), (1, 1), (before, 0), True, (3, 2, 0, 1),
    )  # fmt: skip
    wishes = Wishes("direct", threads or get_num_threads())
    key = sizes, x.dtype, w.dtype, signal.mode, signal.constant, wishes, settings_revision()
    operation: Operation | None = plans.get(key)
    if operation is None:
        arithmetic = dtypes_of("forward", x.dtype, w.dtype).arithmetic
        extras = border_extras(signal.mode, signal.constant)
        operation = remember(key, plan_operation(arithmetic, sizes, wishes, extras))
    operation.run(x[..., None], w[:, None, None], y, None, None)
