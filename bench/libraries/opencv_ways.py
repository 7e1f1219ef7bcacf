"""OpenCV's ways to the results of NumPy's and SciPy's functions.

Kernels are made ahead. What must be done to the data or the result is part of the timed call.
"""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from bench.harness.jobs import Array
from bench.workloads.drop_ins import DropInCase

Call = Callable[[], Array]

_BORDERS = {
    "reflect": cv2.BORDER_REFLECT,
    "symm": cv2.BORDER_REFLECT,
    "nearest": cv2.BORDER_REPLICATE,
}


def _border(case: DropInCase) -> int:
    return _BORDERS.get(case.boundary or case.mode, cv2.BORDER_CONSTANT)


def _filter2d(case: DropInCase) -> Call:
    data, kernel = case.operands()
    flip = "convolve" in case.function
    kernel = np.ascontiguousarray(np.flip(kernel) if flip else kernel.conj())
    if data.ndim == 3:
        return functools.partial(_plane_by_plane, data, kernel, _border(case))
    kernel = kernel[:, None] if case.axis == 0 else np.atleast_2d(kernel)
    image = np.atleast_2d(data)
    reach = [taps - 1 for taps in kernel.shape]
    # The taps that precede each result, the zeros to add after the data, and the results to keep.
    before = [(n + flip) // 2 for n in reach]
    after, kept = [0, 0], (slice(None), slice(None))
    if case.mode == "full":
        before = after = reach
    elif case.mode == "valid":
        before, kept = [0, 0], (slice(-reach[0] or None), slice(-reach[1] or None))
    options = {"anchor": before[::-1], "borderType": _border(case)}

    def call() -> Array:
        source = np.pad(image, [(0, n) for n in after]) if any(after) else image
        if data.dtype.kind != "c":
            result = cv2.filter2D(source, -1, kernel, **options)
        else:  # A complex image is one of two channels.
            pairs = source[..., None].view(data.real.dtype)
            real, result = (
                cv2.filter2D(pairs, -1, part, **options).view(data.dtype)[..., 0]
                for part in (kernel.real, kernel.imag)
            )
            result *= 1j
            result += real
        return result[kept] if data.ndim == 2 else result[kept][0]

    return call


def _plane_by_plane(volume: Array, kernel: Array, border: int) -> Array:
    """A small kernel of odd sides, with the volume reflected past its ends."""
    planes = np.pad(np.arange(len(volume)), len(kernel) // 2, "symmetric")
    result, term = np.empty_like(volume), np.empty_like(volume[0])
    for index, total in enumerate(result):
        for tap, weights in enumerate(kernel):
            source = volume[planes[index + tap]]
            cv2.filter2D(source, -1, weights, term if tap else total, borderType=border)
            if tap:
                total += term
    return result


def _sep_filter2d(case: DropInCase) -> Call:
    (data,), border = case.operands(), _border(case)
    if case.function == "sobel":
        across, down = cv2.getDerivKernels(case.axis, 1 - case.axis, 3)
    elif case.sigma:
        across = down = cv2.getGaussianKernel(2 * case.radius + 1, case.sigma)
    else:
        across = down = np.full((case.size, 1), 1 / case.size)
    if data.ndim == 2:
        depth = cv2.CV_16S if case.output else -1
        return functools.partial(cv2.sepFilter2D, data, depth, across, down, borderType=border)

    def call() -> Array:
        rows = data.reshape(len(data), -1)
        result = cv2.sepFilter2D(rows, -1, np.ones(1), down, borderType=border).reshape(data.shape)
        for plane in result:
            cv2.sepFilter2D(plane, -1, across, down, plane, borderType=border)
        return result

    return call


def _gaussian_blur(case: DropInCase) -> Call:
    size = (2 * case.radius + 1,) * 2
    (data,) = case.operands()
    return functools.partial(cv2.GaussianBlur, data, size, case.sigma, borderType=_border(case))


def _blur(case: DropInCase) -> Call:
    (data,) = case.operands()
    return functools.partial(cv2.blur, data, (case.size, case.size), borderType=_border(case))


def _sobel(case: DropInCase) -> Call:
    (data,), depth = case.operands(), cv2.CV_16S if case.output else -1
    orders = case.axis, 1 - case.axis
    return functools.partial(cv2.Sobel, data, depth, *orders, borderType=_border(case))


WAYS = {
    "filter2D": _filter2d,
    "sepFilter2D": _sep_filter2d,
    "GaussianBlur": _gaussian_blur,
    "blur": _blur,
    "Sobel": _sobel,
}
