"""The drop-in for `scipy.signal.upfirdn`, and what SciPy builds on it under the switch."""

import numpy as np
import pytest
import scipy.signal

import fastconv
from fastconv.compat.scipy import signal
from fastconv.compat.scipy.signal import _phases
from fastconv.compat.scipy.signal._extensions import MODES
from support.fronts import SCIPY_IS_OLD, assert_same, own, whole_numbers
from support.images import LAYOUTS, noise

RATIOS = [
    (1, 1),
    (1, 2),
    (1, 50),
    (2, 1),
    (3, 2),
    (4, 6),
    (37, 1),
    (160, 147),
    (147, 160),
    (160, 441),
    (101, 7),
]


@pytest.mark.parametrize(("up", "down"), RATIOS)
@pytest.mark.parametrize("mode", MODES)
def test_whole_numbers_are_exact(up, down, mode, monkeypatch):
    monkeypatch.setattr(_phases, "_PIECE_BYTES", 3000)
    random = np.random.default_rng([up, down, MODES.index(mode)])
    for layout in LAYOUTS.values():
        shape = random.integers(1, 4, random.integers(1, 4))
        axis = int(random.integers(-len(shape), len(shape)))
        shape[axis] = random.choice([2, 3, 5, 17, 129, 513])  # The slope of "line" is then exact.
        x = layout(
            whole_numbers(random, shape, random.choice(["f4", "f8", "f8", "i2", "c8", "c16"]))
        )
        h = whole_numbers(
            random,
            random.integers(1, random.choice([4, 25]) * max(up, 3)),
            random.choice(["f4", "i8", "f8", "c8"]),
        )
        arguments = h, x, up, down, axis, mode, random.choice([0, 2])
        got = own(signal.upfirdn)(*arguments)
        assert_same(got, scipy.signal.upfirdn(*arguments))
        assert (got.flags.owndata, got.flags.c_contiguous) == (True, True)


@pytest.mark.parametrize(("up", "down"), RATIOS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_nan_reaches_the_results_that_it_does_in_scipy(up, down, bad):
    x, h = np.ones(900), np.ones(5 * up + 2)
    x[400] = bad
    assert_same(own(signal.upfirdn)(h, x, up, down), scipy.signal.upfirdn(h, x, up, down))


@pytest.mark.parametrize(("up", "down"), [(1, 2), (3, 2), (160, 147)])
def test_equal_windows_give_equal_bits(up, down):
    h = noise((20 * up + 1,), "f4")
    y = signal.upfirdn(h, np.full(700_001, 0.1, "f4"), up, down, mode="edge")
    assert_same(y[up:], y[:-up])


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (([], [1.0]), ValueError),
        (([[1]], [1.0]), ValueError),
        (([1], [1.0], 0), ValueError),
        (([1], [1.0, 2], 1, 1, 0, "none"), ValueError),
        (([1], [1.0], 1, 1, 3), IndexError),
    ],
)
def test_a_bad_call_raises_scipys_type_of_error(arguments, error):
    for module in (signal,) if SCIPY_IS_OLD else (scipy.signal, signal):
        with pytest.raises(error):
            module.upfirdn(*arguments)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_resample_poly_and_decimate_are_switched_through_it(dtype):
    x = noise((2, 60_000), dtype)
    resample, decimate = scipy.signal.resample_poly, scipy.signal.decimate
    calls = [
        lambda: resample(x, 160, 147, axis=1),
        lambda: resample(x.T, 1, 4, padtype="line"),
        lambda: decimate(x, 3, ftype="fir"),
        lambda: decimate(x, 3, ftype="fir", zero_phase=False),
    ]
    with fastconv.accelerate("scipy", check=True) as on:
        for call in calls:
            call()
    assert (on.taken, on.mismatched) == ({"scipy.signal.upfirdn": len(calls)}, {})
    assert scipy.signal._signaltools.upfirdn is scipy.signal._upfirdn.upfirdn
