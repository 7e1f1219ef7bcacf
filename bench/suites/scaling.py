"""fastconv against itself: the fixed cost of a call, other dtypes, threads and larger inputs."""

import argparse
from dataclasses import replace

from bench import UsageError
from bench.harness.jobs import Contender, Trial
from bench.libraries.fastconv_adapter import ALGORITHMS
from bench.report.results import WITHIN_TEN_PERCENT, Comparison
from bench.workloads.convolution.job import fastconv_contender, trial
from bench.workloads.layers import selection
from bench.workloads.layers.cases import Case
from bench.workloads.layers.geometry import Layer

_ONE_PRODUCT = Layer("one-product", "overhead", 1, 1, (1, 1), 1, (1, 1), (1, 1), (0, 0), (1, 1), 1)
_COMPARISONS = {
    "overhead": [Comparison("Fixed cost of a call", "overhead", [])],
    "dtypes": [
        Comparison("float64 against float32, direct", "float64", ["float32"], 0.45),
        Comparison("float16 against float32, direct", "float16", ["float32"], 0.85),
    ],
    "threads": [Comparison("Two threads against one", "2 threads", ["1 thread"], 1.8)],
    "size": [
        Comparison("Ten times the batch, per operation", "10x batch", ["1x"], WITHIN_TEN_PERCENT),
        Comparison("Ten times the pixels, per operation", "10x pixels", ["1x"], WITHIN_TEN_PERCENT),
    ],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument("--check", nargs="+", action="extend", choices=_COMPARISONS, help="(all)")
    parser.add_argument("--algorithm", choices=ALGORITHMS, default="auto")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    checks = [check for check in _COMPARISONS if check in (options.check or _COMPARISONS)]
    if "dtypes" in checks and options.dtype != "float32":
        raise UsageError("the dtypes check sets its own dtypes: drop --dtype or narrow --check")
    trials = []
    if "overhead" in checks:
        for case in selection.cases_of(_ONE_PRODUCT, options):
            contender = fastconv_contender("overhead", case, options.threads, options.algorithm)
            trials.append(trial(case, [contender]))
    for case in selection.selected_cases(options):
        if contenders := _contenders(case, checks, options.threads, options.algorithm):
            trials.append(trial(case, contenders))
    return trials, [comparison for check in checks for comparison in _COMPARISONS[check]]


def _contenders(case: Case, checks: list[str], threads: int, algorithm: str) -> list[Contender]:
    contenders = []
    if "size" in checks:
        layer = case.layer
        layers = {
            "1x": layer,
            "10x batch": replace(layer, batch=10 * layer.batch),
            "10x pixels": replace(layer, size=(10 * layer.size[0], *layer.size[1:])),
        }
        for name, scaled in layers.items():
            larger = replace(case, layer=scaled)
            contenders.append(fastconv_contender(name, larger, threads, algorithm))
    if "dtypes" in checks:
        for dtype in ("float32", "float64", "float16"):
            cast = replace(case, dtype=dtype)
            contenders.append(fastconv_contender(dtype, cast, threads, "direct"))
    if "threads" in checks:
        contenders.append(fastconv_contender("2 threads", case, 2, algorithm))
        contenders.append(fastconv_contender("1 thread", case, 1, algorithm))
    return contenders
