"""One whole program, with or without the switch."""

import functools
import hashlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.harness.jobs import Array, Prepared
from bench.workloads.pictures import switch_on
from bench.workloads.programs.inputs import INPUTS


@dataclass(frozen=True)
class ProgramJob:
    program: str
    side: int
    switched: bool
    tolerance: float = 0.0

    @property
    def flops(self) -> float:
        """Only ratios mean anything here, so a pixel counts as one operation."""
        return float(self.side**2)

    def prepare(self) -> Prepared:
        if self.switched:
            switch_on()
        return Prepared(bind(self.program, self.side), digest)

    def expected(self) -> Array:
        return _expected(self.program, self.side)


def bind(program: str, side: int) -> Callable[[], list[Array]]:
    """The program is imported here, so a switch that is on by now reaches all of it."""
    function = pkgutil.resolve_name(f"bench.workloads.programs.programs:{program}")
    return functools.partial(function, INPUTS[program](np.random.default_rng(0), side))


def digest(outcomes: list[Array]) -> Array:
    """Numbers that change with any bit of any outcome."""
    hashed = hashlib.sha256(b"".join(outcome.tobytes() for outcome in outcomes))
    return np.array(list(hashed.digest()), float)


@functools.cache
def _expected(program: str, side: int) -> Array:
    return digest(bind(program, side)())
