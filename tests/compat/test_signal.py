"""fastconv.compat.numpy and fastconv.compat.scipy.signal against their originals."""

import inspect
import itertools
import warnings

import ml_dtypes
import numpy as np
import pytest
import scipy.signal

import fastconv
from fastconv.compat import numpy as numpy_front
from fastconv.compat.scipy import ndimage, signal
from support.fronts import assert_same, integers, own, whole_numbers
from support.processes import isolated, python
from support.system import needs_long_doubles

MODES = ["full", "same", "valid"]
NAMES = ["convolve", "correlate"]
DTYPES = [*"?bBhHiIqQefdFD", ">f4", ">i2"]


def assert_near(actual, expected):
    assert (type(actual), actual.shape, actual.dtype) == (
        np.ndarray,
        expected.shape,
        expected.dtype,
    )
    tolerance = 20 * np.finfo(actual.dtype).eps if actual.dtype.kind in "fc" else 0
    np.testing.assert_allclose(actual, expected, 0, tolerance * max(np.abs(expected).max(), 9))


def scrambled(random, array):
    """The same values in some other memory order."""
    if random.integers(2):
        array = np.asfortranarray(array)
    return np.flip(np.flip(array).repeat(2, -1))[..., ::2] if random.integers(2) else array


def small_numbers(random, shape, dtype):
    return random.integers(0, 4, shape).astype(dtype)


@pytest.mark.parametrize(("front", "original"), [(numpy_front, np), (signal, scipy.signal)])
def test_signatures(front, original):
    for name in front.__all__:
        ours, theirs = (
            [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()]
            for f in (getattr(front, name), getattr(original, name))
        )
        assert ours == theirs


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", MODES)
def test_numpy_on_random_lengths(name, mode):
    random = np.random.default_rng(0)
    for dtype in "fDq" * 30:
        a, v = (
            scrambled(random, whole_numbers(random, n, dtype)) for n in integers(random, 1, 12, 2)
        )
        result = own(getattr(numpy_front, name))(a, v, mode)
        assert_same(result, getattr(np, name)(a, v, mode))
        assert result.flags.owndata


# SciPy 1.15 takes another byte order for a dtype that it does not support.
@pytest.mark.filterwarnings("ignore:dtype=>:DeprecationWarning")
def test_every_pair_of_dtypes():
    random = np.random.default_rng(1)
    for first, second in itertools.product(DTYPES, repeat=2):
        a, v = small_numbers(random, 9, first), small_numbers(random, 4, second)
        assert_same(own(numpy_front.correlate)(a, v), np.correlate(a, v))
        assert_same(own(signal.convolve)(a, v), scipy.signal.convolve(a, v))
        assert_same(own(signal.fftconvolve)(a, v), scipy.signal.fftconvolve(a, v).round())
        if a.dtype.isnative and v.dtype.isnative:
            assert_same(own(signal.fftconvolve)(a, v[:1]), scipy.signal.fftconvolve(a, v[:1]))
        a, v = a.reshape(3, 3), v.reshape(2, 2)
        if np.result_type(a, v).char not in "?e":  # SciPy has no plain sum of these on two axes.
            assert_same(own(signal.correlate)(a, v), scipy.signal.correlate(a, v))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("method", ["auto", "direct", "fft"])
def test_random_shapes(name, mode, method):
    random = np.random.default_rng(2)
    for rank, dtype in itertools.product([1, 2, 3, 5], "fDi" * 3):
        shapes = random.integers(1, 7, (2, rank))
        for axis in random.permutation(rank)[3:]:
            shapes[random.integers(2), axis] = 1
        if mode == "valid":
            shapes = random.permutation(np.sort(shapes, axis=0))
        a, b = (scrambled(random, whole_numbers(random, shape, dtype)) for shape in shapes)
        result = own(getattr(signal, name))(a, b, mode, method)
        assert_near(result, getattr(scipy.signal, name)(a, b, mode, "direct"))
        assert result.flags.c_contiguous


