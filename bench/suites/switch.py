"""Unchanged calls of scikit-image, with the switch against without it."""

import argparse
import importlib.util

from bench import UsageError
from bench.harness.jobs import Contender, Host, Trial
from bench.report.results import Comparison
from bench.workloads.pictures import FUNCTIONS, PictureJob

_DTYPES = ("float32", "float64")
_LEAST_SIDE = 256  # The template is cut from the picture.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add("--function", nargs="+", action="extend", choices=FUNCTIONS, help="(all)")
    add("--size", type=int, default=2048, help="the picture's side (%(default)s)")
    add("--dtype", choices=_DTYPES, default="float64", help="(%(default)s, as in scikit-image)")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    if not importlib.util.find_spec("skimage"):
        raise UsageError("this command needs scikit-image: pip install '.[bench]'")
    if options.size < _LEAST_SIDE:
        raise UsageError(f"--size must be at least {_LEAST_SIDE}")
    trials = []
    for function in dict.fromkeys(options.function or FUNCTIONS):
        contenders = [
            Contender(
                name,
                Host(library, options.threads),
                PictureJob(function, options.size, options.dtype, library == "fastconv"),
            )
            for name, library in (("switched", "fastconv"), ("unswitched", "skimage"))
        ]
        trials.append(Trial(function, FUNCTIONS[function][0], {}, contenders))
    return trials, [Comparison("scikit-image under the switch", "switched", ["unswitched"])]
