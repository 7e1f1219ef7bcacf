"""What a suite hands to the timing machinery, which knows nothing about convolutions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from bench.cases import Array


@dataclass(frozen=True)
class Prepared:
    """`call` is timed. `read` turns its result into an array, outside the timing."""

    call: Callable[[], Any]
    read: Callable[[Any], Array]
    note: str = ""


class Job(Protocol):
    """A picklable description of one library's way to compute one row."""

    @property
    def flops(self) -> float: ...

    @property
    def tolerance(self) -> float:
        """The relative L2 error above which a result is wrong."""

    def prepare(self) -> Prepared:
        """Runs in the library's process."""

    def expected(self) -> Array:
        """What `Prepared.read` should give. Runs in the main process."""


@dataclass(frozen=True)
class Host:
    """A process: contenders with equal hosts share one."""

    library: str
    threads: int
    environment: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Contender:
    name: str
    host: Host
    job: Job


@dataclass(frozen=True)
class Trial:
    """One row to measure."""

    name: str
    family: str
    pass_name: str
    data_format: str
    contenders: list[Contender]