@pytest.mark.parametrize("name", ["fftconvolve", "oaconvolve"])
@pytest.mark.parametrize("mode", MODES)
def test_axes_and_broadcasting(name, mode):
    random = np.random.default_rng(3)
    for rank, dtype in itertools.product([2, 3, 4, 6], "dF" * 6):
        axes = random.permutation(rank)[: random.integers(1, min(rank, 3) + 1)]
        shapes = random.permutation(np.sort(random.integers(1, 6, (2, rank)), axis=0))
        for axis in set(range(rank)) - set(axes):
            shapes[:, axis] = [(3, 3), (1, 4), (2, 1)][random.integers(3)]
        a, b = (whole_numbers(random, shape, dtype) for shape in shapes)
        axes = (axes - rank * random.integers(2)).tolist()
        expected = scipy.signal.fftconvolve(a, b, mode, axes)
        assert_near(own(getattr(signal, name))(a, b, mode, axes), expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", "fdF")
@pytest.mark.parametrize(
    "shapes", [(9000, 2500), ((90, 80), (41, 30)), ((24, 25, 26), (9, 10, 11))]
)
def test_large_kernels_in_either_place(mode, dtype, shapes):
    random = np.random.default_rng(4)
    for a, b in itertools.permutations(whole_numbers(random, shape, dtype) for shape in shapes):
        expected = scipy.signal.correlate(a.astype("D"), b.astype("D"), mode, "fft").round()
        expected = expected if dtype == "F" else expected.real
        assert_near(own(signal.correlate)(a, b, mode), expected.astype(dtype))


@pytest.mark.parametrize("dtype", "?BhiqQ")
@pytest.mark.parametrize("bits", [7, 17, 24, 63])
def test_integers_are_exact_and_wrap(dtype, bits):
    random = np.random.default_rng(5)
    a, b = (random.integers(-(2**bits) // 8, 2**bits, n).astype(dtype) for n in (6000, 3000))
    if dtype == "?":
        a, b = (random.random(n) < 0.01 for n in (6000, 3000))
    assert_same(own(signal.convolve)(a, b), np.convolve(a, b))
    assert_same(own(numpy_front.convolve)(a, b), np.convolve(a, b))


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
def test_the_two_axis_functions(name):
    random = np.random.default_rng(6)
    a, b = whole_numbers(random, (7, 8), "F"), whole_numbers(random, (4, 3), "F")
    for arguments in [(), ("same", "symm"), ("valid",), ("full", "fill", 2)]:
        expected = getattr(scipy.signal, name)(a, b, *arguments)
        assert_same(own(getattr(signal, name))(a, b, *arguments), expected)


def test_unaligned_operands():
    a, v = (np.zeros(8 * n + 1, np.uint8)[1:].view(float) for n in (9, 4))
    a[:], v[:] = range(9), range(4)
    assert_same(own(numpy_front.convolve)(a, v), np.convolve(a, v))


def test_lists_scalars_and_empty_operands():
    assert_same(own(numpy_front.convolve)([1, 2, 3], 2.5), np.convolve([1, 2, 3], 2.5))
    assert_same(own(signal.convolve)([[1, 2]], ((3,), (4,))), [[3, 6], [4, 8]])
    assert own(signal.correlate)(2, 3j) == scipy.signal.correlate(2, 3j) == -6j
    assert_same(own(signal.fftconvolve)([], [1]), scipy.signal.fftconvolve([], [1]))


@pytest.mark.parametrize("swap", [False, True])
def test_one_nan_reaches_only_its_own_sums(swap):
    image, kernel = np.ones((200, 200)), np.ones((31, 31))
    image[100, 100] = np.nan
    result = signal.convolve(*((kernel, image) if swap else (image, kernel)))
    assert np.isnan(result).sum() == 961


@pytest.mark.parametrize("function", [numpy_front.convolve, signal.convolve, signal.fftconvolve])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("values", [[np.nan], [np.inf], [np.inf, -np.inf, np.nan], [np.nan] * 40])
def test_non_finite_samples_in_either_operand(function, mode, values):
    random = np.random.default_rng(7)
    for spoiled in [(0,), (1,), (0, 1)]:
        operands = [random.random(n) - 0.2 for n in (5000, 3000)]
        for index in spoiled:
            operands[index][random.integers(2900, 3000, len(values))] = values
        expected = np.convolve(*operands, mode)
        np.testing.assert_allclose(own(function)(*operands, mode), expected, 0, 1e-9)


def test_a_non_finite_tap_stays_in_its_own_row():
    a, b = np.ones((3, 9)), np.ones((3, 4))
    b[0, 1], b[2, 3] = np.inf, np.nan
    expected = [np.convolve(*rows) for rows in zip(a, b, strict=True)]
    assert_same(signal.fftconvolve(a, b, axes=1), expected)


@pytest.mark.parametrize("spoiled", [0, 1])
def test_one_huge_sample_spoils_nothing_that_it_does_not_reach(spoiled):
    random = np.random.default_rng(8)
    operands = [1 + 0.1 * random.random(n) for n in (12000, 6000)]
    operands[spoiled][-1] = 1e30
    np.testing.assert_allclose(signal.convolve(*operands), np.convolve(*operands), rtol=1e-9)


def test_huge_taps_of_several_sizes():
    random = np.random.default_rng(8)
    a, b = (1 + random.random(n) for n in (12000, 6000))
    b[[-900, -50, -1]] = 1e15, -1e30, 1e60
    np.testing.assert_allclose(signal.convolve(a, b), np.convolve(a, b), rtol=1e-9)


def test_a_faint_sky_beside_a_bright_star():
    random = np.random.default_rng(9)
    sky = (0.01 + 0.001 * random.random((300, 300))).astype(np.float32)
    sky[150, 150] = 1e6
    kernel = (0.5 + random.random((31, 31))).astype(np.float32)
    expected = scipy.signal.fftconvolve(sky.astype(float), kernel.astype(float), "same")
    np.testing.assert_allclose(signal.convolve(sky, kernel, "same"), expected, rtol=1e-4)


def test_only_a_named_fft_warns_of_a_nan():
    with pytest.warns(RuntimeWarning, match="Use of fft convolution") as caught:
        signal.convolve([1, np.nan], [1, 2], method="fft")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("name", "shapes", "options", "words"),
    [
        ("convolve", [3, (2, 2)], {}, "should have the same dimensionality"),
        ("correlate", [3, 2], {"mode": "SAME"}, "Acceptable mode flags are"),
        ("fftconvolve", [3, 2], {"mode": "SAME"}, "acceptable mode flags are"),
        ("correlate2d", [(1, 3), (2, 2)], {"mode": "valid"}, "one must be at least as large"),
        ("convolve", [3, 2], {"method": "fast"}, "Acceptable method flags are"),
        ("convolve", [3, 0], {}, "cannot be empty"),
        ("convolve", [(1, 3), (2, 2)], {"mode": "valid"}, "one must be at least as large"),
        ("fftconvolve", [(2, 3), (3, 2)], {"mode": "valid"}, "one must be at least as large"),
        ("fftconvolve", [(2, 3), (3, 3)], {"axes": 1}, "incompatible shapes for in1 and in2"),
        ("oaconvolve", [3, 2], {"axes": []}, "axes cannot be empty"),
        ("oaconvolve", [3, 2], {"axes": [0.5]}, "must be a scalar or iterable of integers"),
        ("oaconvolve", [3, 2], {"axes": -2}, "axes exceeds dimensionality"),
        ("oaconvolve", [3, 2], {"axes": [0, -1]}, "all axes must be unique"),
        ("convolve2d", [(3, 3), (2, 2)], {"fillvalue": [1, 2]}, "must be scalar or an array"),
    ],
)
def test_errors(name, shapes, options, words):
    for function in (own(getattr(signal, name)), getattr(scipy.signal, name)):
        with pytest.raises(ValueError, match=words):
            function(*map(np.ones, shapes), **options)


@pytest.mark.parametrize(
    "a",
    [
        np.arange(5).astype(object),
        pytest.param(np.arange(5, dtype=np.longdouble) / 3, marks=needs_long_doubles),
        np.arange(5).astype(ml_dtypes.bfloat16),
        np.ma.array([1.0, 2, 3], mask=[0, 1, 0]),
    ],
)
def test_what_the_core_cannot_do_goes_to_the_original(a):
    assert_same(numpy_front.convolve(a, a), np.convolve(a, a))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        assert_same(signal.convolve(a, [1.0, 2]), scipy.signal.convolve(a, [1.0, 2]))


def test_a_dense_kernel_on_four_axes_goes_to_scipy():
    a = np.ones((3, 3, 3, 3))
    assert_same(signal.convolve(a, a), scipy.signal.convolve(a, a))


def test_without_scipy():
    script = (
        "import sys; sys.modules['scipy'] = None; import numpy as np;"
        "from fastconv.compat.scipy.signal import convolve; print(convolve([1, 2], [1, 1]));"
        "convolve(np.ones(2, object), [1])"
    )
    result = python("-c", script, check=False)
    assert result.stdout == "[1 3 2]\n"
    assert "data type object, and scipy.signal is not installed" in result.stderr


@pytest.mark.parametrize("order", ["qli", "ilq"])
@isolated
def test_an_integer_result_has_its_own_type_whatever_ran_before(order):
    for code in order:
        x = np.ones(3, code)
        assert numpy_front.convolve(x, x).dtype.type is np.convolve(x, x).dtype.type
        assert (
            signal.convolve2d([x], x[None]).dtype.type
            is scipy.signal.convolve2d([x], x[None]).dtype.type
        )
        named = np.dtype(x.dtype.name).type
        assert fastconv.conv(x[None, :, None], x[:, None, None]).dtype.type is named
        assert ndimage.correlate(x, x).dtype.type is named
