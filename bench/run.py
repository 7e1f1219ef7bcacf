"""Measures a suite's trials in turn, showing progress."""

import argparse
import contextlib
import platform
import sys

from bench import machine
from bench.errors import UsageError
from bench.jobs import Host, Trial
from bench.processes import Processes, RequestError
from bench.results import Comparison, Report, Row
from bench.summary import ratio_of
from bench.tables import format_time
from bench.timing import Round, measure, new_row


def run(trials: list[Trial], comparisons: list[Comparison], options: argparse.Namespace) -> Report:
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
        for host in dict.fromkeys(entry.host for trial in trials for entry in trial.contenders):
            print(f"starting {host.library}", file=sys.stderr)
            processes.start(host)
        report = Report(setup, _fma_limit(processes, options), comparisons, [])
        try:
            # A round sweeps all rows, so a busy spell on the machine spoils one turn of a row.
            for index in range(options.rounds):
                for number, trial in enumerate(trials):
                    row = report.rows[number] if index else new_row(trial)
                    measure(trial, row, processes, Round(index, options.seconds))
                    if not index:
                        report.rows.append(row)
                    place = f"[round {index + 1}/{options.rounds}, row {number + 1}/{len(trials)}]"
                    print(place, _progress(report, row), file=sys.stderr)
                report.fma_limit = max(report.fma_limit, _fma_limit(processes, options))
        except KeyboardInterrupt:
            setup["interrupted"] = f"{len(report.rows)} of {len(trials)} rows had a round or more"
    versions = {"Python": platform.python_version(), **processes.versions}
    setup["versions"] = ", ".join(f"{name} {version}" for name, version in versions.items())
    return report


def broken_rows(trials: list[Trial], rows: list[Row]) -> list[str]:
    """Where fastconv itself was wrong or failed."""
    return [
        f"{row.label}: {entry.name}: {result.status}: {result.note}"
        for trial, row in zip(trials, rows, strict=False)
        for entry in trial.contenders
        if entry.host.library == "fastconv"
        and (result := row.measurements[entry.name]).status not in ("ok", "unsupported")
    ]


def _fma_limit(processes: Processes, options: argparse.Namespace) -> float:
    host = Host("fastconv", options.threads)
    try:
        limit: float = processes.request(host, "fma_limit", options.threads, seconds=10)
    except RequestError as error:
        raise UsageError(f"cannot measure the FMA limit: {error}") from error
    return limit / 2 if options.dtype == "float64" else limit  # Half as many lanes.


def _progress(report: Report, row: Row) -> str:
    ours = next(iter(row.measurements.values()))
    parts = [f"{row.label:<48}", f"{format_time(ours):>11}"]
    if ours.speed:
        parts.append(f"{ours.speed / report.fma_limit:4.0%} of FMA limit, {ours.note}")
    for comparison in report.comparisons:
        if ratio := ratio_of(row, comparison):
            parts.append(f"{comparison.subject} {ratio.value:.2f}x {ratio.rival}")
    return "  ".join(parts)
