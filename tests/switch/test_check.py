"""`check=True` and `--check`."""

import contextlib
from unittest import mock

import numpy as np
import pytest
import scipy.signal
from scipy import ndimage

import fastconv
from fastconv.compat._shared import awkward_taps
from fastconv.compat.scipy.ndimage import _passes
from support.image_calls import Arguments, assert_same_bits
from support.images import noise
from support.processes import python
from support.window_calls import LINEAR_FILTERS, WINDOW_FILTERS, WindowArguments

IMAGE = noise((200, 210), "f4")
LONG, TAPS = noise((50_000,), "f4"), noise((300,), "f4")


@pytest.mark.filterwarnings("ignore:(invalid value|overflow):RuntimeWarning")
@pytest.mark.parametrize("name", LINEAR_FILTERS)
def test_image_filters_pass(name):
    with fastconv.accelerate("scipy", check=True) as on:
        for seed in range(30):
            drawn = Arguments(name, seed, awkward=seed % 2)
            getattr(ndimage, name)(drawn.x, **drawn.keywords)
    assert on.taken
    assert not on.mismatched


@pytest.mark.filterwarnings("ignore:(invalid value|overflow):RuntimeWarning")
@pytest.mark.parametrize("name", WINDOW_FILTERS)
def test_rank_filters_and_morphology_pass(name):
    with fastconv.accelerate("scipy", check=True) as on:
        for seed in range(12):
            drawn = WindowArguments(name, seed, awkward=seed % 2, least_pixels=5000)
            with contextlib.suppress(TypeError, ValueError, RuntimeError):  # SciPy refuses some.
                getattr(ndimage, name)(drawn.x, **drawn.keywords)
    assert on.taken
    assert not on.mismatched


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "i2", "i8"])
def test_convolutions_pass_and_the_program_gets_the_originals_result(dtype):
    image, signal = noise((200, 210), dtype, largest=9), noise((50_000,), dtype, largest=9)
    signal[1000:3000] = 0
    calls = [
        lambda: np.convolve(signal, signal[:300]),
        lambda: np.correlate(signal, v=signal[:40], mode="same"),
        lambda: scipy.signal.convolve(signal, signal[:40]),
        lambda: scipy.signal.correlate(signal, signal[:9000], "valid"),
        lambda: scipy.signal.oaconvolve(image, IMAGE[:30, :20], axes=(0, 1)),
        lambda: scipy.signal.convolve2d(image, IMAGE[:5, :4], "same", fillvalue=-3),
    ]
    expected = [call() for call in calls]
    with fastconv.accelerate(check=True) as on:
        for call, wanted in zip(calls, expected, strict=True):
            assert_same_bits(call(), wanted)
    # SciPy's own calls of NumPy are not counted.
    assert on.taken["numpy.convolve"] == 1
    assert on.taken.total() >= len(calls) - 1
    assert not on.mismatched


def test_the_input_may_be_the_output():
    image, expected = IMAGE.copy(), ndimage.gaussian_filter(IMAGE, 2)
    with fastconv.accelerate(check=True) as on:
        assert ndimage.gaussian_filter(image, 2, output=image) is image
    assert_same_bits(image, expected)
    assert (on.taken.total(), on.mismatched) == (1, {})


def test_a_wrong_last_bit_of_an_image_is_reported():
    expected = ndimage.sobel(IMAGE, 0, float)
    wrong = mock.patch.object(_passes, "SOBEL_SMOOTHING", np.array([1, 2 + 5e-16, 1]))
    words = r"scipy.ndimage.sobel\(<float32 of shape \(200, 210\)>, 0, output=.*results differ"
    with (
        fastconv.accelerate(check=True) as on,
        wrong,
        pytest.warns(RuntimeWarning, match=words) as caught,
    ):
        assert_same_bits(ndimage.sobel(IMAGE, 0, output=float), expected)
    assert on.mismatched == {"scipy.ndimage.sobel": 1}
    assert caught[0].filename == __file__


def test_noise_in_a_plain_sum_of_zeros_is_reported():
    signal = LONG.copy()
    signal[1000:3000] = 0
    noisy = mock.patch.object(
        awkward_taps, "run", lambda *args, run=awkward_taps.run: run(*args) + 1e-12
    )
    with (
        fastconv.accelerate(check=True) as on,
        noisy,
        pytest.warns(RuntimeWarning, match="1701 results"),
    ):
        np.convolve(signal, TAPS)
    assert on.mismatched == {"numpy.convolve": 1}


def test_check_ends_with_its_switch():
    with fastconv.accelerate(), mock.patch("fastconv._accelerate.stand_in.checked") as checked:
        fastconv.accelerate(check=True).undo()
        np.convolve(LONG, TAPS)
    checked.assert_not_called()
    with pytest.raises(TypeError, match="check must be True or False"):
        fastconv.accelerate(check="no")


@pytest.mark.parametrize("flags", [["--check"], ["--check", "--report"], ["--report", "--check"]])
def test_the_runner_reports_both_times(flags, tmp_path):
    script = tmp_path / "program.py"
    script.write_text("import numpy as np; np.convolve(np.ones(200_000), np.ones(500))")
    heading, row = python("-m", "fastconv.run", *flags, script).stderr.splitlines()[:2]
    report = dict(zip(heading.split(), row.split(), strict=True))
    assert (report["fastconv"], report["taken"], report["mismatched"]) == (
        "numpy.convolve",
        "1",
        "0",
    )
    assert float(report["original"]) > 0
