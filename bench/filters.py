"""One filter over one grey image, as a job."""

from dataclasses import dataclass

import numpy as np

from bench import libraries
from bench.cases import Array
from bench.jobs import Prepared

# SciPy's name for each boundary that OpenCV also has, and NumPy's.
BOUNDARIES = {"fill": "constant", "symm": "symmetric"}

_SAMPLES_AN_AXIS = 16


@dataclass(frozen=True)
class FilterJob:
    """A correlation that keeps the size of a square image. `taps` is odd."""

    library: str
    size: int
    taps: int
    boundary: str
    dtype: str

    @property
    def flops(self) -> float:
        return 2.0 * (self.size * self.taps) ** 2

    @property
    def tolerance(self) -> float:
        return 1e4 * float(np.finfo(self.dtype).eps)  # Tells wrong from right, and no more.

    def operands(self) -> tuple[Array, Array]:
        """The image and the kernel, the same in every process."""
        random = np.random.default_rng(0)
        image, kernel = (random.uniform(-1, 1, (n, n)) for n in (self.size, self.taps))
        return image.astype(self.dtype), kernel.astype(self.dtype)

    def prepare(self) -> Prepared:
        call = libraries.load(self.library).prepare_filter(self)
        return Prepared(call, lambda result: result[self._samples].astype(np.float64))

    def expected(self) -> Array:
        image, kernel = self.operands()
        padded = np.pad(image.astype(np.float64), self.taps // 2, BOUNDARIES[self.boundary])
        windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape)
        return (windows[self._samples] * kernel).sum(axis=(2, 3))

    @property
    def _samples(self) -> tuple[Array, ...]:
        """A grid that takes in the edges and the corners."""
        positions = np.linspace(0, self.size - 1, _SAMPLES_AN_AXIS).astype(int)
        return np.ix_(positions, positions)
