"""The front for scipy.ndimage, against SciPy itself."""

import inspect

import numpy as np
import pytest
import scipy.ndimage

from fastconv._accelerate.image_filters import SCIPY_WRAPS
from fastconv._accelerate.promises import SCIPY_FUSES
from fastconv.compat._shared.drop_in import DROP_IN, Declined
from fastconv.compat.scipy import ndimage
from fastconv.compat.scipy.ndimage._passes import LARGEST_RADIUS
from support.checks import assert_equal
from support.fronts import SCIPY_IS_OLD, SWITCHED, own
from support.image_calls import MODES, Arguments, assert_same_bits, with_warnings
from support.images import LAYOUTS, noise
from support.machines import TINY_CACHES, USUAL_CACHES, tuned
from support.processes import python
from support.window_calls import LINEAR_FILTERS

pytestmark = pytest.mark.skipif(SCIPY_FUSES, reason="needs a SciPy with the bits of x86-64")

needs_new_scipy = pytest.mark.skipif(SCIPY_IS_OLD, reason="needs SciPy 1.15")

CASES_PER_FUNCTION = 150


def both(name, *args, **kwargs):
    """Our result, which may not be SciPy's handed on, and SciPy's."""
    ours = own(getattr(ndimage, name))
    return ours(*args, **kwargs), getattr(scipy.ndimage, name)(*args, **kwargs)


def compare_with_scipy(name, drawn, rules, context):
    context = f"{context}: {drawn.x.dtype} {drawn.x.shape} {drawn.keywords}"
    got, ours = with_warnings(own(getattr(ndimage, name), rules), drawn.x, **drawn.keywords)
    wanted, theirs = with_warnings(getattr(scipy.ndimage, name), drawn.x, **drawn.keywords)
    assert_same_bits(got, wanted, context)
    assert (ours, got.flags.c_contiguous, got.flags.owndata) == (theirs, True, True), context


@pytest.mark.parametrize("name", LINEAR_FILTERS)
def test_the_switch_gives_scipys_bytes_and_warnings(name):
    for seed in range(2 * CASES_PER_FUNCTION):
        with tuned(**(USUAL_CACHES if seed % 3 else TINY_CACHES)):
            compare_with_scipy(name, Arguments(name, seed, awkward=seed % 2), SWITCHED, seed)


@pytest.mark.parametrize("name", LINEAR_FILTERS)
def test_a_drop_in_gives_scipys_bytes_where_there_is_nothing_to_correct(name):
    for seed in range(CASES_PER_FUNCTION):
        drawn = Arguments(name, seed)
        is_whole = drawn.keywords.get("output", drawn.x.dtype).kind in "biu"
        # Short axes and masks are full of flat windows, and wide integers dwarf the padding.
        if is_whole and (min(drawn.x.shape) < 5 or drawn.x.dtype.kind == "b"):
            continue
        if "uniform" in name and drawn.x.itemsize >= 4 and drawn.x.dtype.kind in "iu":
            drawn.x = drawn.x % 1000
        compare_with_scipy(name, drawn, DROP_IN, seed)


@pytest.mark.parametrize("name", ndimage.__all__)
@needs_new_scipy
def test_the_signature_is_scipys(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    assert parameters(ndimage) == parameters(scipy.ndimage)


INTEGER_FILTERS = [
    ("gaussian_filter", 0.5),
    ("gaussian_filter", 2),
    ("gaussian_filter", 20),
    ("gaussian_gradient_magnitude", 1),
    ("uniform_filter", 7),
    ("uniform_filter", 70),
    ("sobel", 0),
    # One in nine of these sums is whole but for its rounding.
    ("correlate", np.full((3, 3), 1 / 9)),
    ("correlate1d", np.array([0.1, 0.2, 0.3, 0.4])),
    ("correlate1d", np.array([0.1, 0.2, 0.4, 0.2, 0.1])),
    ("correlate1d", np.array([-0.1, -0.2, 0, 0.2, 0.1])),
]


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i8"])
@pytest.mark.parametrize(("name", "argument"), INTEGER_FILTERS)
def test_integers_are_scipys_on_noise_and_flat_regions(name, argument, dtype):
    subtracts = name in ("sobel", "gaussian_gradient_magnitude") or np.min(argument) < 0
    if subtracts and dtype[0] == "u" and not SCIPY_WRAPS:
        pytest.skip("needs a SciPy that wraps negative sums")
    x = noise((150, 170), dtype)
    x[:60, :90], x[100:, 120:], x[80:, :40] = 255, 77, x[-1, :40]
    got = own(getattr(ndimage, name), SWITCHED)(x, argument)
    assert_same_bits(got, getattr(scipy.ndimage, name)(x, argument))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "i8"])
