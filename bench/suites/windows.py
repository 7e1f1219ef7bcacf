"""Medians and morphology against OpenCV or SciPy, and resampling and astropy against themselves."""

import argparse
import fnmatch
import importlib.util
import itertools

from bench import UsageError
from bench.harness.jobs import Contender, Host, Trial
from bench.report.results import Comparison
from bench.workloads.windows import WindowCase, WindowJob

_IMAGE_TYPES = "uint8 uint16 float32"
# The family, the function, the dtypes and the windows. OpenCV can do the first rows.
_FOR_OPENCV = [
    ("median", "median_filter", _IMAGE_TYPES, "3x3 5x5"),
    ("median", "median_filter", "uint8", "7x7 15x15 31x31"),
    ("erosion", "grey_erosion", f"{_IMAGE_TYPES} float64", "3x3 7x7 51x51 disk2 disk5 disk15"),
    ("top-hat", "white_tophat", _IMAGE_TYPES, "15x15"),
    ("binary opening", "binary_opening", "bool", "3x3 disk2 disk5 disk15"),
]
_FOR_SCIPY = [
    ("small median", "median_filter", "float64", "3x3 5x5"),
    ("small median", "median_filter", f"{_IMAGE_TYPES} float64", "disk2 3x3x3"),
    ("large median", "median_filter", "uint16 float32 float64", "7x7 disk5 5x5x5"),
    ("large median", "median_filter", "uint8", "disk5"),
    ("large median", "median_filter", "float32", "15x15"),
    ("3-D morphology", "grey_erosion", _IMAGE_TYPES, "3x3x3 ball3"),
    ("3-D morphology", "binary_opening", "bool", "ball1 ball3"),
]
_SUMS = [
    ("decimation", "resample_poly", "float32 float64", "1/2 1/4"),
    ("resampling", "resample_poly", "float32 float64", "160/147 160/441"),
    ("astropy", "convolve", "float64", "13x13"),
]
# Each comparison's rows, and the ways of its two contenders with their libraries.
_PARTS = [
    ("Medians and morphology against OpenCV", _FOR_OPENCV, ("drop-in", "opencv", "opencv")),
    ("Those that OpenCV lacks, against SciPy", _FOR_SCIPY, ("fastconv", "original", "skimage")),
    ("Resampling and astropy under the switch", _SUMS, ("switched", "original", "skimage")),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add("--row", nargs="+", action="extend", help="patterns such as 'median*' (all)")
    parser.set_defaults(dtype="as in each row", rounds=2, timeout=300.0)


def plan(options: argparse.Namespace) -> tuple[list[Trial], list[Comparison]]:
    if not all(map(importlib.util.find_spec, ("astropy", "skimage"))):
        raise UsageError("this command needs astropy and scikit-image: pip install '.[bench]'")
    trials, comparisons = [], []
    for title, rows, (ours, theirs, library) in _PARTS:
        comparisons.append(Comparison(title, ours, [theirs]))
        for family, function, dtypes, windows in rows:
            for window, dtype in itertools.product(windows.split(), dtypes.split()):
                case = WindowCase(function, dtype, window)
                contenders = [
                    Contender(ours, Host("fastconv", options.threads), WindowJob(ours, case))
                ]
                if library != "opencv" or importlib.util.find_spec("cv2"):
                    contenders.append(
                        Contender(theirs, Host(library, options.threads), WindowJob(theirs, case))
                    )
                if any(fnmatch.fnmatchcase(case.name, pattern) for pattern in options.row or ["*"]):
                    trials.append(Trial(case.name, family, {}, contenders))
    return trials, comparisons
