"""scipy.ndimage under the switch."""

import inspect
import pickle

import numpy as np
import pytest
from scipy import ndimage

import fastconv
from fastconv.compat.scipy import ndimage as front
from support.fronts import assert_same

IMAGE = np.random.default_rng(0).random((60, 70))
ARGUMENTS = {
    "weights": lambda name: [1.0, 2, 4] if name.endswith("1d") else IMAGE[:3, :4],
    "sigma": lambda name: 1.5,
    "size": lambda name: 4,
}


@pytest.mark.parametrize("name", front.__all__)
def test_each_filter(name):
    original = getattr(ndimage, name)
    signature = inspect.signature(original)
    options = {key: make(name) for key, make in ARGUMENTS.items() if key in signature.parameters}
    others = [IMAGE[:5, :5], np.ma.array(IMAGE), IMAGE.tolist()]
    with fastconv.accelerate("scipy") as on:
        switched = getattr(ndimage, name)
        assert (inspect.signature(switched), switched.__doc__) == (signature, original.__doc__)
        assert pickle.loads(pickle.dumps(switched)) is switched is not original
        result = switched(input=IMAGE, **options)
        for other in others:
            assert_same(switched(other, **options), original(other, **options))
    assert getattr(ndimage, name) is original
    np.testing.assert_allclose(result, original(IMAGE, **options), atol=1e-13, strict=True)
    assert (on.taken, on.declined) == ({f"scipy.ndimage.{name}": 1}, {f"scipy.ndimage.{name}": 3})


def test_the_input_may_be_the_output():
    image, expected = IMAGE.copy(), ndimage.gaussian_filter(IMAGE, 2)
    with fastconv.accelerate("scipy") as on:
        assert ndimage.gaussian_filter(image, 2, output=image) is image
    assert on.taken
    np.testing.assert_allclose(image, expected, atol=1e-13)


def test_an_error_is_scipys():
    with pytest.raises(RuntimeError) as expected:
        ndimage.sobel(IMAGE, mode="none")
    with fastconv.accelerate("scipy"), pytest.raises(RuntimeError) as actual:
        ndimage.sobel(IMAGE, mode="none")
    assert str(actual.value) == str(expected.value)


def test_a_warning_from_ndimage_names_the_programs_line():
    with fastconv.accelerate("scipy"), pytest.warns(UserWarning, match="promoting") as caught:
        ndimage.uniform_filter1d(IMAGE + 1j, 3, output=np.float64)
    assert [warning.filename for warning in caught] == [__file__]
