"""What a run records, and its JSON form. Tables and charts are drawn from this alone."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bench import UsageError

WITHIN_TEN_PERCENT = 1 / 1.1  # The speed ratio of a call that takes a tenth longer.


@dataclass
class Measurement:
    """How one contender did in one row."""

    flops: float
    status: str = "ok"  # Or "unsupported", "failed", "crashed", "timeout", "wrong".
    seconds: float | None = None
    error: float | None = None
    note: str = ""  # The algorithm that ran, or why there is no time.

    @property
    def speed(self) -> float | None:
        """Operations a second."""
        return self.flops / self.seconds if self.seconds else None


@dataclass
class Row:
    """One computation, and how each contender did at it.

    `labels` tell apart the rows that share a name, and a suite chooses them freely. The tables give
    a mean for each family and for each value of a label. A chart has a panel for each family and a
    line for each name; it shows the first label as a colour and the second as a marker.
    """

    name: str
    family: str
    labels: dict[str, str]
    measurements: dict[str, Measurement]

    @property
    def full_name(self) -> str:
        return "/".join([self.name, *self.labels.values()])


@dataclass
class Comparison:
    """One section of the report, which sets one contender, the subject, against its rivals.

    A row's ratio is the subject's speed over that of the fastest rival. Without rivals, the section
    lists the subject's times. If the quantity is "error", it lists everyone's errors instead.
    """

    title: str
    subject: str
    rivals: list[str]
    threshold: float = 1.0  # The summary counts the rows that reach this ratio.
    quantity: Literal["speed", "error"] = "speed"


@dataclass
class Results:
    """Everything that one run measured."""

    setup: dict[str, str]
    fma_limit: float  # Operations a second, in the type that the run accumulates in.
    comparisons: list[Comparison]
    rows: list[Row]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n", encoding="utf-8")


def load_results(path: Path) -> Results:
    try:
        data = json.loads(path.read_text(encoding="utf-8"))
        rows = [_load_row(**row) for row in data["rows"]]
        comparisons = [Comparison(**comparison) for comparison in data["comparisons"]]
        return Results(data["setup"], data["fma_limit"], comparisons, rows)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not a results file of this harness ({error})") from error


def _load_row(name: str, family: str, labels: dict[str, str], measurements: dict[str, Any]) -> Row:
    loaded = {contender: Measurement(**fields) for contender, fields in measurements.items()}
    return Row(name, family, labels, loaded)
