"""The relative L2 error of an algorithm beside that of the plain sum, in float32."""

import argparse
import itertools
from dataclasses import replace

from bench.harness.jobs import Contender, Host, Trial
from bench.libraries.fastconv_adapter import ALGORITHMS
from bench.report.results import Comparison
from bench.workloads.convolution.accuracy import PLAIN_SUM, AccuracyJob
from bench.workloads.convolution.job import ConvolutionJob, trial
from bench.workloads.layers import selection
from bench.workloads.layers.cases import VALUES

BOUND = 5e-6  # docs/accuracy.md states this limit.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_row_arguments(parser)
    parser.add_argument("--algorithm", choices=ALGORITHMS, default="winograd", help="(%(default)s)")
    # The error is the same in every round, so one is enough.
    parser.set_defaults(dtype="float32", values=VALUES[0], rounds=1)


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    # One format takes half the time, and the other differs only in the order of some sums.
    options.formats = options.formats or ["channels_last"]
    host = Host("fastconv", options.threads)
    rivals = [] if options.algorithm == PLAIN_SUM else [PLAIN_SUM]
    trials = []
    for case, values in itertools.product(selection.selected_cases(options), VALUES):
        contenders = []
        for name in [options.algorithm, *rivals]:
            job = ConvolutionJob("fastconv", replace(case, values=values), name)
            tolerance = BOUND if name == options.algorithm else job.tolerance
            contenders.append(Contender(name, host, AccuracyJob(job, tolerance)))
        trials.append(trial(case, contenders, values=values))
    title = "Relative L2 error against float64"
    return trials, [Comparison(title, options.algorithm, rivals, quantity="error")]
