"""Checks and times the contenders of one row, a round at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.cases import Array
from bench.jobs import Contender, Trial
from bench.processes import Processes, RequestError
from bench.results import Measurement, Row

# A peer this far behind another cannot become the fastest through noise alone (seen up to 2x).
_HOPELESS = 3.0


@dataclass(frozen=True)
class Round:
    index: int
    seconds: float  # For each contender.


def new_row(trial: Trial) -> Row:
    results = {entry.name: Measurement(entry.job.flops) for entry in trial.contenders}
    return Row(trial.name, trial.family, trial.pass_name, trial.data_format, results)


def measure(trial: Trial, row: Row, processes: Processes, this_round: Round) -> None:
    """Gives each contender a turn, and keeps in `row` the best times so far."""
    for entry in _turns(trial, row, this_round):
        result, seconds = row.measurements[entry.name], this_round.seconds
        try:
            values, result.note, first = processes.request(entry.host, "prepare", entry.job)
            if result.error is None:
                result.error = _checked_error(entry, values)
            result.seconds = min(first, result.seconds or math.inf)
            if not _is_hopeless(entry, trial, row, 10 * seconds):  # A first call may be cold.
                best = processes.request(entry.host, "best_time", seconds, seconds=seconds)
                result.seconds = min(best, result.seconds)
            processes.request(entry.host, "release")
        except RequestError as failure:
            result.status, result.note, result.seconds = failure.status, str(failure), None


def relative_error(values: Array, expected: Array) -> float:
    distance = math.sqrt(np.square(values - expected).sum())
    return distance / (math.sqrt(np.square(expected).sum()) or 1.0)


def _turns(trial: Trial, row: Row, this_round: Round) -> Iterator[Contender]:
    start = this_round.index % len(trial.contenders)  # No one always goes first.
    for entry in trial.contenders[start:] + trial.contenders[:start]:
        working = row.measurements[entry.name].status == "ok"
        if working and not _is_hopeless(entry, trial, row, this_round.seconds):
            yield entry


def _checked_error(entry: Contender, values: Array) -> float:
    error = relative_error(values, entry.job.expected())
    if not error <= entry.job.tolerance:  # Written so that NaN is wrong too.
        raise RequestError("wrong", f"relative error {error:.1e}")
    return error


def _is_hopeless(entry: Contender, trial: Trial, row: Row, cheap: float) -> bool:
    """Whether a peer is far behind another, with calls of more than `cheap` seconds."""
    peers = [other.name for other in trial.contenders if other.host.library != "fastconv"]
    own = row.measurements[entry.name].seconds
    if entry.name not in peers or own is None:
        return False
    fastest = min(row.measurements[name].seconds or math.inf for name in peers)
    return own > max(_HOPELESS * fastest, cheap)
