"""What a suite hands to the harness: trials, their contenders, and the job that each one runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]


class UnsupportedError(Exception):
    """A library has no correct way to run this job."""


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
        """Makes the operands and the call. This runs in the library's process."""

    def expected(self) -> Array:
        """What `Prepared.read` should give. This runs in the main process."""


@dataclass(frozen=True)
class Host:
    """Describes a library's process. Contenders with equal hosts share one process."""

    library: str
    threads: int
    environment: tuple[tuple[str, str], ...] = ()
    keeps_heap: bool = True  # If not, the allocator has its default settings.


@dataclass(frozen=True)
class Contender:
    """One of the calls that are timed side by side in a row."""

    name: str
    host: Host
    job: Job


@dataclass(frozen=True)
class Trial:
    """A row that has yet to be measured. `name`, `family` and `labels` are those of its `Row`.

    The first contender is fastconv's own call, which the tables describe in most detail.
    """

    name: str
    family: str
    labels: dict[str, str]
    contenders: list[Contender]
