"""fastconv.compat.dask against the in-memory call, on data that fits in memory."""

import argparse

from bench import UsageError
from bench.harness.jobs import Contender, Host, Trial
from bench.report.results import Comparison
from bench.workloads.convolution.job import fastconv_contender, trial
from bench.workloads.layers.cases import PASSES, Case
from bench.workloads.layers.geometry import Layer

_CHUNKS = 4  # The first two spatial axes are cut in half, so that every chunk has halos.
_METHODS = ("persist", "compute")
# Each layer's spatial rank, its taps along each axis, its channels, and the passes to run.
_LAYERS = [(2, 3, 32, PASSES), (2, 7, 1, ["forward"]), (3, 3, 1, ["forward"])]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--chunk", type=int, default=64, help="MiB a chunk (%(default)s)")
    # The timeout also covers making the operands, which may take gigabytes here.
    parser.set_defaults(dtype="float32", timeout=600.0)


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    if options.chunk < 1:
        raise UsageError("--chunk must be at least 1")
    try:
        from bench.workloads.convolution.chunked import ChunkedJob
    except ModuleNotFoundError as error:
        raise UsageError("this command needs Dask: pip install '.[dask]'") from error

    host = Host("fastconv", options.threads)
    elements = _CHUNKS * options.chunk * 2**20 // 4  # A float32 takes four bytes.
    trials = []
    for rank, taps, channels, passes in _LAYERS:
        layer = _layer(elements, rank, taps, channels)
        half = layer.size[0] // 2
        chunks = (1, half, half, *layer.size[2:], channels)
        for pass_name in passes:
            case = Case(layer, pass_name, "channels_last")
            contenders = [fastconv_contender("in memory", case, options.threads, "auto")]
            contenders += [
                Contender(name, host, ChunkedJob(case, chunks, name)) for name in _METHODS
            ]
            trials.append(trial(case, contenders))
    title = f"The in-memory call, on {_CHUNKS} chunks of about {options.chunk} MiB"
    return trials, [
        *(
            Comparison(f"{name}() against the in-memory call", name, ["in memory"])
            for name in _METHODS
        ),
        Comparison(title, "in memory", []),
    ]


def _layer(elements: int, rank: int, taps: int, channels: int) -> Layer:
    """A layer whose input and output both have about `elements` elements, and even sides."""
    side = int((elements / channels) ** (1 / rank)) // 2 * 2
    family = "x".join([str(taps)] * rank)
    return Layer(
        name=f"{family}-{channels}-channel",
        family=family,
        batch=1,
        in_channels=channels,
        size=(side,) * rank,
        out_channels=channels,
        kernel=(taps,) * rank,
        stride=(1,) * rank,
        padding=(taps // 2,) * rank,
        dilation=(1,) * rank,
        groups=1,
    )
