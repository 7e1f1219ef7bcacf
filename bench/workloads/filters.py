"""One call of a signal or image filtering function, as a job.

A case describes the call as NumPy or SciPy would take it. Each library's adapter turns it into
that library's own call, in `prepare_filter(case)`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench import libraries
from bench.harness.jobs import Array, Prepared

# The boundaries that OpenCV also has. The keys are SciPy's names and the values are np.pad's.
BOUNDARIES = {"fill": "constant", "symm": "symmetric"}

_SAMPLES_PER_AXIS = 16


@dataclass(frozen=True)
class FilterCase:
    """The call `function(*operands, **keywords)`."""

    function: str  # A key of `_DEFINITIONS`.
    dtype: str
    shapes: tuple[tuple[int, ...], ...]  # The data's shape, then the kernel's if there is one.
    keywords: dict[str, Any]

    def operands(self) -> list[Array]:
        """New arrays, with the same contents in every process."""
        random = np.random.default_rng(0)
        return [random.uniform(-1, 1, shape).astype(self.dtype) for shape in self.shapes]


@dataclass(frozen=True)
class FilterJob:
    library: str
    case: FilterCase

    @property
    def flops(self) -> float:
        return _DEFINITIONS[self.case.function].flops(self.case)

    @property
    def tolerance(self) -> float:
        # This is loose on purpose: it only has to tell a wrong result from a right one.
        return 1e4 * float(np.finfo(self.case.dtype).eps)

    def prepare(self) -> Prepared:
        return Prepared(libraries.load(self.library).prepare_filter(self.case), _sample)

    def expected(self) -> Array:
        operands = map(_widened, self.case.operands())
        return _DEFINITIONS[self.case.function].reference(*operands, **self.case.keywords)


@dataclass(frozen=True)
class _Definition:
    """What the benchmark must know about a function, whichever library computes it."""

    flops: Callable[[FilterCase], float]
    # It takes the function's own arguments and returns `_sample` of the exact result.
    reference: Callable[..., Array]


def _widened(array: Array) -> Array:
    return array.astype(np.promote_types(array.dtype, np.float64))


def _grid(shape: tuple[int, ...]) -> tuple[Array, ...]:
    """An index of evenly spread positions, which include the edges and the corners."""
    return np.ix_(*(np.linspace(0, size - 1, _SAMPLES_PER_AXIS).astype(int) for size in shape))


def _sample(result: Array) -> Array:
    return _widened(result[_grid(result.shape)])


def _dense_flops(case: FilterCase) -> float:
    """Counts a multiplication and an addition for each tap at each position of the data."""
    return 2.0 * math.prod(map(math.prod, case.shapes))


def _correlate2d(image: Array, kernel: Array, mode: str, boundary: str) -> Array:
    assert mode == "same"
    padded = np.pad(image, [(taps // 2,) for taps in kernel.shape], BOUNDARIES[boundary])
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape)
    return (windows[_grid(image.shape)] * kernel).sum(axis=(2, 3))


_DEFINITIONS = {"correlate2d": _Definition(_dense_flops, _correlate2d)}
