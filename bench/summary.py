"""Ratios of rows, and their geometric means."""

import statistics
from dataclasses import dataclass

from bench.results import Comparison, Row


@dataclass(frozen=True)
class Ratio:
    row: Row
    value: float
    rival: str


@dataclass(frozen=True)
class Summary:
    group: str
    rows: int
    ratios: list[Ratio]  # Worst first. Fewer than `rows` where a side has no time.

    @property
    def geometric_mean(self) -> float:
        return statistics.geometric_mean(ratio.value for ratio in self.ratios)

    def share_reaching(self, threshold: float) -> float:
        """Rows without a ratio count as misses."""
        return sum(ratio.value >= threshold for ratio in self.ratios) / self.rows


def ratio_of(row: Row, comparison: Comparison) -> Ratio | None:
    speeds = {name: result.speed for name, result in row.measurements.items() if result.speed}
    rivals = [name for name in comparison.rivals if name in speeds]
    if comparison.subject not in speeds or not rivals:
        return None
    fastest = max(rivals, key=speeds.__getitem__)
    return Ratio(row, speeds[comparison.subject] / speeds[fastest], fastest)


def summarize(group: str, rows: list[Row], comparison: Comparison) -> Summary:
    """Covers the rows in which the subject was entered."""
    entered = [row for row in rows if comparison.subject in row.measurements]
    ratios = [ratio for row in entered if (ratio := ratio_of(row, comparison))]
    return Summary(group, len(entered), sorted(ratios, key=lambda ratio: ratio.value))


def summarize_by(attribute: str, rows: list[Row], comparison: Comparison) -> list[Summary]:
    """One summary for each value of a row's attribute, in order of appearance."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(getattr(row, attribute), []).append(row)
    summaries = [summarize(group, members, comparison) for group, members in groups.items()]
    return [summary for summary in summaries if summary.rows]
