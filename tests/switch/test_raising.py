"""The switch hands bad arguments to the original, and lets every other error through."""

import ctypes
import signal
import threading
import traceback
from unittest import mock

import numpy as np
import pytest
from scipy import ndimage

import fastconv
from fastconv.compat import numpy as numpy_front
from fastconv.compat._shared import awkward_taps

LONG, TAPS = np.ones(50_000), np.ones(40)


@pytest.mark.parametrize("kind", [ValueError, TimeoutError, RuntimeError])
def test_a_signal_handlers_exception_gets_through_the_checks(kind):
    def handler(*_):
        raise kind("out of time")

    def interrupted_once(*args, real=numpy_front.convolution):
        if signal.getsignal(signal.SIGTERM) is handler:
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                signal.signal(signal.SIGTERM, before)
        return real(*args)

    before = signal.signal(signal.SIGTERM, handler)
    patch = mock.patch.object(numpy_front, "convolution", interrupted_once)
    with fastconv.accelerate() as on, patch, pytest.raises(kind, match="out of time"):
        np.convolve(LONG, TAPS)
    assert not on.declined


@pytest.mark.parametrize("kind", [ValueError, IndexError, TypeError])
def test_an_error_in_running_is_not_hidden(kind):
    patch = mock.patch.object(awkward_taps, "run", side_effect=kind("a fault"))
    with fastconv.accelerate() as on, patch, pytest.raises(kind, match="a fault"):
        np.convolve(LONG, TAPS)
    assert not on.declined


@pytest.mark.parametrize("kind", [IndexError, AttributeError, AssertionError])
def test_a_fault_in_the_checks_is_not_taken_for_a_bad_argument(kind):
    patch = mock.patch.object(numpy_front, "convolution", side_effect=kind("a fault"))
    with fastconv.accelerate(), patch, pytest.raises(kind, match="a fault"):
        np.convolve(LONG, TAPS)


@pytest.mark.skipif(not hasattr(ctypes, "pythonapi"), reason="needs CPython")
@pytest.mark.parametrize("kind", [TimeoutError, ValueError])
def test_an_exception_raised_into_the_thread_arrives_and_nothing_is_filtered_twice(kind):
    image = np.random.default_rng(0).random((300, 300))
    once = ndimage.gaussian_filter(image, 2)
    outcomes, started = [], threading.Event()

    def work():
        copy = image.copy()
        try:
            started.set()
            for _ in range(100_000):
                copy[...] = image
                ndimage.gaussian_filter(copy, 2, output=copy)
        except kind:
            outcomes.append(np.array_equal(copy, once) or np.array_equal(copy, image))

    with fastconv.accelerate("scipy") as on:
        for _ in range(5):
            started.clear()
            thread = threading.Thread(target=work, daemon=True)
            thread.start()
            started.wait()
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident), ctypes.py_object(kind)
            )
            thread.join()
    assert (outcomes, on.declined) == ([True] * 5, {})


def test_a_traceback_shows_the_programs_line_once():
    with fastconv.accelerate(), pytest.raises(ValueError, match="mode") as caught:
        np.convolve(LONG, TAPS, "middle")
    assert [frame.filename for frame in traceback.extract_tb(caught.tb)].count(__file__) == 1


def test_a_warning_from_deep_in_the_original_names_the_same_line():
    def line():
        with pytest.warns(UserWarning, match="promoting") as caught:
            ndimage.uniform_filter1d(LONG + 1j, 3, output=np.float64)
        return [(warning.filename, warning.lineno) for warning in caught]

    expected = line()
    with fastconv.accelerate("scipy"):
        assert line() == expected
