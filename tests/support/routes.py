"""The ways to compute a pass, read from the registry, so that a new method is tested at once."""

import itertools
from typing import NamedTuple

import pytest

from fastconv import _fastconv
from support.layers import FORMATS, Layer
from support.machines import tuned
from support.passes import PASSES, plan, unallocated

ALGORITHMS = _fastconv.ALGORITHMS
METHODS = _fastconv.METHODS


class Way(NamedTuple):
    """A name that `algorithm` takes, and perhaps the one method that it is held to."""

    algorithm: str
    method: str | None = None

    def __str__(self):
        return self.method or self.algorithm

    @property
    def is_plain_sum(self):
        return all(
            method.is_plain_sum
            for method in METHODS
            if self.algorithm in ("auto", method.algorithm, *method.strategies)
            and self.method in (None, method.name)
        )

    def forced(self, **tuning):
        return tuned(method=self.method, **tuning)


def applies(call):
    """Whether the call's algorithm takes it. Any error but a plain refusal is raised."""
    try:
        plan(call)
    except ValueError as error:
        if f"algorithm={call.keywords['algorithm']!r} does not apply: " not in str(error):
            raise
        return False
    return True


def cases(way, layers, dtype="float32", names=PASSES, formats=FORMATS, *, least):
    """Each (layer, pass, format) that `way` takes. There must be `least` of them, or more."""
    with way.forced():
        taken = [
            (layer, name, data_format)
            for layer, name, data_format in itertools.product(layers, names, formats)
            if applies(unallocated(layer, name, dtype, data_format, algorithm=way.algorithm))
        ]
    assert len(taken) >= least, f"{way} takes only {len(taken)} cases"
    return taken


def _routes(methods):
    """Each (pass, algorithm) that takes an ordinary layer. Strategies stand for their algorithm."""
    layer = Layer((16, 16), inputs=16, outputs=16)
    algorithms = (name for method in methods for name in method.strategies or [method.algorithm])
    return tuple(
        (name, algorithm)
        for algorithm in dict.fromkeys(algorithms)
        for name in PASSES
        if applies(unallocated(layer, name, algorithm=algorithm))
    )


EVERY_ROUTE = _routes(METHODS)
# Those that compute the plain sum, and so are exact on small integers.
ROUTES = _routes(method for method in METHODS if method.is_plain_sum)


def plain_algorithms(name):
    return [algorithm for route_name, algorithm in ROUTES if route_name == name]


# A method that shares its algorithm with others is reached for sure only by forcing it.
FORCED_WAYS = tuple(
    Way(method.algorithm, method.name)
    for method in METHODS
    if sum(other.algorithm == method.algorithm for other in METHODS) > 1
)
WAYS = (*map(Way, ALGORITHMS), *FORCED_WAYS)
PLAIN_WAYS = tuple(way for way in WAYS if way.is_plain_sum)
each_way = pytest.mark.parametrize("way", WAYS, ids=str)
