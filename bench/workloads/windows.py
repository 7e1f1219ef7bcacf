"""Calls of the rank filters, the morphology, `resample_poly` and astropy's `convolve`, as jobs.

fastconv's side is the same call under the switch, or the drop-in where OpenCV is the rival.
"""

import functools
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench import libraries
from bench.harness.jobs import Array, Prepared
from bench.workloads.pictures import picture, switch_on

_MINUTE_OF_AUDIO = 2_880_000
# The original is slow, so only a corner of the result is compared with it.
_CORNER = {1: 10_000, 2: 96, 3: 24}
_MODULES = {"resample_poly": "scipy.signal", "convolve": "astropy.convolution"}


@dataclass(frozen=True)
class WindowCase:
    function: str
    dtype: str
    window: str  # "3x3", "disk5", "ball3", or for resample_poly "160/147"
    side: int = 2048

    @property
    def name(self) -> str:
        return f"{self.function} {self.dtype} {self.window}"

    @property
    def footprint(self) -> Array:
        if self.window[0].isdigit():
            return np.ones(list(map(int, self.window.split("x"))), bool)
        return pkgutil.resolve_name(f"skimage.morphology:{self.window[:4]}")(
            int(self.window[4:]), bool
        )

    @property
    def shape(self) -> tuple[int, ...]:
        if "/" in self.window:
            return (_MINUTE_OF_AUDIO * self.side // 2048,)
        return (self.side,) * 2 if self.footprint.ndim == 2 else (self.side // 16,) * 3

    def data(self) -> Array:
        """A noisy photograph, in any shape."""
        random, count = np.random.default_rng(1), math.prod(self.shape)
        values = np.resize(picture(self.side, "f8"), count).reshape(self.shape)
        values = 0.9 * values + 0.1 * random.random(self.shape)
        if self.function == "convolve":
            values[random.random(self.shape) < 0.01] = np.nan
        if self.dtype == "bool":
            return values > 0.4
        return (values * (np.iinfo(self.dtype).max if self.dtype[0] == "u" else 1)).astype(
            self.dtype
        )

    def bind(self, data: Array, package: str = "") -> Callable[[], Array]:
        module = _MODULES.get(self.function, "scipy.ndimage")
        function = pkgutil.resolve_name(f"{package}{module}:{self.function}")
        if self.function == "resample_poly":
            return functools.partial(function, data, *map(int, self.window.split("/")))
        if self.function == "convolve":
            return functools.partial(
                function, data, np.random.default_rng(2).random(self.footprint.shape)
            )
        arguments: dict[str, Any] = {"footprint": self.footprint, "mode": "nearest"}
        if self.function.startswith("binary"):
            arguments = {"structure": self.footprint}
        return functools.partial(function, data, **arguments)


@dataclass(frozen=True)
class WindowJob:
    way: str  # "switched", "original" or "opencv". Any other is the drop-in.
    case: WindowCase

    @property
    def flops(self) -> float:
        """Only ratios mean anything here, so a pixel counts as one operation."""
        return float(math.prod(self.case.shape))

    @property
    def tolerance(self) -> float:
        return 100 * float(np.finfo(self.case.dtype).eps) if self.case.function in _MODULES else 0.0

    def prepare(self) -> Prepared:
        if self.way == "opencv":
            return Prepared(libraries.load("opencv").prepare_window(self.case), _corner)
        if self.way == "switched":
            switch_on()
        package = "" if self.way in ("switched", "original") else "fastconv.compat."
        return Prepared(self.case.bind(self.case.data(), package), _corner)

    def expected(self) -> Array:
        data = self.case.data()
        # No window reaches from the corner to the end of this.
        return _corner(
            self.case.bind(
                data[(slice(_CORNER[data.ndim] * (5 if data.ndim == 1 else 2)),) * data.ndim]
            )()
        )


def _corner(result: Array) -> Array:
    return result[(slice(_CORNER[result.ndim]),) * result.ndim].astype(np.float64)
