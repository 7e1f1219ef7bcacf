"""What a run records, and its JSON form. Tables and charts are drawn from this alone."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from bench.errors import UsageError

WITHIN_TEN_PERCENT = 1 / 1.1  # The speed ratio of a call that takes a tenth longer.


@dataclass
class Measurement:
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
    name: str
    family: str
    pass_name: str
    data_format: str
    measurements: dict[str, Measurement]

    @property
    def label(self) -> str:
        return f"{self.name}/{self.pass_name}/{self.data_format}"


@dataclass
class Comparison:
    """A row's ratio is the subject's speed over that of the fastest rival."""

    title: str
    subject: str
    rivals: list[str]
    threshold: float = 1.0  # The summary counts the rows that reach this ratio.


@dataclass
class Report:
    setup: dict[str, str]
    fma_limit: float  # Operations a second, in the type that the run accumulates in.
    comparisons: list[Comparison]
    rows: list[Row]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n", encoding="utf-8")


def load_report(path: Path) -> Report:
    try:
        data = json.loads(path.read_text(encoding="utf-8"))
        rows = [Row(**row) for row in data["rows"]]
        for row, saved in zip(rows, data["rows"], strict=True):
            measurements = saved["measurements"].items()
            row.measurements = {name: Measurement(**fields) for name, fields in measurements}
        comparisons = [Comparison(**comparison) for comparison in data["comparisons"]]
        return Report(data["setup"], data["fma_limit"], comparisons, rows)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is not a results file of this harness ({error})") from error
