"""algorithm="col2im" against TensorFlow's col2im kernel, and against its own two strategies."""

import argparse

from bench.harness.jobs import Contender, Host, Trial
from bench.libraries import PEERS
from bench.libraries.fastconv_adapter import strategies
from bench.report.results import WITHIN_TEN_PERCENT, Comparison
from bench.workloads.convolution.job import ConvolutionJob, fastconv_contender, trial
from bench.workloads.layers import selection
from bench.workloads.layers.cases import Case

_STRATEGIES = strategies("col2im")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    peer = PEERS["tensorflow"]
    host = Host(peer.library, options.threads, peer.environment)
    trials = []
    for case in filter(is_comparable, selection.selected_cases(options)):
        contenders = [
            fastconv_contender(name, case, options.threads, name)
            for name in ["col2im", *_STRATEGIES]
        ]
        if peer.installed:
            contenders.append(Contender("tensorflow", host, ConvolutionJob(peer.library, case)))
        trials.append(trial(case, contenders))
    return trials, [
        Comparison("col2im against TensorFlow's", "col2im", ["tensorflow"]),
        Comparison("col2im against its better strategy", "col2im", _STRATEGIES, WITHIN_TEN_PERCENT),
    ]


def is_comparable(case: Case) -> bool:
    """Whether TensorFlow's kernel takes the case, and the case is large enough to time it."""
    layer = case.layer
    plain = layer.rank == 2 and layer.groups == 1 and max(layer.dilation) == 1
    gradient = case.pass_name == "backprop_input" and case.channels_last
    return plain and gradient and layer.family != "tiny"
