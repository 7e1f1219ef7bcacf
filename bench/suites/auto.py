"""The choice of "auto" against each named algorithm that it may choose."""

import argparse

from bench import selection
from bench.cases import Case
from bench.convolution import ConvolutionJob, trial
from bench.jobs import Contender, Host, Trial
from bench.results import WITHIN_TEN_PERCENT, Comparison

_STRATEGIES = ["col2im_contraction", "col2im_shards"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument("--packed", action="store_true", help="give every call a PackedFilter")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    host = Host("fastconv", options.threads)
    trials = []
    for case in selection.selected_cases(options):
        contenders = [
            Contender(name, host, ConvolutionJob("fastconv", case, name, options.packed))
            for name in ["auto", *candidates(case)]
        ]
        trials.append(trial(case, contenders))
    title = f"auto against the best algorithm{', packed' if options.packed else ''}"
    rivals = ["direct", "winograd", *_STRATEGIES]
    return trials, [Comparison(title, "auto", rivals, WITHIN_TEN_PERCENT)]


def candidates(case: Case) -> list[str]:
    """The algorithms that "auto" is documented to choose from."""
    layer, names = case.layer, ["direct"]
    narrowest = min(layer.in_channels, layer.out_channels) // layer.groups
    if case.dtype != "float64" and narrowest >= 16:
        names.append("winograd")
    if case.pass_name == "backprop_input":
        names += _STRATEGIES
    return names
