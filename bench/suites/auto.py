"""The choice of "auto" against each algorithm that it weighed."""

import argparse
from dataclasses import replace

from bench.harness.jobs import Contender, Host, Trial
from bench.libraries.fastconv_adapter import ALGORITHMS, strategies, weighed_by_auto
from bench.report.results import WITHIN_TEN_PERCENT, Comparison
from bench.workloads.convolution.job import ConvolutionJob, trial
from bench.workloads.layers import selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument("--packed", action="store_true", help="give every call a PackedFilter")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    host = Host("fastconv", options.threads)
    trials = []
    for case in selection.selected_cases(options):
        job = ConvolutionJob("fastconv", case, "auto", options.packed)
        contenders = [
            Contender(name, host, replace(job, algorithm=name)) for name in ["auto", *_rivals(job)]
        ]
        trials.append(trial(case, contenders))
    title = f"auto against the best algorithm{', packed' if options.packed else ''}"
    rivals = [name for name in ALGORITHMS if name != "auto"]
    return trials, [Comparison(title, "auto", rivals, WITHIN_TEN_PERCENT)]


def _rivals(job: ConvolutionJob) -> list[str]:
    """An algorithm with strategies enters once for each, since "auto" also chooses among those."""
    names = [name for weighed in weighed_by_auto(job) for name in strategies(weighed) or [weighed]]
    return sorted(names, key=ALGORITHMS.index)
