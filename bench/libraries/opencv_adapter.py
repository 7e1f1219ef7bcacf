"""OpenCV, which takes part only in the rows of the suites on signals and images."""

import functools
from collections.abc import Callable

import cv2

from bench.harness.jobs import Array
from bench.libraries.opencv_ways import WAYS
from bench.workloads.drop_ins import DropInCase
from bench.workloads.signals import SignalCase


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


def prepare_drop_in(case: DropInCase, way: str) -> Callable[[], Array]:
    return WAYS[way](case)
