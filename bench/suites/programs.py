"""Whole imaging programs, unchanged, with the switch against without it."""

import argparse
import importlib.util

from bench import UsageError
from bench.harness.jobs import Contender, Host, Trial
from bench.report.results import Comparison
from bench.workloads.programs.inputs import INPUTS
from bench.workloads.programs.job import ProgramJob

_LEAST_SIDE = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add("--program", nargs="+", action="extend", choices=INPUTS, help="(all)")
    add("--size", type=int, default=2048, help="an image's side (%(default)s)")
    parser.set_defaults(dtype="as in each program", rounds=1, timeout=600.0)


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    if not all(map(importlib.util.find_spec, ("astropy", "skimage"))):
        raise UsageError("this command needs astropy and scikit-image: pip install '.[bench]'")
    if options.size < _LEAST_SIDE:
        raise UsageError(f"--size must be at least {_LEAST_SIDE}")
    trials = []
    for program in dict.fromkeys(options.program or INPUTS):
        contenders = [
            Contender(
                name,
                Host(library, options.threads, keeps_heap=False),
                ProgramJob(program, options.size, library == "fastconv"),
            )
            for name, library in (("switched", "fastconv"), ("unswitched", "skimage"))
        ]
        trials.append(Trial(program, program, {}, contenders))
    return trials, [Comparison("Whole programs under the switch", "switched", ["unswitched"])]
