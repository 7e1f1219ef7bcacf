"""The examples' U-Net and ResNet-18 against the peers: summed convolutions, and whole steps."""

import argparse
from collections.abc import Callable, Iterator

from bench import UsageError
from bench.harness.jobs import Contender, Host, Job, Trial
from bench.libraries import PEERS
from bench.report.results import Comparison
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import FORMATS, Case
from bench.workloads.networks import passes
from bench.workloads.networks.summed import SummedJob

_NETWORKS = ("unet", "resnet18")
_RIVALS = ["torch", "torch-channels-last", "torch-channels-first", "onnxruntime"]

# A contender's name, its library and its job.
_Entry = tuple[str, str, Job]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--network", nargs="+", action="extend", choices=_NETWORKS, help="(both)")
    parser.set_defaults(dtype="float32")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    trials = []
    for network, family, pass_name, data_format, entries in _rows():
        contenders = [
            Contender(name, Host(library, options.threads), job)
            for name, library, job in entries
            if library == "fastconv" or PEERS[library].installed
        ]
        if network in (options.network or _NETWORKS):
            labels = {"pass_name": pass_name, "data_format": data_format}
            trials.append(Trial(f"{network}-{family}", family, labels, contenders))
    return trials, [
        Comparison("U-Net's convolutions, one training step", "training", _RIVALS, 1.8),
        Comparison("ResNet-18's convolutions, batch 1", "inference", _RIVALS, 1.5),
        Comparison("Whole steps against the fastest peer", "example", _RIVALS),
        Comparison("Whole steps' times", "example", []),
    ]


def _rows() -> Iterator[tuple[str, str, str, str, list[_Entry]]]:
    try:  # Only this command needs the examples' libraries.
        from bench.workloads.networks.whole import InferenceJob, TrainingJob
    except ModuleNotFoundError as error:
        raise UsageError(f"{error}: pip install '.[bench,examples]'") from error

    for data_format in FORMATS:
        entries = _summed("training", passes.unet_training(data_format), packed=False)
        yield "unet", "convolutions", "training", data_format, entries
    yield "unet", "whole", "training", "channels_first", _whole(TrainingJob)

    # ONNX Runtime runs the whole network in every row. If it ran the convolutions one by one,
    # each would pay for two changes of layout that it avoids within a network.
    runtime: _Entry = ("onnxruntime", "onnxruntime", InferenceJob("onnxruntime", "channels_first"))
    for data_format in FORMATS:
        entries = _summed("inference", passes.resnet_inference(data_format), packed=True)
        yield "resnet18", "convolutions", "inference", data_format, [*entries, runtime]
    yield "resnet18", "whole", "inference", "channels_last", [*_whole(InferenceJob), runtime]


def _summed(subject: str, cases: tuple[Case, ...], packed: bool) -> list[_Entry]:
    def job(library: str) -> Job:
        return SummedJob(tuple(ConvolutionJob(library, case, packed=packed) for case in cases))

    return [(subject, "fastconv", job("fastconv")), ("torch", "torch", job("torch"))]


def _whole(job: Callable[[str, str], Job]) -> list[_Entry]:
    """The example runs in the format that suits it, so PyTorch is timed in both."""
    peers = [(f"torch-{name.replace('_', '-')}", "torch", job("torch", name)) for name in FORMATS]
    return [("example", "fastconv", job("fastconv", "")), *peers]
