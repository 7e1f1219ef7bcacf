"""fastconv.compat.scipy against OpenCV's filter2D, on one grey image."""

import argparse
import importlib.util
import itertools
from collections.abc import Iterator

from bench import UsageError
from bench.harness.jobs import Contender, Host, Trial
from bench.report.results import Comparison
from bench.workloads.filters import BOUNDARIES, FilterCase, FilterJob

# Each peer's adapter, and the module that must be installed for it.
_PEERS = {"opencv": "cv2"}

# A row's name, its family, its labels besides the function, and its call.
_Row = tuple[str, str, dict[str, str], FilterCase]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add("--size", type=int, default=1024, help="the image's side (%(default)s)")
    add("--kernel", type=int, nargs="+", default=[3, 7, 15], help="odd sides (3 7 15)")
    add("--boundary", nargs="+", choices=BOUNDARIES, default=list(BOUNDARIES))
    add("--dtype", choices=("float32", "float64"), default="float32")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    peers = [library for library, module in _PEERS.items() if importlib.util.find_spec(module)]
    trials = []
    for name, family, labels, case in _image_rows(options):
        contenders = [
            Contender(library, Host(library, options.threads), FilterJob(library, case))
            for library in ["fastconv", *peers]
        ]
        trials.append(Trial(name, family, {"function": case.function, **labels}, contenders))
    against = " against OpenCV's filter2D" if peers else " (OpenCV is not installed)"
    return trials, [Comparison("correlate2d" + against, "fastconv", peers)]


def _image_rows(options: argparse.Namespace) -> Iterator[_Row]:
    """Correlations that keep the size of a square image."""
    if options.size < 1 or any(taps < 1 or taps % 2 == 0 for taps in options.kernel):
        raise UsageError("--size must be positive, and each --kernel positive and odd")
    for taps, boundary in itertools.product(options.kernel, options.boundary):
        shapes = ((options.size, options.size), (taps, taps))
        keywords = {"mode": "same", "boundary": boundary}
        case = FilterCase("correlate2d", options.dtype, shapes, keywords)
        yield f"image-{taps}x{taps}", f"{taps}x{taps}", {"boundary": boundary}, case
