"""fastconv.compat.scipy against OpenCV's filter2D, on one grey image."""

import argparse
import importlib.util
import itertools

from bench.errors import UsageError
from bench.filters import BOUNDARIES, FilterJob
from bench.jobs import Contender, Host, Trial
from bench.results import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add("--size", type=int, default=1024, help="the image's side (%(default)s)")
    add("--kernel", type=int, nargs="+", default=[3, 7, 15], help="odd sides (3 7 15)")
    add("--boundary", nargs="+", choices=BOUNDARIES, default=list(BOUNDARIES))
    add("--dtype", choices=("float32", "float64"), default="float32")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    if options.size < 1 or any(taps < 1 or taps % 2 == 0 for taps in options.kernel):
        raise UsageError("--size must be positive, and each --kernel positive and odd")
    peers = ["opencv"] if importlib.util.find_spec("cv2") else []
    trials = []
    for taps, boundary in itertools.product(options.kernel, options.boundary):
        contenders = [
            Contender(
                library,
                Host(library, options.threads),
                FilterJob(library, options.size, taps, boundary, options.dtype),
            )
            for library in ["fastconv", *peers]
        ]
        kernel = f"{taps}x{taps}"
        trials.append(Trial(f"image-{kernel}", kernel, "correlate2d", boundary, contenders))
    against = " against OpenCV's filter2D" if peers else " (OpenCV is not installed)"
    return trials, [Comparison("correlate2d" + against, "fastconv", peers)]
