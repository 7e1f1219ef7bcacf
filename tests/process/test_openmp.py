"""Borrowing the OpenMP team of another library, as the switch does with PyTorch's."""

import ctypes
import ctypes.util

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from fastconv._explain import planned
from support.processes import isolated
from support.system import WINDOWS, thread_count

pytestmark = pytest.mark.unsanitized

# Intel's name is what PyTorch uses on Windows. LLVM's runtime answers to it too.
RUNTIME = ctypes.util.find_library("libiomp5md" if WINDOWS else "gomp")


def test_no_team_without_a_loaded_runtime():
    for path in (_fastconv.__file__, "absent", "é" * 300):
        assert _fastconv.OpenMpTeam.of_library(path, 2) is None


@pytest.mark.skipif(RUNTIME is None, reason="needs an OpenMP runtime")
@isolated
def test_a_call_runs_on_a_borrowed_team():
    random = np.random.default_rng(0)
    x, w = (random.integers(4, size=s).astype("f") for s in [(8, 30, 30, 32), (3, 3, 32, 32)])
    fastconv.set_num_threads(1)
    wanted = fastconv.conv(x, w, algorithm="direct")
    y = np.zeros_like(wanted)
    ctypes.CDLL(RUNTIME)
    fastconv.set_num_threads(2)
    operation = planned(fastconv.conv, x, w, algorithm="direct")
    strides = [[step // array.itemsize for step in array.strides] for array in (x, w, y)]
    team = _fastconv.OpenMpTeam.of_library(RUNTIME, 5)
    others = thread_count()
    call = _fastconv.ForeignOperation(operation, strides, team)
    call.run(x.ctypes.data, w.ctypes.data, y.ctypes.data, 0)
    np.testing.assert_array_equal(y, wanted)
    assert thread_count() == others + 4  # The pool would have started one.
