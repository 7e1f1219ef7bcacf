"""The switch among the tools, the arrays and the releases that programs really have."""

import inspect
import pickle
import types
import warnings
from unittest import mock

import cloudpickle
import joblib
import numpy as np
import pytest
import scipy.signal
from scipy import ndimage

import fastconv
from fastconv._accelerate import library, switch
from fastconv.compat.scipy import ndimage as front
from support.image_calls import assert_same_bits
from support.images import noise
from support.processes import python

IMAGE = noise((90, 110), "f4")


@pytest.mark.parametrize("path", [(ndimage, "sobel"), (scipy.signal, "fftconvolve")])
def test_scipys_switched_functions_are_real_functions(path, tmp_path):
    original = getattr(*path)
    arguments = (IMAGE,) if path[0] is ndimage else (IMAGE, IMAGE[:9, :9])
    with fastconv.accelerate() as on:
        function = getattr(*path)
        assert inspect.isfunction(function)
        assert inspect.getfile(function).endswith(".py")
        assert inspect.getsource(function) == inspect.getsource(original)
        with pytest.raises(TypeError, match="missing a required argument"):
            mock.create_autospec(function)()
        cached = joblib.Memory(tmp_path, verbose=0).cache(function)
        assert_same_bits(cached(*arguments), cached(*arguments))
        data = pickle.dumps(function)
    assert on.taken.total() == 1
    python(
        "-c", f"import pickle, sys; pickle.loads({data!r}); assert 'fastconv' not in sys.modules"
    )
    # A name that was bound under the switch can still be sent to another process.
    for dumps in (pickle.dumps, cloudpickle.dumps):
        assert pickle.loads(dumps(function)) is function
        code = f"import pickle; print(pickle.loads({dumps(function)!r}).__module__)"
        assert python("-c", code).stdout.strip() == original.__module__


def test_memory_maps_are_taken(tmp_path):
    image, out = (np.memmap(tmp_path / name, "f4", "w+", shape=(300, 400)) for name in "ab")
    image[...] = noise(image.shape, "u1")
    image = np.memmap(tmp_path / "a", "f4", "r", shape=image.shape)
    calls = [
        lambda: ndimage.gaussian_filter(image, 2),
        lambda: ndimage.sobel(image, output=out),
        lambda: scipy.signal.convolve2d(image, image[:3, :3]),
        lambda: scipy.signal.convolve(image.reshape(-1), image[0, :40]),
        lambda: np.correlate(image.reshape(-1), image[0, :40]),
    ]
    expected = [call().copy() for call in calls]
    with fastconv.accelerate() as on:
        for call, wanted in zip(calls, expected, strict=True):
            result = call()
            assert_same_bits(result, wanted)
            assert type(result) is np.ndarray or result is out
    assert (on.taken.total(), on.declined) == (len(calls), {})


@pytest.fixture
def fresh_scipy(monkeypatch):
    monkeypatch.setitem(switch._LIBRARIES, "scipy", library.Library("scipy"))


def with_signature(function, **changes):
    """A copy whose parameters have these defaults, or are left out for None."""
    parameters = [
        own.replace(default=changes.get(name, own.default))
        for name, own in inspect.signature(function).parameters.items()
        if changes.get(name, name) is not None
    ]
    copy = types.FunctionType(
        function.__code__,
        function.__globals__,
        closure=function.__closure__,
        argdefs=function.__defaults__,
    )
    copy.__kwdefaults__, copy.__signature__ = function.__kwdefaults__, inspect.Signature(parameters)
    return copy


@pytest.mark.usefixtures("fresh_scipy")
@pytest.mark.parametrize("change", ["missing", {"mode": "nearest"}, {"cval": None}])
def test_a_library_that_has_changed_is_left_as_it_is(change, monkeypatch):
    if change == "missing":
        monkeypatch.delattr(ndimage, "sobel")
    else:
        monkeypatch.setattr(ndimage, "sobel", with_signature(ndimage.sobel, **change))
    before = {name: vars(ndimage).get(name) for name in front.__all__}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for libraries in ((), ("scipy",)):
            with fastconv.accelerate(*libraries):
                assert before == {name: vars(ndimage).get(name) for name in front.__all__}
    assert [(warning.category, warning.filename) for warning in caught] == [
        (RuntimeWarning, __file__)
    ]
    assert "leaves scipy.ndimage as it is" in str(caught[0].message)


@pytest.mark.usefixtures("fresh_scipy")
def test_an_older_release_keeps_the_keywords_that_it_lacks(monkeypatch):
    monkeypatch.setattr(
        ndimage, "uniform_filter", with_signature(ndimage.uniform_filter, axes=None)
    )
    with fastconv.accelerate("scipy") as on:
        ndimage.uniform_filter(IMAGE)
        ndimage.uniform_filter(IMAGE, axes=0)
    assert on.taken == on.declined == {"scipy.ndimage.uniform_filter": 1}


def test_dense_masks_are_left_to_numpy_and_sparse_ones_taken():
    for share, counts in ((0.9, (0, 1)), (0.001, (1, 0))):
        masks = [np.random.default_rng(0).random(size) < share for size in (100_000, 2000)]
        with fastconv.accelerate() as on:
            np.convolve(*masks)
        assert (on.taken.total(), on.declined.total()) == counts
