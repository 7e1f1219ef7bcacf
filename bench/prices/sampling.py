"""The plans that could be chosen for one layer, and their times."""

import functools
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bench.libraries.fastconv_adapter import bind
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case
from fastconv import _fastconv
from fastconv._explain import planned

Prices = dict[str, list[float]]  # by instruction set

# Plans that the present prices put this far behind the best are not worth their time.
_HOPELESS = 3.0
# Planning under prices that are off by about this factor gives other blocks to learn from.
_SCATTER = 2.5


class Sample(NamedTuple):
    isa: str
    operation: Any
    seconds: float


def default_sets() -> list[str]:
    """A plan for AVX-512 may choose the kernels for AVX2, so their prices must agree."""
    sets = _fastconv.supported_isas()
    return sets[-2:] if sets[-1] == "avx512" else sets[-1:]


def prices_of(isa: str) -> list[float]:
    _fastconv.set_isa(isa)
    return _fastconv.prices()


def time_plans(case: Case, prices: Prices, rounds: int) -> list[Sample]:
    """The plans take turns, so that a slow spell of the machine costs all alike."""
    call = bind(ConvolutionJob("fastconv", case))
    plans = list(_plans(call, prices))
    least = min(cycles for *_, cycles in plans)
    plans = [plan for plan in plans if plan[-1] <= _HOPELESS * least]
    result = call()
    best = [math.inf] * len(plans)
    for _ in range(rounds):
        for index, (_, operation, _) in enumerate(plans):
            for _ in range(2):  # The first run warms the caches.
                begin = time.perf_counter()
                operation.run(*call.args[:2], result, None, None)
                best[index] = min(best[index], time.perf_counter() - begin)
    return [Sample(isa, op, seconds) for (isa, op, _), seconds in zip(plans, best, strict=True)]


def _plans(call: functools.partial[Any], prices: Prices) -> Iterator[tuple[str, Any, float]]:
    """Each method's own plan, and another where scattered prices give one."""
    random = np.random.default_rng(sum(call.args[0].shape))
    try:
        for isa, row in prices.items():
            _fastconv.set_isa(isa)
            scattered = np.multiply(row, _SCATTER ** random.standard_normal(len(row))).tolist()
            for method in _fastconv.METHODS:
                seen = set()
                for used in (row, scattered):
                    _fastconv.tune(method=method.name, prices=_fastconv.Prices(used))
                    options = {**call.keywords, "algorithm": method.algorithm}
                    try:
                        operation = planned(call.func, *call.args, **options)
                    except ValueError:  # The method does not apply.
                        break
                    if (cycles := operation.cycles_at(_fastconv.Prices(row))) not in seen:
                        seen.add(cycles)
                        yield isa, operation, cycles
    finally:
        _fastconv.tune()
