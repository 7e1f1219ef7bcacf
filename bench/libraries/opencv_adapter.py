"""OpenCV, which enters the image filter rows alone."""

import functools
from collections.abc import Callable

import cv2

from bench.cases import Array
from bench.filters import FilterJob

_BORDERS = {"fill": cv2.BORDER_CONSTANT, "symm": cv2.BORDER_REFLECT}


def start(threads: int) -> str:
    cv2.setNumThreads(threads)
    return str(cv2.__version__)


def prepare_filter(job: FilterJob) -> Callable[[], Array]:
    image, kernel = job.operands()
    return functools.partial(cv2.filter2D, image, -1, kernel, borderType=_BORDERS[job.boundary])
