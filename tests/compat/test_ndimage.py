"""The front for scipy.ndimage, against SciPy itself."""

import inspect

import numpy as np
import pytest
import scipy.ndimage

from fastconv._accelerate.image_filters import SCIPY_WRAPS
from fastconv.compat._shared.drop_in import Declined
from fastconv.compat.scipy import ndimage
from fastconv.compat.scipy._passes import LARGEST_RADIUS
from support.checks import assert_equal
from support.images import LAYOUTS, noise
from support.processes import python

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
MODES += ["grid-mirror", "grid-constant", "grid-wrap"]
DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f4", "f8", "f8", "c8", "c16"]
CASES_PER_FUNCTION = 150


def both(name, *args, **kwargs):
    """Our result, which may not be SciPy's handed on, and SciPy's."""
    ours = getattr(ndimage, name).__wrapped__
    return ours(*args, **kwargs), getattr(scipy.ndimage, name)(*args, **kwargs)


class Arguments:
    """Random arguments for one function, drawn by the names of its parameters."""

    def __init__(self, name, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.name = name
        rank = rng.integers(1, 5)
        shape = rng.integers(1, (90, 45, 20, 9)[rank - 1], rank)
        dtype = self.pick(DTYPES)
        if "gaussian" in name:
            # Truncation has its own tests for flat windows, which these would be full of.
            shape, dtype = np.maximum(shape, 5), dtype.replace("?", "u1").replace("u8", "i8")
        x = noise(shape, dtype, seed, largest=1000)
        self.x = self.pick(list(LAYOUTS.values()))(x)
        self.is_complex = x.dtype.kind == "c"
        names = set(inspect.signature(getattr(ndimage, name)).parameters)
        self.keywords = {"cval": self.pick([0.0, 0.0, 3, 1.5 - (2j if self.is_complex else 0)])}
        self.count = rank
        if "axis" in names:
            self.keywords["axis"] = int(rng.integers(-rank, rank))
        if "axes" in names and (rng.random() < 0.4 or ("weights" in names and rank > 3)):
            self.count = rng.integers(1, min(rank, 3) + 1)
            self.keywords["axes"] = tuple(
                rng.permutation(rank)[: self.count] - self.pick([0, rank])
            )
        self.add_filter(names)
        outputs = ["c8", "c16"] if self.is_complex else ["u1", "i2", "i4", "f4", "f8"]
        if rng.random() < 0.3:
            self.keywords["output"] = np.dtype(self.pick(outputs))
        if (
            not (SCIPY_WRAPS or self.is_complex)
            and self.keywords.get("output", x.dtype).kind in "bu"
        ):
            self.keywords["output"] = np.dtype("i4")  # SciPy would make 0 of some negative sums.

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def per_axis(self, choices, count=None):
        if self.name.endswith("1d") or self.rng.random() < 0.5:
            return self.pick(choices)
        return [self.pick(choices) for _ in range(count or self.count)]

    def add_filter(self, names):
        rng, keywords, rank = self.rng, self.keywords, self.x.ndim
        keywords["mode"] = self.pick(MODES) if "weights" in names else self.per_axis(MODES)
        if "weights" in names:
            # SciPy reflects wrongly if a dense kernel is many times as long as an axis.
            longest = min(6, 2 * min(self.x.shape) + 1)
            shape = (
                rng.integers(1, 30, 1) if "axis" in names else rng.integers(1, longest, self.count)
            )
            kind = self.pick(["f8", "f4", "i1", "c16"])
            weights = noise(shape, kind, rng.integers(99), largest=3)
            keywords["weights"] = weights + self.pick([0, 0, 1, -1]) * np.flip(weights)
            self.is_complex |= kind == "c16"
            keywords["origin"] = int(rng.integers(-(min(shape) // 2), (min(shape) + 1) // 2))
        if "size" in names:
            keywords["size"] = self.per_axis([3, 4, 7, 12, 37, 150])
            keywords["origin"] = self.per_axis([-1, 0, 1])
        if "sigma" in names:
            sigmas = [0.4, 1, 2.3, 9] + ([] if self.name.endswith("1d") else [0])
            keywords["sigma"] = self.per_axis(sigmas, rank if "magnitude" in self.name else None)
            keywords["truncate"] = self.pick([4.0, 2, 6.5])
            keywords["radius"] = self.pick([None, None, 0, 5])
        if "order" in names:
            keywords["order"] = self.per_axis([0, 0, 0, 1, 2, 3])


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
@pytest.mark.parametrize("name", ndimage.__all__)
def test_random_arguments(name):
    differing = results = 0
    for seed in range(CASES_PER_FUNCTION):
        drawn = Arguments(name, seed)
        got, wanted = both(name, drawn.x, **drawn.keywords)
        context = f"seed {seed}: {drawn.x.dtype} {drawn.x.shape} {drawn.keywords}"
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), context
        assert got.flags.c_contiguous, context
        if got.dtype.kind in "fc":
            if "magnitude" in name:
                # Rounding can take a complex root to the other side of its cut.
                got, wanted = got**2, wanted**2
            scale = max(np.abs(wanted).max(), np.abs(drawn.x.astype(complex)).max(), 1)
            assert np.abs(got - wanted).max() <= 100 * np.finfo(got.dtype).eps * scale, context
        else:
            differing += np.count_nonzero(got != wanted)
            results += got.size
    assert differing <= results / 1000


@pytest.mark.parametrize("name", ndimage.__all__)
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
def test_integers_are_scipys_on_noise(name, argument, dtype):
    subtracts = name in ("sobel", "gaussian_gradient_magnitude") or np.min(argument) < 0
    if subtracts and dtype[0] == "u" and not SCIPY_WRAPS:
        pytest.skip("needs a SciPy that wraps negative sums")
    got, wanted = both(name, noise((150, 170), dtype), argument)
    assert np.mean(got == wanted) >= 0.999
    assert np.abs(got.astype(np.int64) - wanted).max() <= 2


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "i8"])
def test_smoothing_leaves_a_flat_region(dtype):
    for level in (1, 100, min(np.iinfo(dtype).max, 2**40)):
        x = noise((60, 70), dtype)
        x[:, :45] = level
        results = [ndimage.gaussian_filter(x, sigma) for sigma in (0.7, 1, 2, 3, 5)]
        results += [
            ndimage.uniform_filter(x, 7),
            ndimage.convolve(x, np.full((7, 7), 1 / 49, "f4")),
        ]
        for result in results:
            assert (result[:, :25] == level).all()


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


def test_a_zero_tap_enters_no_sum():
    x = np.ones((9, 9))
    x[4, 4] = np.nan
    cross = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert np.isnan(ndimage.correlate(x, cross)).sum() == 4
    assert np.isnan(ndimage.correlate1d(x, [1, 0, 2])).sum() == 2
    assert np.isnan(ndimage.sobel(x)).sum() == 6


@pytest.mark.parametrize("mode", MODES[:5])
def test_a_filter_far_longer_than_the_image(mode):
    x = noise((6, 7), "f8")
    for name, argument in [("gaussian_filter", 3000), ("uniform_filter", 100_001)]:
        got, wanted = both(name, x, argument, mode=mode, cval=0.5)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-11)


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
    np.testing.assert_allclose(out, wanted, atol=1e-12)
    assert function(x, *CALLS[name], output=out) is out
    np.testing.assert_allclose(out, wanted, atol=1e-12)


