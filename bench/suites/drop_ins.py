"""The drop-ins against the fastest way that NumPy, SciPy or OpenCV has to the same result."""

import argparse
import fnmatch
import importlib.util
from collections.abc import Iterator

from bench import UsageError
from bench.harness.jobs import Contender, Host, Trial
from bench.report.results import Comparison
from bench.workloads.drop_ins import DropInCase, DropInJob, read_rows

# OpenCV's function for a whole filter of SciPy's, on two axes.
_WHOLE_FILTERS = {"gaussian_filter": "GaussianBlur", "uniform_filter": "blur", "sobel": "Sobel"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add("--family", nargs="+", action="extend", help="patterns such as '1-D*' (all)")
    add("--row", nargs="+", action="extend", help="patterns such as '*sobel*' (all)")
    parser.set_defaults(dtype="as in each row")


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    if not importlib.util.find_spec("scipy"):
        raise UsageError("this command needs SciPy: pip install '.[bench]'")
    has_opencv = bool(importlib.util.find_spec("cv2"))
    trials = []
    for case in read_rows():
        if _matches(case.family, options.family) and _matches(case.name, options.row):
            contenders = [
                Contender(way, Host(library, options.threads), DropInJob(library, way, case))
                for library, way in _ways(case)
                if has_opencv or library != "opencv"
            ]
            trials.append(Trial(case.name, case.family, {}, contenders))
    peers = dict.fromkeys(peer.name for trial in trials for peer in trial.contenders[1:])
    libraries = "NumPy, SciPy or OpenCV" if has_opencv else "NumPy or SciPy (no OpenCV here)"
    return trials, [
        Comparison(f"Drop-ins against the fastest way in {libraries}", "fastconv", list(peers)),
        Comparison("Drop-ins against the original function", "fastconv", ["original"]),
    ]


def _matches(text: str, patterns: list[str] | None) -> bool:
    return any(fnmatch.fnmatchcase(text, pattern) for pattern in patterns or ["*"])


def _ways(case: DropInCase) -> Iterator[tuple[str, str]]:
    """Each library that can give the row's result, with a name for how."""
    yield "fastconv", "fastconv"
    yield "scipy", "original"
    if case.is_mean:
        yield "scipy", "uniform_filter1d"
    if case.mode in ("full", "same", "valid") and case.boundary is None:
        yield from (("scipy", way) for way in ("fftconvolve", "oaconvolve") if way != case.function)
    if not case.kernel:
        yield "opencv", "sepFilter2D"
        if len(case.shape) == 2:
            yield "opencv", _WHOLE_FILTERS[case.function]
    elif len(case.shape) < 3 or case.mode == "reflect":
        yield "opencv", "filter2D"
