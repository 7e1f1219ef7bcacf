"""algorithm="col2im" against TensorFlow's col2im kernel, and against its own two strategies."""

import argparse

from bench import selection
from bench.cases import Case
from bench.convolution import ConvolutionJob, fastconv_contender, trial
from bench.jobs import Contender, Host, Trial
from bench.libraries import PEERS
from bench.results import WITHIN_TEN_PERCENT, Comparison

_STRATEGIES = ["col2im_contraction", "col2im_shards"]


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
    """Whether TensorFlow's kernel takes the case, and call overhead does not decide it."""
    layer = case.layer
    plain = layer.rank == 2 and layer.groups == 1 and max(layer.dilation) == 1
    gradient = case.pass_name == "backprop_input" and case.channels_last
    return plain and gradient and layer.family != "tiny"
