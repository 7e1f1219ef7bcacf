"""The convolutions of NumPy and SciPy under the switch: a plain sum stays a plain sum."""

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import fastconv
from fastconv.compat.scipy import signal as front
from fastconv.compat.scipy.signal import _methods
from support.fronts import SWITCHED, own
from support.image_calls import assert_same_bits, with_warnings
from support.images import noise

MODES = ["full", "same", "valid"]


def test_the_choice_of_method_is_scipys():
    random = np.random.default_rng(0)
    chosen = set()
    for case in range(3000):
        rank, mode = case % 3 + 1, MODES[case // 3 % 3]
        shapes = np.exp(random.uniform(0, (12, 5, 3.5)[rank - 1], (2, rank))).astype(int)
        shapes = random.permutation(np.sort(shapes, axis=0)) if mode == "valid" else shapes
        values = random.choice(np.array([1.0, 1.0, 1.0, 1, True, 2**30], object), 2)
        first, second = (np.broadcast_to(*pair) for pair in zip(values, shapes, strict=True))
        method = scipy.signal.choose_conv_method(first, second, mode)
        assert _methods.scipy_takes_fft(first, second, mode) == (method == "fft"), (shapes, mode)
        chosen.add((rank, mode, method))
    assert len(chosen) == 18


@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_smoothed_counts_keep_their_zeros_and_their_sign(name):
    counts = np.zeros(20_000)
    counts[5000:6000] = np.random.default_rng(0).poisson(9, 1000)
    expected = getattr(scipy.signal, name)(counts, np.hanning(201), "same")
    with fastconv.accelerate() as on:
        switched = getattr(scipy.signal, name)(counts, np.hanning(201), "same")
    assert on.taken
    for result in (switched, getattr(front, name)(counts, np.hanning(201), "same")):
        np.testing.assert_array_equal(np.sign(result), np.sign(expected))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
@pytest.mark.parametrize(
    "taps", [3, 11, 31, 100, 300, 1000, (3, 3), (7, 9), (31, 31), (5, 5, 5)], ids=str
)
def test_equal_windows_give_equal_bits(taps, dtype, isa):
    kernel = noise(np.atleast_1d(taps), dtype, 1)
    period = noise((7,) * kernel.ndim, dtype)
    data = np.tile(period, [(4000, 40, 8)[kernel.ndim - 1]] * kernel.ndim)
    for mode in ("valid", "full"):
        result = own(front.convolve, SWITCHED)(data, kernel, mode, "direct")
        if mode == "full":
            result = result[tuple(slice(n - 1, 1 - n) for n in kernel.shape)]
        first = result[(slice(7),) * kernel.ndim]
        assert_same_bits(result, first[np.ix_(*(np.arange(n) % 7 for n in result.shape))], mode)


@pytest.mark.parametrize("dtype", ["u1", "u4", "f4", "c16"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "name", ["convolve", "correlate", "fftconvolve", "oaconvolve", "convolve2d", "correlate2d"]
)
def test_results_own_their_data(name, mode, dtype):
    image, kernel = noise((300, 320), dtype, largest=3), noise((9, 9), dtype, largest=3)
    for operands in ((image, kernel), (kernel, image)):
        result = own(getattr(front, name), SWITCHED)(*operands, mode)
        assert result.flags.c_contiguous
        result.resize(3, refcheck=False)


class Counting:
    """A back end that leaves the work to SciPy's own."""

    __ua_domain__ = "numpy.scipy.fft"
    calls = 0

    def __ua_function__(self, *_):
        self.calls += 1
        return NotImplemented


@pytest.mark.parametrize("name", ["fftconvolve", "oaconvolve", "convolve", "correlate"])
def test_a_back_end_of_the_programs_is_used(name):
    data, kernel = noise((60_000,), "f8"), noise((9000,), "f8")
    with fastconv.accelerate() as on:
        for module in (scipy.signal, front):
            with scipy.fft.set_backend(back_end := Counting()):
                getattr(module, name)(data, kernel)
            assert back_end.calls > 0
        assert not on.taken
        getattr(scipy.signal, name)(data, kernel)
    assert on.taken == {f"scipy.signal.{name}": 1}


def spoiled(shape, dtype, value):
    array = np.ones(shape, dtype)
    array.flat[5] = value
    return array


@pytest.mark.parametrize(
    ("name", "first", "second", "options"),
    [
        ("convolve", spoiled(60_000, "f8", np.nan), np.ones(9000), {}),
        ("fftconvolve", np.ones((99, 99)), spoiled((9, 9), "c8", np.inf), {}),
        ("oaconvolve", spoiled(60_000, "f4", 1e36), np.full(900, 1e3, "f4"), {}),
        ("convolve", np.full(60_000, 2**20, "i4"), np.full(9000, 9, "i4"), {}),
        ("convolve", np.full(60_000, 2**37), np.full(9000, 2**9), {"method": "fft"}),
        ("correlate", np.ones((99, 99)), spoiled((3, 3), "f8", np.nan), {"method": "direct"}),
    ],
)
def test_where_scipy_gives_no_plain_sum_the_switch_gives_scipys_answer(
    name, first, second, options
):
    expected, warned = with_warnings(getattr(scipy.signal, name), first, second, **options)
    with fastconv.accelerate():
        result, ours = with_warnings(getattr(scipy.signal, name), first, second, **options)
    assert_same_bits(result, expected)
    assert ours == warned