@pytest.mark.parametrize("x", [[[1, 2, 4], [8, 0, 3]], 2.5, np.ones((0, 3)), np.ones((2,) * 7)])
@pytest.mark.parametrize("name", ["gaussian_filter", "uniform_filter", "gaussian_laplace"])
def test_lists_scalars_empty_arrays_and_many_axes(name, x):
    got, wanted = both(name, x, 2)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(got, wanted, atol=1e-14)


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
def test_errors_have_scipys_type_and_words(name, args, kwargs, words):
    with pytest.raises(Exception, match=words) as theirs:
        getattr(scipy.ndimage, name)(*args, **kwargs)
    with pytest.raises(theirs.type, match=words):
        getattr(ndimage, name).__wrapped__(*args, **kwargs)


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
        ndimage.correlate.__wrapped__(x, weights, out)
    assert not out.any()
    assert_equal(ndimage.correlate(x, weights), scipy.ndimage.correlate(x, weights))


def test_a_box_beyond_the_workspace_goes_to_scipy():
    x = np.ones(2**21)
    with pytest.raises(Declined, match="workspace"):
        ndimage.uniform_filter1d.__wrapped__(x, 2**21)
    assert_equal(ndimage.uniform_filter1d(x, 2**21), x)


def test_scipy_is_not_needed():
    code = (
        "import sys; sys.modules['scipy'] = None; from fastconv.compat.scipy import ndimage; "
        "print(ndimage.uniform_filter([3, 6, 12]))"
    )
    assert python("-c", code).stdout == "[ 4  7 10]\n"
