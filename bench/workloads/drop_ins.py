"""The rows of filter_rows.csv, each one call of a NumPy or SciPy function, as jobs.

A library may have several ways to a row's result. Its adapter makes each of them into a call, in
`prepare_drop_in(case, way)`.
"""

import csv
import functools
import importlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import libraries
from bench.harness.jobs import Array, Prepared

ROWS = Path(__file__).parents[1] / "filter_rows.csv"

_SAMPLES = 4096
_SIGMAS_A_SIDE = 4  # Where SciPy cuts a Gaussian off.


@dataclass(frozen=True)
class DropInCase:
    """One row. Which of the fields after `mode` it has depends on its function."""

    family: str
    module: str  # "numpy", "scipy.signal" or "scipy.ndimage"
    function: str
    dtype: str
    shape: tuple[int, ...]
    arguments: str  # as the file has them
    mode: str
    boundary: str | None = None
    kernel: tuple[int, ...] = ()
    is_mean: bool = False  # whether the kernel's taps are all equal
    sigma: float | None = None
    size: int | None = None
    axis: int | None = None
    output: str | None = None

    @property
    def name(self) -> str:
        function = f"{self.module.removeprefix('scipy.')}.{self.function}"
        return f"{function} {self.dtype} {'x'.join(map(str, self.shape))} {self.arguments}"

    @property
    def keywords(self) -> dict[str, Any]:
        names = ("mode", "boundary", "sigma", "size", "axis", "output")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def radius(self) -> int:
        return int(_SIGMAS_A_SIDE * (self.sigma or 0) + 0.5)

    def operands(self) -> list[Array]:
        """The data, then the kernel if there is one, with the same contents in every process."""
        random, dtype = np.random.default_rng(0), np.dtype(self.dtype)
        if dtype.kind == "u":
            data = random.integers(0, np.iinfo(dtype).max, self.shape, dtype, endpoint=True)
            weights = random.random(self.kernel)  # They sum to 1, so that no result overflows.
            return [data, weights / weights.sum()] if self.kernel else [data]
        arrays = [_noise(random, shape, dtype) for shape in (self.shape, self.kernel) if shape]
        if self.is_mean:
            arrays[1][...] = 1 / arrays[1].size
        return arrays

    def bind(self, package: str = "") -> functools.partial[Array]:
        """The row's call of the original function, or of its namesake in `package`."""
        function = getattr(importlib.import_module(package + self.module), self.function)
        return functools.partial(function, *self.operands(), **self.keywords)


def read_rows() -> list[DropInCase]:
    with ROWS.open(encoding="utf-8", newline="") as file:
        return [_case(row) for row in csv.DictReader(file)]


@dataclass(frozen=True)
class DropInJob:
    library: str
    way: str
    case: DropInCase

    @property
    def flops(self) -> float:
        """Two for each tap at each position of the data, and one pass an axis if separable."""
        case = self.case
        taps = case.size or (2 * case.radius + 1 if case.sigma else 3)
        per_position = math.prod(case.kernel) if case.kernel else taps * len(case.shape)
        return 2.0 * per_position * math.prod(case.shape)

    @property
    def tolerance(self) -> float:
        dtype = np.dtype(self.case.output or self.case.dtype)
        if dtype.kind in "iu":
            # SciPy truncates after each of two passes and OpenCV rounds once. The mean is max / 2.
            return 0.0 if self.case.output else 4 / np.iinfo(dtype).max
        # This is loose on purpose: it only has to tell a wrong result from a right one.
        return 1e4 * float(np.finfo(dtype).eps)

    def prepare(self) -> Prepared:
        call = libraries.load(self.library).prepare_drop_in(self.case, self.way)
        return Prepared(call, self._read)

    def expected(self) -> Array:
        return _expected(self.case)

    def _read(self, result: Array) -> Array:
        if result.dtype != (self.case.output or self.case.dtype):
            raise TypeError(f"the result has dtype {result.dtype}")
        return sample(result)


def sample(result: Array) -> Array:
    """Real values on an even grid, which includes the edges and the corners."""
    count = round(_SAMPLES ** (1 / result.ndim))
    grid = np.ix_(*(np.linspace(0, size - 1, count).astype(int) for size in result.shape))
    return _widened(result[grid]).view(np.float64)


@functools.cache
def _expected(case: DropInCase) -> Array:
    """What the original gives in double precision."""
    call = case.bind()
    keywords = {name: value for name, value in call.keywords.items() if name != "output"}
    return sample(call.func(*map(_widened, call.args), **keywords))


def _widened(array: Array) -> Array:
    return array.astype(np.promote_types(array.dtype, np.float64), order="C")


def _noise(random: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    parts = math.prod(shape) * (2 if dtype.kind == "c" else 1)
    return (2 * random.random(parts, dtype.char.lower()) - 1).view(dtype).reshape(shape)


def _case(row: dict[str, str]) -> DropInCase:
    """The arguments are a kernel's shape or "s=SIGMA", "axis N", the modes and "output=DTYPE"."""
    module, function = row["function"].split(".")
    # A row whose fastest peer is a box filter is a moving average.
    fields: dict[str, Any] = {"is_mean": row["taps"] == "equal"}
    words = iter(row["arguments"].split())
    for word in words:
        if word == "axis":
            fields["axis"] = int(next(words))
        elif word.startswith("s="):
            fields["sigma"] = float(word[2:])
        elif word.startswith("output="):
            fields["output"] = word.removeprefix("output=")
        elif not word[0].isdigit():
            fields["boundary" if "mode" in fields else "mode"] = word
        elif function == "uniform_filter":
            fields["size"] = int(word)
        else:
            fields["kernel"] = _shape(word)
    module = module if module == "numpy" else f"scipy.{module}"
    shape = _shape(row["shape"])
    return DropInCase(
        row["family"], module, function, row["dtype"], shape, row["arguments"], **fields
    )


def _shape(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split("x")))
