"""OpenCV, which takes part only in the rows of the suites on signals and images."""

import functools
from collections.abc import Callable

import cv2

from bench.harness.jobs import Array
from bench.libraries.opencv_ways import WAYS
from bench.workloads.drop_ins import DropInCase
from bench.workloads.signals import SignalCase
from bench.workloads.windows import WindowCase


def start(threads: int) -> str:
    cv2.setNumThreads(threads)
    return str(cv2.__version__)


def prepare_signal(case: SignalCase) -> Callable[[], Array]:
    """For one channel and zero padding. A signal is an image of one row."""
    data, w = case.operands()
    image, kernel = data.reshape(-1, case.size[-1]), w.reshape(-1, case.kernel[-1])
    anchor = ((kernel.shape[1] - 1) // 2, (kernel.shape[0] - 1) // 2)
    return functools.partial(
        cv2.filter2D, image, -1, kernel, anchor=anchor, borderType=cv2.BORDER_CONSTANT
    )


def prepare_window(case: WindowCase) -> Callable[[], Array]:
    data, footprint = case.data(), case.footprint.astype("u1")
    if case.function == "median_filter":
        return functools.partial(cv2.medianBlur, data, len(footprint))
    if case.function == "grey_erosion":
        return functools.partial(cv2.erode, data, footprint, borderType=cv2.BORDER_REPLICATE)
    operation = cv2.MORPH_OPEN if case.function.endswith("opening") else cv2.MORPH_TOPHAT
    border = {"borderValue": 0} if case.dtype == "bool" else {"borderType": cv2.BORDER_REPLICATE}
    image = data.view("u1") if case.dtype == "bool" else data
    return functools.partial(cv2.morphologyEx, image, operation, footprint, **border)


def prepare_drop_in(case: DropInCase, way: str) -> Callable[[], Array]:
    return WAYS[way](case)
