"""The drop-in for astropy's `convolve`, and that function under the switch."""

import inspect
import itertools
import warnings

import astropy.convolution
import numpy as np
import pytest
from astropy import units
from astropy.convolution import Gaussian2DKernel
from astropy.nddata import NDData

import fastconv
from fastconv.compat.astropy import convolve
from support.fronts import own
from support.images import noise
from support.processes import python

ORIGINAL = astropy.convolution.convolve


def outcome(function, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*args, **kwargs), [(each.category, str(each.message)) for each in caught]


def assert_as_astropy(function, *args, **kwargs):
    (got, ours), (wanted, theirs) = (
        outcome(each, *args, **kwargs) for each in (function, ORIGINAL)
    )
    assert (type(got), got.dtype, ours) == (type(wanted), wanted.dtype, theirs), kwargs
    tolerance = 100 * np.finfo(got.dtype).eps
    np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=str(kwargs))


def test_the_signature_is_astropys():
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(f).parameters.values()]
        for f in (convolve, ORIGINAL)
    )
    assert ours == theirs


@pytest.mark.parametrize("boundary", [None, "fill", "extend", "wrap"])
@pytest.mark.parametrize(
    ("shape", "window"), [((50,), (7,)), ((20, 23), (5, 3)), ((7, 9, 11), (3, 1, 5))]
)
@pytest.mark.parametrize("gaps", [0, 0.1, 0.9])
def test_each_treatment_of_nan(boundary, shape, window, gaps):
    random = np.random.default_rng(0)
    x, kernel = random.random(shape), random.random(window) * (random.random(window) < 0.8)
    x[random.random(shape) < gaps] = np.nan
    choices = {
        "fill_value": [0, 2.5, np.nan] if gaps or astropy.version.major >= 8 else [0, 2.5],
        "nan_treatment": ["interpolate", "fill"],
        "normalize_kernel": [True, False],
        "preserve_nan": [True, False],
        "mask": [None, random.integers(0, 9, shape) // 8],
    }
    for values in itertools.product(*choices.values()):
        assert_as_astropy(
            own(convolve), x, kernel, boundary, **dict(zip(choices, values, strict=True))
        )


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", ">f8", "u1", "i8", "?"])
def test_dtypes_layouts_and_masked_arrays(dtype):
    x = noise((30, 40), dtype, largest=9)
    before = x.copy()
    for array in (
        x,
        x.T,
        x.tolist(),
        np.ma.array(x),
        np.ma.array(x, mask=noise(x.shape, "f4") > 0.8),
    ):
        assert_as_astropy(own(convolve), array, Gaussian2DKernel(1))
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("boundary", ["fill", "extend", "wrap"])
def test_a_kernel_larger_than_the_array(boundary):
    assert_as_astropy(own(convolve), noise((3, 4), "f8"), np.abs(noise((11, 9), "f8")), boundary)


def test_units_kernels_and_infinities_go_to_astropy():
    x, kernel = noise((9, 9), "f8"), Gaussian2DKernel(0.5)
    assert convolve(x * units.m, kernel).unit == units.m
    assert_as_astropy(convolve, NDData(x, mask=x > 0.5), kernel)
    assert_as_astropy(convolve, np.where(x > 0.9, np.inf, x), kernel)


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        (([1.0, 2, 3], [1, 1]), {}),
        (([1.0, 2, 3], [[1]]), {}),
        (([1.0, 2, 3], [1, 0, -1]), {}),
        (([1.0, np.nan, 3], [1, 0, -1]), {"normalize_kernel": False}),
        (([1.0, 2, 3], [1]), {"boundary": "reflect"}),
        (([1.0, 2, 3], [1]), {"nan_treatment": None}),
        (([1.0], [1, 1, 1]), {"boundary": None}),
        (([], [1]), {}),
    ],
)
def test_a_bad_call_raises_astropys_type_of_error(arguments, keywords):
    errors = []
    for function in (ORIGINAL, convolve):
        with pytest.raises(Exception, match=r"\w") as caught:
            function(*arguments, **keywords)
        errors.append(caught.type)
    assert errors[0] is errors[1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_switch_takes_it_and_its_user(dtype):
    x, kernel = noise((90, 100), dtype), Gaussian2DKernel(1)
    x[noise(x.shape, "f4", seed=1) > 0.9] = np.nan
    expected = astropy.convolution.interpolate_replace_nans(x, kernel)
    with fastconv.accelerate("astropy", check=True) as on:
        np.testing.assert_array_equal(
            astropy.convolution.interpolate_replace_nans(x, kernel), expected
        )
        astropy.convolution.convolve(x, kernel, "extend", preserve_nan=True)
        astropy.convolution.convolve(x, kernel.array - 0.005, nan_treatment="fill")
        astropy.convolution.convolve(x[:9, :9], kernel)
    name = "astropy.convolution.convolve"
    assert (on.taken, on.declined, on.mismatched) == ({name: 3}, {name: 1}, {})
    assert astropy.convolution.convolve is ORIGINAL
    assert astropy.convolution.interpolate_replace_nans.__defaults__ == (ORIGINAL,)


def test_the_runner_switches_it_when_it_is_imported(tmp_path):
    script = tmp_path / "program.py"
    script.write_text(
        "import numpy as np\nfrom astropy.convolution import convolve\n"
        "convolve(np.ones((200, 200)), np.ones((5, 5)))\n"
    )
    report = python("-m", "fastconv.run", "--report", str(script)).stderr
    assert "astropy.convolution.convolve 1 " in " ".join(report.split())
