"""Checks and times the contenders of one row, a round at a time."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.harness.jobs import Array, Contender, Trial
from bench.harness.processes import Processes, RequestError
from bench.report.results import Measurement, Row

# A peer that is this many times slower than another is not timed again. Noise has been seen to
# change a time by up to a factor of two, so it cannot explain such a gap.
_HOPELESS = 3.0


@dataclass(frozen=True)
class Round:
    index: int
    seconds: float  # The length of each contender's turn.


def new_row(trial: Trial) -> Row:
    measurements = {
        contender.name: Measurement(contender.job.flops) for contender in trial.contenders
    }
    return Row(trial.name, trial.family, trial.labels, measurements)


def measure(trial: Trial, row: Row, processes: Processes, this_round: Round) -> None:
    """Gives each contender a turn, and keeps in `row` the best times so far."""
    for contender in _turns(trial, row, this_round):
        measurement, seconds = row.measurements[contender.name], this_round.seconds
        request = functools.partial(processes.request, contender.host)
        try:
            check = measurement.error is None
            values, measurement.note, first = request("prepare", contender.job, check)
            if check:
                measurement.error = _checked_error(contender, values)
            measurement.seconds = min(first, measurement.seconds or math.inf)
            # A first call may be slow only because it is the first, so the limit is higher here.
            if not _is_hopeless(contender, trial, row, 10 * seconds):
                best = request("best_time", seconds, seconds=seconds)
                measurement.seconds = min(best, measurement.seconds)
            request("release")
        except RequestError as failure:
            measurement.status, measurement.note = failure.status, str(failure)
            measurement.seconds = None


def relative_error(values: Array, expected: Array) -> float:
    distance = math.sqrt(np.square(values - expected).sum())
    return distance / (math.sqrt(np.square(expected).sum()) or 1.0)


def _turns(trial: Trial, row: Row, this_round: Round) -> Iterator[Contender]:
    start = this_round.index % len(trial.contenders)  # The contenders take turns to go first.
    for contender in trial.contenders[start:] + trial.contenders[:start]:
        working = row.measurements[contender.name].status == "ok"
        if working and not _is_hopeless(contender, trial, row, this_round.seconds):
            yield contender


def _checked_error(contender: Contender, values: Array) -> float:
    error = relative_error(values, contender.job.expected())
    if not error <= contender.job.tolerance:  # Unlike `>`, this also catches NaN.
        raise RequestError(
            "wrong", f"relative error {error:.1e}, above {contender.job.tolerance:g}"
        )
    return error


def _is_hopeless(contender: Contender, trial: Trial, row: Row, cheap: float) -> bool:
    """Whether this is a peer far behind another. Calls of up to `cheap` seconds never are."""
    peers = [other.name for other in trial.contenders if other.host.library != "fastconv"]
    own = row.measurements[contender.name].seconds
    if contender.name not in peers or own is None:
        return False
    fastest = min(row.measurements[name].seconds or math.inf for name in peers)
    return own > max(_HOPELESS * fastest, cheap)
