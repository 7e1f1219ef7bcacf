"""Many convolutions as one timed call.

Each one then finds the CPU's caches as the layer before left them, as it would in a network.
"""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.harness.jobs import Array, Prepared
from bench.workloads.convolution import reference
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case

_expected = functools.cache(reference.expected)  # Layers repeat, and contenders share them.


@dataclass(frozen=True)
class SummedJob:
    parts: tuple[ConvolutionJob, ...]

    @property
    def flops(self) -> float:
        return sum(part.flops for part in self.parts)

    @property
    def tolerance(self) -> float:
        return min(part.tolerance for part in self.parts)

    def prepare(self) -> Prepared:
        prepared = [part.prepare() for part in self.parts]

        def read(results: list[Any]) -> Array:
            pairs = zip(prepared, results, strict=True)
            return self._joined(part.read(result) for part, result in pairs)

        return Prepared(lambda: [part.call() for part in prepared], read, f"{len(prepared)} calls")

    def expected(self) -> Array:
        return self._joined(_expected(part.case) for part in self.parts)

    def _joined(self, samples: Iterable[Array]) -> Array:
        """Joins the samples on one scale, so that long sums do not hide an error in short ones."""
        pairs = zip(samples, self.parts, strict=True)
        return np.concatenate([values / math.sqrt(_terms(part.case)) for values, part in pairs])


def _terms(case: Case) -> float:
    return case.layer.flops / math.prod(case.shape(case.result_role))
