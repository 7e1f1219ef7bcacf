"""Convolution cases as jobs and trials."""

from dataclasses import dataclass

from bench import libraries
from bench.harness.jobs import Array, Contender, Host, Prepared, Trial
from bench.workloads.convolution import reference
from bench.workloads.layers.cases import Case

# These are loose on purpose: they only have to tell a wrong result from a right one. The error
# itself is recorded.
_TOLERANCES = {"float16": 2e-2, "float32": 2e-4, "float64": 1e-11}


@dataclass(frozen=True)
class ConvolutionJob:
    """One case in one library. Only fastconv reads `algorithm` and `packed`."""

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
        whole = self.prepare_whole()
        return Prepared(
            whole.call, lambda result: reference.sample(self.case, whole.read(result)), whole.note
        )

    def prepare_whole(self) -> Prepared:
        """Like `prepare`, but `read` gives the whole result, in NCHW or OIHW order."""
        prepared: Prepared = libraries.load(self.library).prepare(self)
        return prepared

    def expected(self) -> Array:
        return reference.expected(self.case)


def fastconv_contender(name: str, case: Case, threads: int, algorithm: str) -> Contender:
    return Contender(name, Host("fastconv", threads), ConvolutionJob("fastconv", case, algorithm))


def trial(case: Case, contenders: list[Contender], **more_labels: str) -> Trial:
    labels = {"pass_name": case.pass_name, "data_format": case.data_format, **more_labels}
    return Trial(case.layer.name, case.layer.family, labels, contenders)
