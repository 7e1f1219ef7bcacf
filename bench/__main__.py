"""Benchmarks fastconv. `python -m bench COMMAND --help` lists a command's options."""

import argparse
import importlib.util
import math
import shlex
import sys
from pathlib import Path

from bench import UsageError, in_order, never_slower, prices
from bench.harness import machine
from bench.harness.run import broken_rows, run
from bench.report import write_report
from bench.report.results import load_results
from bench.suites import (
    accuracy,
    auto,
    col2im,
    dask,
    drop_ins,
    layers,
    models,
    programs,
    scaling,
    signals,
    switch,
    windows,
)

SUITES = {
    "layers": layers,
    "auto": auto,
    "col2im": col2im,
    "drop-ins": drop_ins,
    "windows": windows,
    "switch": switch,
    "programs": programs,
    "models": models,
    "scaling": scaling,
    "signals": signals,
    "accuracy": accuracy,
    "dask": dask,
}


def main(arguments: list[str]) -> int:
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["layers", *arguments]
    options = _parser().parse_args(arguments)
    options.command_line = shlex.join(["python", "-m", "bench", *arguments])
    actions = {
        "report": _redraw,
        "overview": _draw_overview,
        "prices": prices.run,
        "never-slower": never_slower.run,
        "in-order": in_order.run,
    }
    try:
        return actions.get(options.command, _measure)(options)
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
    results = run(trials, comparisons, options)
    results.save(options.output / "results.json")
    write_report(results, options.output)
    print(f"wrote {options.output / 'results.json'}")
    broken = broken_rows(trials, results.rows)
    for line in broken:
        print(f"error: {line}", file=sys.stderr)
    return 130 if "interrupted" in results.setup else int(bool(broken))


def _redraw(options: argparse.Namespace) -> int:
    results = load_results(options.results)
    folder = options.output or options.results.parent
    folder.mkdir(parents=True, exist_ok=True)
    write_report(results, folder)
    return 0


def _draw_overview(options: argparse.Namespace) -> int:
    runs = [load_results(path) for path in options.results]
    if not importlib.util.find_spec("matplotlib"):
        raise UsageError("this command needs matplotlib: pip install '.[bench]'")
    from bench.report.chart import draw_chart

    draw_chart([(run, run.comparisons[0]) for run in runs], options.output, options.cpu)
    print(f"wrote {options.output}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, suite in SUITES.items():
        command = commands.add_parser(name, help=suite.__doc__, description=suite.__doc__)
        add = command.add_argument_group("timing and output").add_argument
        add("--threads", type=_count, default=machine.available_cpus(), help="(%(default)s)")
        add("--rounds", type=_count, default=3, help="sweeps over all rows (%(default)s)")
        add("--seconds", type=_duration, default=0.03, help="length of a turn (%(default)s)")
        add("--timeout", type=_duration, default=30.0, help="seconds a call (%(default)s)")
        add("--output", type=Path, default=Path("build/bench", name), help="(%(default)s)")
        suite.add_arguments(command)  # This comes last so that it can change those defaults.
    prices.add_arguments(commands.add_parser("prices", help=prices.__doc__))
    never_slower.add_arguments(commands.add_parser("never-slower", help=never_slower.__doc__))
    in_order.add_arguments(commands.add_parser("in-order", help=in_order.__doc__))
    report = commands.add_parser("report", help="Redraws the tables and charts of a saved run.")
    report.add_argument("results", type=Path, help="a results.json")
    report.add_argument("--output", type=Path, help="a folder (that of the results)")
    overview = commands.add_parser("overview", help="Draws several saved runs in one chart.")
    overview.add_argument("results", type=Path, nargs="+", help="a results.json for each panel")
    overview.add_argument("--output", type=Path, default=Path("overview.png"), help="(%(default)s)")
    overview.add_argument("--cpu", help="a fuller name for the CPU than the system gave")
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
    # A terminal that cannot show "µs" or a layer's name must not end a long run with an error.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(main(sys.argv[1:]))
