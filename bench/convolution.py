"""Convolution cases as jobs and trials."""

from dataclasses import dataclass

from bench import libraries, reference
from bench.cases import Array, Case
from bench.jobs import Contender, Host, Prepared, Trial

# Loose on purpose: these tell wrong from right, and the error itself is recorded.
_TOLERANCES = {"float16": 2e-2, "float32": 2e-4, "float64": 1e-11}


@dataclass(frozen=True)
class ConvolutionJob:
    """`algorithm` and `packed` concern fastconv alone."""

    library: str
    case: Case
    algorithm: str = "auto"
    packed: bool = False

    @property
    def flops(self) -> float:
        return self.case.layer.flops

    @property
    def tolerance(self) -> float:
        return _TOLERANCES[self.case.dtype]

    def prepare(self) -> Prepared:
        whole = libraries.load(self.library).prepare(self)
        return Prepared(
            whole.call, lambda result: reference.sample(self.case, whole.read(result)), whole.note
        )

    def expected(self) -> Array:
        return reference.expected(self.case)


def fastconv_contender(name: str, case: Case, threads: int, algorithm: str) -> Contender:
    return Contender(name, Host("fastconv", threads), ConvolutionJob("fastconv", case, algorithm))


def trial(case: Case, contenders: list[Contender]) -> Trial:
    return Trial(case.layer.name, case.layer.family, case.pass_name, case.data_format, contenders)
