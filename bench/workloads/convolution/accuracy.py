"""A convolution whose whole result is checked, so that its error is a figure worth reporting."""

import functools
from dataclasses import dataclass

import numpy as np

from bench import libraries
from bench.harness.jobs import Array, Prepared
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case

PLAIN_SUM = "direct"  # This algorithm adds up the products as the definition does.


@dataclass(frozen=True)
class AccuracyJob:
    convolution: ConvolutionJob
    tolerance: float

    @property
    def flops(self) -> float:
        return self.convolution.flops

    def prepare(self) -> Prepared:
        return self.convolution.prepare_whole()

    def expected(self) -> Array:
        return _exact(self.convolution.case)


@functools.lru_cache(maxsize=1)  # The contenders of a row share the result.
def _exact(case: Case) -> Array:
    """The plain sum in float64. The operands are rounded first, so only the sum's error counts."""
    call = libraries.load("fastconv").bind(ConvolutionJob("fastconv", case, PLAIN_SUM))
    first, second, *rest = call.args
    result = call.func(first.astype(np.float64), second.astype(np.float64), *rest, **call.keywords)
    return case.to_channels_first(case.result_role, result)
