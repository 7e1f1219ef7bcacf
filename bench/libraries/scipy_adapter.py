"""NumPy and SciPy: a row's own function, and their other ways to the same result."""

import functools
from collections.abc import Callable

import numpy as np
import scipy
from scipy import fft, ndimage, signal

from bench.harness.jobs import Array
from bench.workloads.drop_ins import DropInCase

_threads = 1


def start(threads: int) -> str:
    global _threads
    _threads = threads
    return f"{scipy.__version__} (NumPy {np.__version__})"


def prepare_drop_in(case: DropInCase, way: str) -> Callable[[], Array]:
    if way == "uniform_filter1d":
        data, kernel = case.operands()
        return functools.partial(ndimage.uniform_filter1d, data, kernel.size, mode="constant")
    call = case.bind()
    if way != "original":
        data, kernel = call.args
        kernel = np.flip(kernel).conj() if case.function == "correlate" else kernel
        call = functools.partial(getattr(signal, way), data, kernel, case.mode)
    if way == "original" and case.module != "scipy.signal":
        return call

    def on_all_threads() -> Array:
        with fft.set_workers(_threads):
            return call()

    return on_all_threads