def test_smoothing_leaves_a_flat_region(dtype):
    for level in (1, 100, min(np.iinfo(dtype).max, 2**40)):
        x = noise((60, 70), dtype)
        x[:, :45] = level
        results = [ndimage.gaussian_filter(x, sigma) for sigma in (0.7, 1, 2, 3, 5)]
        results += [
            ndimage.uniform_filter(x, 7),
            ndimage.uniform_filter(x, 7, mode="constant", cval=0.3)[4:-4, 4:],
            ndimage.convolve(x, np.full((7, 7), 1 / 49, "f4")),
        ]
        for result in results:
            assert (result[:, :21] == level).all()


def test_flat_floats_have_their_mean_and_no_gradient():
    for dtype in ("f4", "f8"):
        x = np.full((50, 60), 7, dtype)
        for size in (3, 41, 49, 100):
            assert_equal(ndimage.uniform_filter(x, size), x)
        assert not ndimage.gaussian_gradient_magnitude(x / 10, 2).any()


def test_a_box_spreads_a_nan_no_further_than_its_size():
    x = np.ones((200, 200))
    x[50, 50] = np.nan
    assert np.isnan(ndimage.uniform_filter(x, 5)).sum() == 25


def test_a_box_recovers_after_a_huge_sample():
    x = np.ones((200, 200))
    x[50, 50] = 1e17
    assert (ndimage.uniform_filter(x, 5) != 1).sum() == 25


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("size", [1, 2, 9, 700, 3001])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_box_corrects_only_the_lines_that_need_it(bad, size, axis):
    clean = noise((4000, 21), "f8").copy("CF"[axis]) + 2
    x = clean.copy("K")
    x[1000, 3] = bad
    got = np.moveaxis(
        ndimage.uniform_filter1d(np.moveaxis(x, 0, axis), size, axis, mode="wrap"), axis, 0
    )
    wanted = scipy.ndimage.uniform_filter1d(clean, size, 0, mode="wrap")
    assert_same_bits(np.delete(got, 3, 1), np.delete(wanted, 3, 1))
    reached = (np.arange(4000) - 1000 + (size - 1) // 2) % 4000 < size
    np.testing.assert_allclose(got[~reached, 3], wanted[~reached, 3], rtol=1e-12)
    np.testing.assert_allclose(got[reached, 3], bad / size, rtol=1e-12)


def test_a_zero_tap_passes_a_nan_on_only_in_a_pass():
    x = np.ones((9, 9))
    x[4, 4] = np.nan
    cross = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert np.isnan(ndimage.correlate(x, cross)).sum() == 4
    assert np.isnan(ndimage.correlate1d(x, [1, 0, 2])).sum() == 3
    assert np.isnan(ndimage.sobel(x)).sum() == 9


def test_a_long_dense_kernel_is_reflected_rightly_or_left_to_scipy():
    x, weights = np.array([1.0, 2, 4]), np.arange(31.0)
    assert_equal(ndimage.correlate(x, weights), np.correlate(np.pad(x, 15, "symmetric"), weights))
    with pytest.raises(Declined, match="reflects it wrongly"):
        own(ndimage.correlate, SWITCHED)(x, weights)
    for length in range(1, 24):
        got = own(ndimage.correlate, SWITCHED)(x, weights[:length])
        assert_equal(got, scipy.ndimage.correlate(x, weights[:length]))


@pytest.mark.parametrize("mode", MODES[:5])
def test_a_filter_far_longer_than_the_image(mode):
    x = noise((6, 7), "f8")
    for name, argument in [("gaussian_filter", 3000), ("uniform_filter", 100_001)]:
        got, wanted = both(name, x, argument, mode=mode, cval=0.5)
        assert_same_bits(got, wanted)


def test_the_limit_on_sigma_and_size():
    x = np.full((4, 5), 3.0)
    np.testing.assert_allclose(ndimage.gaussian_filter(x, LARGEST_RADIUS / 4), x)
    np.testing.assert_allclose(ndimage.uniform_filter(x, 2 * LARGEST_RADIUS + 1), x)
    with pytest.raises(ValueError, match="at most 1048576"):
        ndimage.gaussian_filter(x, 1e12)
    with pytest.raises(ValueError, match="at most 1048576"):
        ndimage.uniform_filter(x, 2 * LARGEST_RADIUS + 2)


CALLS = {
    "convolve": (np.arange(6).reshape(2, 3) * (1 + 2j),),
    "correlate": (np.arange(6).reshape(2, 3),),
    "convolve1d": ([1, 2, 4],),
    "gaussian_filter": (1.5,),
    "gaussian_gradient_magnitude": (1.5,),
    "uniform_filter": (3,),
    "sobel": (),
    "laplace": (),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_output_may_be_any_array_or_the_input(name, layout):
    x = noise((20, 37), "c16" if name == "convolve" else "f8")
    function = getattr(ndimage, name)
    wanted = function(x, *CALLS[name])
    out = LAYOUTS[layout](x)
    assert function(out, *CALLS[name], output=out) is out
    np.testing.assert_array_equal(out, wanted)
    assert function(x, *CALLS[name], output=out) is out
    np.testing.assert_array_equal(out, wanted)


@pytest.mark.parametrize("x", [[[1, 2, 4], [8, 0, 3]], 2.5, np.ones((0, 3)), np.ones((2,) * 7)])
@pytest.mark.parametrize("name", ["gaussian_filter", "uniform_filter", "gaussian_laplace"])
def test_lists_scalars_empty_arrays_and_many_axes(name, x):
    got, wanted = both(name, x, 2)
    assert_same_bits(got, wanted)


X = np.ones((4, 5))
MISTAKES = [
    ("correlate", (X, [1, 2]), {}, r"weights.ndim \(1\) must match len\(axes\) \(2\)"),
    ("correlate", (X, np.ones((0, 2))), {}, "must match"),
    ("correlate", (X, X), {"mode": ["wrap", "wrap"]}, "A sequence of modes is not supported"),
    ("correlate", (X, X), {"origin": 2}, "Invalid origin"),
    ("convolve", (X, X), {"origin": (0, 0, 0)}, "length equal to input rank"),
    ("convolve", (X, X * 1j), {"cval": 1j}, "complex-valued cval"),
    ("convolve", (X, X), {"cval": "1"}, "real number"),
    ("convolve1d", (X, []), {}, "no filter weights given"),
    ("convolve1d", (X, [1]), {"axis": 2}, "axis 2 is out of bounds"),
    ("correlate1d", (X, [1]), {"mode": "same"}, "boundary mode not supported"),
    ("correlate1d", (X, [1, 2, 3]), {"origin": 0.5}, "integer"),
    ("gaussian_filter", (X, 1), {"order": -1}, "order must be non-negative"),
    ("gaussian_filter", (X, 1), {"radius": 1.5}, "Radius must be a nonnegative integer"),
    ("gaussian_filter", (X, 1), {"axes": (0, -2)}, "axes must be unique"),
    ("gaussian_filter", (X, 1), {"axes": (2,)}, "out of range"),
    ("gaussian_filter", (X * 1j, 1), {"output": float}, "output must have complex dtype"),
    ("gaussian_filter1d", (X, 0), {}, "division by zero"),
    ("gaussian_laplace", (X, 1), {"size": 3}, "unexpected keyword argument 'size'"),
    ("uniform_filter", (X,), {"origin": 2}, "invalid origin"),
    ("uniform_filter", (X,), {"output": X.T}, "output shape not correct"),
    ("uniform_filter", (X,), {"output": "U1"}, "output must have numeric dtype"),
    ("uniform_filter1d", (X, 0), {}, "incorrect filter size"),
    ("sobel", (X,), {"output": np.broadcast_to(X, X.shape)}, "read-only"),
]


@pytest.mark.parametrize(("name", "args", "kwargs", "words"), MISTAKES)
@needs_new_scipy
def test_errors_have_scipys_type_and_words(name, args, kwargs, words):
    with pytest.raises(Exception, match=words) as theirs:
        getattr(scipy.ndimage, name)(*args, **kwargs)
    with pytest.raises(theirs.type, match=words):
        own(getattr(ndimage, name))(*args, **kwargs)


def test_a_real_output_dtype_is_promoted_with_a_warning():
    with pytest.warns(UserWarning, match="promoting specified output dtype to complex"):
        assert ndimage.correlate(X * 1j, X, output=np.float32).dtype == np.complex64


@pytest.mark.parametrize(
    ("x", "weights"),
    [
        (np.ma.masked_equal(X, 0), X),
        (X, X.view(np.recarray)),
        (X, X.astype(object)),
        (np.ones((3,) * 4), np.ones((2,) * 4)),
    ],
)
def test_what_the_core_cannot_do_goes_to_scipy(x, weights):
    out = np.zeros(x.shape)
    with pytest.raises(Declined):
        own(ndimage.correlate)(x, weights, out)
    assert not out.any()
    assert_equal(ndimage.correlate(x, weights), scipy.ndimage.correlate(x, weights))


def test_a_filter_beyond_the_workspace_goes_to_scipy():
    x, weights = np.ones(3), np.ones(2**21)
    with pytest.raises(Declined, match="workspace"):
        own(ndimage.correlate1d)(x, weights)
    assert_equal(ndimage.correlate1d(x, weights), x * 2**21)


def test_a_box_needs_no_room_for_its_window():
    x = np.ones(2**21)
    assert_equal(own(ndimage.uniform_filter1d)(x, 2**21), x)


def test_scipy_is_not_needed():
    code = (
        "import sys; sys.modules['scipy'] = None; from fastconv.compat.scipy import ndimage; "
        "print(ndimage.uniform_filter([3, 6, 12]))"
    )
    assert python("-c", code).stdout == "[ 4  7 10]\n"
