"""Resampling as convolutions.

With `up` and `down` in lowest terms, results that lie `up` apart meet the same taps, and their
inputs lie `down` apart. So each such *phase* is one output channel of a strided convolution, and a
*frame* is one result of each. Neighbouring phases form a *bunch* that reads the same inputs, with
their taps shifted against each other and zeros around them.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...._inner import (
    Array,
    Operation,
    Sizes,
    Wishes,
    border_extras,
    dtypes_of,
    get_num_threads,
    plan_operation,
    plans,
    remember,
    settings_revision,
)
from ._extensions import CORE_MODES, Signal

# The phases of a bunch. More add zeros to multiply, and fewer leave a GEMM's tiles partly empty.
_MOST_PHASES = 32
_FEWEST_GROUPED_PHASES = 7
# Groups are evenly spaced and bunches are not, so each group adds up to half a tap of zeros.
_MOST_GROUPS = 40
# The first and the last piece of a grouped signal are copied, so they are kept to about this size.
_PIECE_BYTES = 2**21


class Filter(NamedTuple):
    """Row r of `taps` meets the results whose upsampled place is r modulo `up`, oldest first."""

    taps: Array
    up: int
    down: int

    @classmethod
    def of(cls, taps: Array, up: int, down: int) -> "Filter":
        padded = np.zeros(-(-taps.size // up) * up, taps.dtype)
        padded[: taps.size] = taps
        return cls(padded.reshape(-1, up).T[:, ::-1], up, down)

    @property
    def phases(self) -> int:
        return self.up // math.gcd(self.up, self.down)

    @property
    def stride(self) -> int:
        return self.down // math.gcd(self.up, self.down)

    @property
    def largest_bunch(self) -> int:
        """As many phases as make the shifted taps at most about three times as long."""
        affordable = (2 * self.taps.shape[1] + 8) * self.up // self.down
        return max(1, min(self.phases, _MOST_PHASES, affordable))

    def first_input(self, phase: Any) -> Any:
        return phase * self.down // self.up - (self.taps.shape[1] - 1)

    def weights(self, phases: Array, shifts: Array) -> Array:
        """A column for each phase, whose taps start so many rows down."""
        length = self.taps.shape[1]
        weights = np.zeros((shifts.max() + length, len(phases)), self.taps.dtype)
        places = shifts[:, None] + np.arange(length), np.arange(len(phases))[:, None]
        weights[places] = self.taps[phases * self.down % self.up]
        return weights


class Resampling(NamedTuple):
    """The result has the signal's three axes."""

    signal: Signal
    filter: Filter
    bunch: int  # the most phases that may share their inputs
    threads: int

    def calls(self, results: int) -> int:
        """About how many calls of the core must be planned."""
        return 1 if self._group_size() else -(-min(self.filter.phases, results) // self.bunch)

    def run(self, result: Array) -> None:
        if size := self._group_size():
            return self._run_as_groups(size, result)
        signal, start, phases, count = self.signal, 0, self.filter.phases, result.shape[1]
        if signal.mode not in CORE_MODES:
            start = self.filter.taps.shape[1]
            samples = signal.between(-start, signal.samples.shape[1] + start)
            signal = signal._replace(samples=samples, mode="constant")
        # The phases of a bunch need equally many results, and the first ones may have one more.
        ends = {count % phases, min(phases, count), *range(0, min(phases, count), self.bunch)}
        for first, end in itertools.pairwise(sorted(ends)):
            self._run_bunch(signal, start, np.arange(first, end), result)

    def _group_size(self) -> int:
        """The phases of each, if all bunches can be the groups of one call. Else 0."""
        phases = self.filter.phases
        if phases <= self.bunch or self.signal.samples.shape[2] > 1:
            return 0
        sizes = range(self.bunch, max(_FEWEST_GROUPED_PHASES - 1, phases // _MOST_GROUPS), -1)
        return next((size for size in sizes if phases % size == 0), 0)

    def _run_bunch(self, signal: Signal, start: int, phases: Array, result: Array) -> None:
        """`start` is where the caller's first sample lies in the signal."""
        inputs = self.filter.first_input(phases)
        x, w = (
            signal.samples[..., None],
            self.filter.weights(phases, inputs - inputs[0])[:, None, None],
        )
        first = result[:, phases[0] :: self.filter.phases]
        y = as_strided(first, (*first.shape, len(phases)), (*first.strides, result.strides[1]))
        before = -int(inputs[0]) - start
        geometry = [
            x.shape[1:3],
            y.shape[1:3],
            w.shape[:2],
            (self.filter.stride, 1),
            (1, 1),
            (before, 0),
        ]
        if x.shape[2] == 1:  # The core is quickest along its last axis.
            geometry, x, w, y = [each[:1] for each in geometry], x[:, :, 0], w[:, 0], y[:, :, 0]
        size, frames, kernel, stride, dilation, padding = geometry
        axes = (w.ndim - 1, w.ndim - 2, *range(w.ndim - 2))
        sizes = Sizes(
            len(x), 1, 1, len(phases), size, frames, kernel, stride, dilation, padding, True, axes
        )
        constant = signal.constant.tobytes() if signal.constant else b""
        self._operation(sizes, signal.mode, constant).run(x, w, y, None, None)

    def _run_as_groups(self, size: int, result: Array) -> None:
        """One pass, in which a frame is a pixel and a bunch's inputs are a group's channels.

        Such a view cannot be padded. So the signal goes in equal pieces, which share one plan and
        so round alike, and those at the ends are padded copies.
        """
        phases, stride = self.filter.phases, self.filter.stride
        numbers, groups, step = np.arange(phases), phases // size, round(size * stride / phases)
        inputs = self.filter.first_input(numbers) - numbers // size * step
        w = self.filter.weights(numbers, inputs - inputs.min())[None]
        batch, count, _ = result.shape
        all_frames = -(-count // phases)
        frames = -(-all_frames // min(1 + result.nbytes // _PIECE_BYTES, all_frames))
        one, width = (1,), w.shape[1]
        sizes = Sizes(
            batch, groups, width, size, (frames,), (frames,), one, one, one, (0,), True, (2, 1, 0)
        )
        operation = self._operation(sizes, "constant", b"")
        span = (frames - 1) * stride + (groups - 1) * step + width
        for frame in range(0, all_frames, frames):
            first = frame * stride + int(inputs.min())
            piece = self.signal.between(first, first + span)
            apart, unit, _ = piece.strides
            x = as_strided(
                piece, (batch, frames, width, groups), (apart, stride * unit, unit, step * unit)
            )
            out = result[:, frame * phases : (frame + frames) * phases, 0]
            y = (
                out
                if out.shape[1] == frames * phases
                else np.empty((batch, frames * phases), out.dtype)
            )
            operation.run(x, w, y.reshape(batch, frames, phases), None, None)
            if y is not out:
                out[...] = y[:, : out.shape[1]]

    def _operation(self, sizes: Sizes, mode: str, constant: bytes) -> Operation:
        dtypes = self.signal.samples.dtype, self.filter.taps.dtype
        wishes = Wishes("direct", self.threads or get_num_threads())
        key = sizes, dtypes, mode, constant, wishes, settings_revision()
        found: Operation | None = plans.get(key)
        if found is not None:
            return found
        arithmetic = dtypes_of("forward", *dtypes).arithmetic
        return remember(
            key, plan_operation(arithmetic, sizes, wishes, border_extras(mode, constant))
        )
