"""One native call that keeps the size of its data, under any padding mode, as a job."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from bench import libraries
from bench.harness.jobs import Array, Prepared

_SAMPLES_PER_AXIS = 8


@dataclass(frozen=True)
class SignalCase:
    """A float32 correlation with "same" padding on channels-last data, or its input gradient."""

    size: tuple[int, ...]
    kernel: tuple[int, ...]
    batch: int = 1
    channels: int = 1
    padding_mode: str = "constant"
    algorithm: str = "auto"
    is_gradient: bool = False

    @property
    def pads(self) -> list[tuple[int, int]]:
        return [((taps - 1) // 2, taps // 2) for taps in self.kernel]

    def operands(self) -> tuple[Array, Array]:
        """New data and a new filter, with the same contents in every process."""
        random = np.random.default_rng(0)
        data = random.uniform(-1, 1, (self.batch, *self.size, self.channels))
        w = random.uniform(-1, 1, (*self.kernel, self.channels, self.channels))
        return data.astype(np.float32), w.astype(np.float32)

    def places(self) -> list[tuple[int, ...]]:
        """Evenly spread positions, which include the edges, their neighbours and the corners."""
        spread = (np.linspace(0, n - 1, _SAMPLES_PER_AXIS).astype(int) for n in self.size)
        return list(itertools.product(*([*axis, 1] for axis in spread)))


@dataclass(frozen=True)
class SignalJob:
    library: str
    case: SignalCase
    tolerance: float = 1e-5

    @property
    def flops(self) -> float:
        case = self.case
        return 2.0 * case.batch * case.channels**2 * math.prod(case.size) * math.prod(case.kernel)

    def prepare(self) -> Prepared:
        def read(result: Array) -> Array:
            images = result.reshape(self.case.batch, *self.case.size, self.case.channels)
            return np.array([images[(-1, *place)] for place in self.case.places()])

        return Prepared(libraries.load(self.library).prepare_signal(self.case), read)

    def expected(self) -> Array:
        case = self.case
        data, w = (operand.astype(np.float64) for operand in case.operands())
        at = _gradient_at if case.is_gradient else _result_at
        # For each padded position of each axis, the element that it stands for, or else -1.
        sources = [
            np.pad(np.arange(1, n + 1), pads, case.padding_mode) - 1  # type: ignore[call-overload]
            for n, pads in zip(case.size, case.pads, strict=True)
        ]
        return np.array([at(data[-1], w, sources, place) for place in case.places()])


def _result_at(x: Array, w: Array, sources: list[Array], place: tuple[int, ...]) -> Array:
    windows = [axis[p : p + taps] for axis, p, taps in zip(sources, place, w.shape, strict=False)]
    patch = x[np.ix_(*(window[window >= 0] for window in windows))]
    return np.tensordot(patch, w[np.ix_(*(window >= 0 for window in windows))], patch.ndim)


def _gradient_at(dy: Array, w: Array, sources: list[Array], place: tuple[int, ...]) -> Array:
    total = np.zeros(w.shape[-2])
    repeats = (np.flatnonzero(axis == p) for axis, p in zip(sources, place, strict=True))
    for padded, tap in itertools.product(itertools.product(*repeats), np.ndindex(w.shape[:-2])):
        output = np.subtract(padded, tap)
        if np.all((output >= 0) & (output < dy.shape[:-1])):
            total += w[tap] @ dy[tuple(output)]
    return total
