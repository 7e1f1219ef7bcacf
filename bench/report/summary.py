"""Ratios of rows, and their geometric means."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from bench.report.results import Comparison, Row


@dataclass(frozen=True)
class Ratio:
    row: Row
    value: float
    rival: str


@dataclass(frozen=True)
class Summary:
    group: str
    rows: int
    # The worst comes first. A row has no ratio if the subject or all its rivals have no time.
    ratios: list[Ratio]

    @property
    def geometric_mean(self) -> float:
        return statistics.geometric_mean(ratio.value for ratio in self.ratios)

    def share_reaching(self, threshold: float) -> float:
        """Rows without a ratio count as misses."""
        return sum(ratio.value >= threshold for ratio in self.ratios) / self.rows


def ratio_of(row: Row, comparison: Comparison) -> Ratio | None:
    speeds = {
        name: measurement.speed
        for name, measurement in row.measurements.items()
        if measurement.speed
    }
    rivals = [name for name in comparison.rivals if name in speeds]
    if comparison.quantity != "speed" or comparison.subject not in speeds or not rivals:
        return None
    fastest = max(rivals, key=speeds.__getitem__)
    return Ratio(row, speeds[comparison.subject] / speeds[fastest], fastest)


def summarize(group: str, rows: list[Row], comparison: Comparison) -> Summary:
    """Covers the rows in which the subject was entered."""
    entered = [row for row in rows if comparison.subject in row.measurements]
    ratios = [ratio for row in entered if (ratio := ratio_of(row, comparison))]
    return Summary(group, len(entered), sorted(ratios, key=lambda ratio: ratio.value))


def summarize_families(rows: list[Row], comparison: Comparison) -> list[Summary]:
    return _summarize_groups(lambda row: row.family, rows, comparison)


def summarize_label(label: str, rows: list[Row], comparison: Comparison) -> list[Summary]:
    labelled = [row for row in rows if label in row.labels]
    return _summarize_groups(lambda row: row.labels[label], labelled, comparison)


def _summarize_groups(
    group_of: Callable[[Row], str], rows: list[Row], comparison: Comparison
) -> list[Summary]:
    """One summary for each group, in order of appearance."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(group_of(row), []).append(row)
    summaries = [summarize(group, members, comparison) for group, members in groups.items()]
    return [summary for summary in summaries if summary.rows]
