"""scipy.ndimage under the switch."""

import inspect
import pickle

import numpy as np
import pytest
from scipy import ndimage, signal

import fastconv
from fastconv._accelerate import image_filters
from fastconv._accelerate.promises import same_bits
from fastconv.compat.scipy import ndimage as front
from support.fronts import SCIPY_IS_OLD, assert_same

IMAGE = np.random.default_rng(0).random((60, 70))
ARGUMENTS = {
    "weights": lambda name: [1.0, 2, 4] if name.endswith("1d") else IMAGE[:3, :4],
    "sigma": lambda name: 1.5,
    "size": lambda name: 4,
    "rank": lambda name: 2,
    "percentile": lambda name: 30,
}


@pytest.mark.parametrize("name", front.__all__)
def test_each_filter(name):
    original = getattr(ndimage, name)
    signature = inspect.signature(original)
    options = {key: make(name) for key, make in ARGUMENTS.items() if key in signature.parameters}
    others = [IMAGE[:5, :5], np.ma.array(IMAGE), IMAGE.tolist()]
    others = others[:2] if SCIPY_IS_OLD and "tophat" in name else others  # Those took no lists.
    with fastconv.accelerate("scipy") as on:
        switched = getattr(ndimage, name)
        assert (inspect.signature(switched), switched.__doc__) == (signature, original.__doc__)
        assert pickle.loads(pickle.dumps(switched)) is switched is not original
        result = switched(input=IMAGE, **options)
        for other in others:
            assert_same(switched(other, **options), original(other, **options))
    assert getattr(ndimage, name) is original
    assert same_bits(result, original(IMAGE, **options), {"input": IMAGE}) is None
    assert (on.taken, on.declined) == (
        {f"scipy.ndimage.{name}": 1},
        {f"scipy.ndimage.{name}": len(others)},
    )


def test_the_input_may_be_the_output():
    image, expected = IMAGE.copy(), ndimage.gaussian_filter(IMAGE, 2)
    with fastconv.accelerate("scipy") as on:
        assert ndimage.gaussian_filter(image, 2, output=image) is image
    assert on.taken
    assert same_bits(image, expected, {"input": IMAGE}) is None


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ndimage.laplace(x, output=x),
        lambda x: ndimage.gaussian_gradient_magnitude(x, 1, output=x),
        lambda x: ndimage.correlate1d(x[:-1], [1, 2], output=x[1:]),
    ],
)
def test_an_output_that_overwrites_unread_input_is_left_to_scipy(call):
    expected = call(IMAGE.copy())
    with fastconv.accelerate("scipy") as on:
        assert_same(call(IMAGE.copy()), expected)
    assert not on.taken


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8"])
def test_integers_overflow_as_in_scipy_on_this_cpu(dtype):
    image = (IMAGE * 120).astype(dtype)
    calls = [
        lambda: ndimage.sobel(image),
        lambda: ndimage.laplace(image),
        lambda: ndimage.correlate1d(image, [-300, 0, 7]),
        lambda: ndimage.uniform_filter1d(np.round(IMAGE * 9) * 4 - 20, 4, output=np.dtype(dtype)),
    ]
    expected = [call() for call in calls]
    with fastconv.accelerate("scipy"):
        for call, wanted in zip(calls, expected, strict=True):
            assert call().tobytes() == wanted.tobytes()


@pytest.mark.parametrize(
    ("name", "dtype", "arguments", "keywords", "is_taken"),
    [
        ("sobel", "u1", (), {}, False),
        ("sobel", "u1", (0, np.float32), {}, True),
        ("laplace", "f4", (), {}, True),
        ("laplace", "f4", (np.empty(IMAGE.shape, "i2"),), {}, False),
        ("convolve", "i4", (np.ones((3, 3)),), {}, False),
        ("gaussian_filter", "u1", (2,), {}, True),
        ("gaussian_filter", "u1", (2,), {"output": "i2"}, True),
        ("gaussian_filter", "u1", (2, [0, 1]), {}, False),
        ("gaussian_filter1d", "u1", (2,), {"mode": "constant", "cval": -9}, False),
        ("uniform_filter", "i2", (), {}, True),
        ("uniform_filter", "i2", (), {"output": np.uint8}, False),
    ],
)
def test_where_scipy_saturates_it_keeps_what_may_overflow(
    name, dtype, arguments, keywords, is_taken, monkeypatch
):
    monkeypatch.setattr(image_filters, "SCIPY_WRAPS", False)
    with fastconv.accelerate("scipy") as on:
        getattr(ndimage, name)((IMAGE * 120).astype(dtype), *arguments, **keywords)
        with pytest.raises((TypeError, KeyError), match="no such type"):
            ndimage.sobel(IMAGE, output="no such type")
    assert on.taken == ({f"scipy.ndimage.{name}": 1} if is_taken else {})


def test_an_error_is_scipys():
    with pytest.raises(RuntimeError) as expected:
        ndimage.sobel(IMAGE, mode="none")
    with fastconv.accelerate("scipy"), pytest.raises(RuntimeError) as actual:
        ndimage.sobel(IMAGE, mode="none")
    assert str(actual.value) == str(expected.value)


def test_filling_holes_is_switched_through_the_dilation():
    mask, original = IMAGE > 0.4, ndimage.binary_fill_holes
    with fastconv.accelerate("scipy") as on:
        switched = ndimage.binary_fill_holes
        assert pickle.loads(pickle.dumps([switched, original])) == [switched, original]
        assert_same(switched(mask), original(mask))
    assert ndimage.binary_fill_holes is original
    assert on.taken == {"scipy.ndimage.binary_dilation": 1}
    assert_same(switched(mask), original(mask))


@pytest.mark.parametrize("name", ["medfilt", "medfilt2d"])
def test_the_medians_of_scipy_signal(name):
    expected = getattr(signal, name)(IMAGE, 5)
    with fastconv.accelerate("scipy") as on:
        assert_same(getattr(signal, name)(IMAGE, 5), expected)
    assert on.taken == {f"scipy.signal.{name}": 1}


def test_a_line_of_long_longs_has_scipys_outcome():
    def outcome():
        try:
            return ndimage.median_filter(np.arange(100_000, dtype="q"), 5).tolist()
        except TypeError as error:
            return str(error)

    wanted = outcome()
    with fastconv.accelerate():
        assert outcome() == wanted
