"""fastconv against the fastest installed peer, for each layer, pass and format (the default)."""

import argparse

from bench import UsageError
from bench.harness.jobs import Contender, Host, Trial
from bench.libraries import PEERS
from bench.libraries.fastconv_adapter import ALGORITHMS
from bench.report.results import Comparison
from bench.workloads.convolution.job import ConvolutionJob, fastconv_contender, trial
from bench.workloads.layers import selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument(
        "--peer", nargs="+", action="extend", choices=[*PEERS, "none"], help="(all installed)"
    )
    parser.add_argument("--algorithm", choices=ALGORITHMS, default="auto")
    parser.add_argument("--packed", action="store_true", help="also time PackedFilter")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    peers = _chosen_peers(options.peer)
    trials = []
    for case in selection.selected_cases(options):
        ours = fastconv_contender("fastconv", case, options.threads, options.algorithm)
        contenders = [ours]
        if options.packed and case.pass_name != "backprop_filter":
            job = ConvolutionJob("fastconv", case, options.algorithm, packed=True)
            contenders.append(Contender("packed", ours.host, job))
        for name in peers:
            peer = PEERS[name]
            if case.data_format in peer.formats:
                host = Host(peer.library, options.threads, peer.environment)
                contenders.append(Contender(name, host, ConvolutionJob(peer.library, case)))
        trials.append(trial(case, contenders))
    title = "Layers" if options.algorithm == "auto" else f"Layers by {options.algorithm}"
    against = " against the fastest peer" if peers else ""
    comparisons = [Comparison(title + against, "fastconv", peers)]
    if options.packed:
        comparisons.append(Comparison("PackedFilter" + against, "packed", peers))
    return trials, comparisons


def _chosen_peers(names: list[str] | None) -> list[str]:
    if names is None:
        return [name for name, peer in PEERS.items() if peer.installed]
    chosen = [name for name in PEERS if name in names]
    for name in chosen:
        if not PEERS[name].installed:
            raise UsageError(f"{name} is not installed: pip install '.[bench]'")
    return chosen
