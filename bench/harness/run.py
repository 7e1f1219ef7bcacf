"""Measures a suite's trials in turn, showing progress."""

import argparse
import contextlib
import platform
import sys

from bench import UsageError
from bench.harness import machine
from bench.harness.jobs import Host, Trial
from bench.harness.processes import Processes, RequestError
from bench.harness.timing import Round, measure, new_row
from bench.report.results import Comparison, Results, Row
from bench.report.summary import ratio_of
from bench.report.tables import format_time


def run(trials: list[Trial], comparisons: list[Comparison], options: argparse.Namespace) -> Results:
    """After Ctrl-C, returns the rows finished so far and says so in the setup."""
    setup = {
        "CPU": machine.cpu_name(),
        "threads": str(options.threads),
        "dtype": options.dtype,
        "timing": f"best of {options.rounds} rounds of {options.seconds:g} s",
        "command": options.command_line,
    }
    with (
        (options.output / "libraries.log").open("wb") as log,
        contextlib.closing(Processes(log, options.timeout)) as processes,
    ):
        # A library that cannot be imported should end the run now, not half way through.
        for host in dict.fromkeys(
            contender.host for trial in trials for contender in trial.contenders
        ):
            print(f"starting {host.library}", file=sys.stderr)
            processes.start(host)
        results = Results(setup, _fma_limit(processes, options), comparisons, [])
        try:
            # Each round goes through all the rows. A row's turns are thus far apart in time, and
            # a busy spell on the machine is unlikely to spoil them all.
            for index in range(options.rounds):
                for number, trial in enumerate(trials):
                    row = results.rows[number] if index else new_row(trial)
                    measure(trial, row, processes, Round(index, options.seconds))
                    if not index:
                        results.rows.append(row)
                    place = f"[round {index + 1}/{options.rounds}, row {number + 1}/{len(trials)}]"
                    print(place, _progress(results, row), file=sys.stderr)
                results.fma_limit = max(results.fma_limit, _fma_limit(processes, options))
        except KeyboardInterrupt:
            setup["interrupted"] = f"{len(results.rows)} of {len(trials)} rows had a round or more"
    versions = {"Python": platform.python_version(), **processes.versions}
    setup["versions"] = ", ".join(f"{name} {version}" for name, version in versions.items())
    return results


def broken_rows(trials: list[Trial], rows: list[Row]) -> list[str]:
    """A line for each measurement in which fastconv itself was wrong or failed."""
    return [
        f"{row.full_name}: {contender.name}: {measurement.status}: {measurement.note}"
        for trial, row in zip(trials, rows, strict=False)
        for contender in trial.contenders
        if contender.host.library.startswith("fastconv")
        and (measurement := row.measurements[contender.name]).status not in ("ok", "unsupported")
    ]


def _fma_limit(processes: Processes, options: argparse.Namespace) -> float:
    host = Host("fastconv", options.threads)
    try:
        limit: float = processes.request(host, "fma_limit", options.threads, seconds=10)
    except RequestError as error:
        raise UsageError(f"cannot measure the FMA limit: {error}") from error
    # A vector holds half as many float64 values as float32 ones.
    return limit / 2 if options.dtype == "float64" else limit


def _progress(results: Results, row: Row) -> str:
    ours = next(iter(row.measurements.values()))
    parts = [f"{row.full_name:<48}", f"{format_time(ours):>11}"]
    if ours.speed:
        parts.append(f"{ours.speed / results.fma_limit:4.0%} of FMA limit, {ours.note}")
    for comparison in results.comparisons:
        if ratio := ratio_of(row, comparison):
            parts.append(f"{comparison.subject} {ratio.value:.2f}x {ratio.rival}")
    return "  ".join(parts)
