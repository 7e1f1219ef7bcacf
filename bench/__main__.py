"""Benchmarks fastconv. `python -m bench COMMAND --help` lists a command's options."""

import argparse
import math
import shlex
import sys
from pathlib import Path

from bench import accuracy, chunked, machine
from bench.errors import UsageError
from bench.output import write_output
from bench.results import load_report
from bench.run import broken_rows, run
from bench.suites import auto, col2im, filters, layers, networks, scaling

SUITES = {
    "layers": layers,
    "auto": auto,
    "col2im": col2im,
    "filters": filters,
    "networks": networks,
    "scaling": scaling,
}


def main(arguments: list[str]) -> int:
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["layers", *arguments]
    options = _parser().parse_args(arguments)
    options.command_line = shlex.join(["python", "-m", "bench", *arguments])
    actions = {"accuracy": accuracy.run, "dask": chunked.run, "report": _redraw}
    action = actions.get(options.command, _measure)
    try:
        return action(options)
    except (UsageError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _measure(options: argparse.Namespace) -> int:
    trials, comparisons = SUITES[options.command].plan(options)
    if not trials:
        raise UsageError(f"none of the chosen rows suits the {options.command} command")
    options.output.mkdir(parents=True, exist_ok=True)
    report = run(trials, comparisons, options)
    report.save(options.output / "results.json")
    write_output(report, options.output)
    print(f"wrote {options.output / 'results.json'}")
    broken = broken_rows(trials, report.rows)
    for line in broken:
        print(f"error: {line}", file=sys.stderr)
    return 130 if "interrupted" in report.setup else int(bool(broken))


def _redraw(options: argparse.Namespace) -> int:
    report = load_report(options.results)
    folder = options.output or options.results.parent
    folder.mkdir(parents=True, exist_ok=True)
    write_output(report, folder)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, suite in SUITES.items():
        command = commands.add_parser(name, help=suite.__doc__, description=suite.__doc__)
        suite.add_arguments(command)
        add = command.add_argument_group("timing and output").add_argument
        add("--threads", type=_count, default=machine.available_cpus(), help="(%(default)s)")
        add("--rounds", type=_count, default=3, help="sweeps over all rows (%(default)s)")
        add("--seconds", type=_duration, default=0.03, help="a contender a round (%(default)s)")
        add("--timeout", type=_duration, default=30.0, help="seconds a call (%(default)s)")
        add("--output", type=Path, default=Path("build/bench", name), help="(%(default)s)")
    accuracy.add_arguments(
        commands.add_parser("accuracy", help=accuracy.__doc__, description=accuracy.__doc__)
    )
    chunked.add_arguments(
        commands.add_parser("dask", help=chunked.__doc__, description=chunked.__doc__)
    )
    report = commands.add_parser("report", help="Redraws the tables and charts of a saved run.")
    report.add_argument("results", type=Path, help="a results.json")
    report.add_argument("--output", type=Path, help="a folder (that of the results)")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, got {text!r}")
    return int(text)


def _duration(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"expected seconds above 0, got {text!r}")
    return seconds


if __name__ == "__main__":
    # Names and "µs" must not end a long run on a terminal that cannot show them.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))
