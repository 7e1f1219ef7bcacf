"""fastconv.compat.scipy against SciPy."""

import itertools
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import scipy.signal

from fastconv.compat import scipy as front
from support.fronts import assert_same, integers, whole_numbers

NAMES = ["convolve2d", "correlate2d"]
MODES = ["full", "same", "valid"]
BOUNDARIES = [("fill", 0), ("fill", 2), ("wrap", 0), ("symm", 0)]


def check(name, *arguments):
    actual = getattr(front, name)(*arguments)
    assert actual.flags.c_contiguous
    assert actual.flags.owndata
    assert_same(actual, getattr(scipy.signal, name)(*arguments))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("boundary", "fill"), BOUNDARIES)
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_random_shapes(name, mode, boundary, fill, dtype):
    random = np.random.default_rng(0)
    for _ in range(20):
        shapes = random.integers(1, 10, (2, 2))
        if mode == "valid":
            shapes = random.permutation(np.sort(shapes, axis=0))
        in1, in2 = (whole_numbers(random, shape, dtype) for shape in shapes)
        check(name, in1, in2, mode, boundary, fill)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", ["full", "same"])
@pytest.mark.parametrize(("boundary", "fill"), BOUNDARIES[1:])
def test_large_images_whose_borders_are_redone(name, mode, boundary, fill):
    random = np.random.default_rng(1)
    kernels = {(1, 2): "f4", (4, 1): "u1", (2, 3): "c8", (5, 4): "f8"}
    for kernel, dtype in kernels.items():
        image = whole_numbers(random, integers(random, 257, 270, 2), dtype)
        check(name, image, whole_numbers(random, kernel, dtype), mode, boundary, fill)


@pytest.mark.parametrize(("boundary", "fill"), BOUNDARIES)
def test_a_large_image_is_not_copied(boundary, fill):
    image, kernel = np.ones((512, 512), np.float32), np.ones((7, 7), np.float32)
    tracemalloc.start()
    try:
        front.convolve2d(image, kernel, "same", boundary, fill)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * image.nbytes


@pytest.mark.parametrize("name", NAMES)
def test_every_pair_of_dtypes(name):
    random = np.random.default_rng(2)
    for first, second in itertools.product([*"?bBhHiIqQefdFD", ">f4", ">u4"], repeat=2):
        in1, in2 = whole_numbers(random, (5, 6), first), whole_numbers(random, (3, 2), second)
        common = np.promote_types(first, second)
        if common.kind in "fc":  # A negative number made unsigned is too large to sum exactly.
            in1, in2 = (a % 4 if a.dtype.kind == "u" else a for a in (in1, in2))
        if common.char in "?e":
            for library in (front, scipy.signal):
                with pytest.raises(ValueError, match="type"):
                    getattr(library, name)(in1, in2)
        else:
            check(name, in1, in2)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("narrow", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4])
def test_types_of_ml_dtypes_go_to_scipy(name, narrow):
    random = np.random.default_rng(2)
    in1 = whole_numbers(random, (5, 6)).astype(narrow)
    for wide in "fdF":
        in2 = whole_numbers(random, (3, 2), wide)
        check(name, in1, in2)
        check(name, in2, in1)


@pytest.mark.parametrize("dtype", "bBhHiIqQ")
def test_integers_wrap(dtype):
    random, limits = np.random.default_rng(3), np.iinfo(dtype)
    in1, in2 = (random.integers(limits.min, limits.max, (n, n), dtype) for n in (6, 3))
    check("convolve2d", in1, in2)


@pytest.mark.parametrize(
    ("dtype", "fill"), [("i", 1.5), ("f", [2]), ("f", np.nan), ("f", np.inf), ("F", 1j)]
)
def test_fill_values(dtype, fill):
    check("convolve2d", np.ones((4, 4), dtype), np.ones((2, 3), dtype), "full", "fill", fill)


@pytest.mark.parametrize("fill", [0, -0.0])
@pytest.mark.parametrize("taps", [2, 20])
def test_an_infinite_tap_meets_the_zero_fill(taps, fill):
    kernel = np.ones((taps, taps))
    kernel[0, 0] = np.inf
    for name in ("convolve2d", "correlate2d"):
        check(name, np.ones((4, 4)), kernel, "full", "fill", fill)


@pytest.mark.parametrize("boundary", ["pad", "circular", "symmetric"])
def test_other_names_and_strided_operands(boundary):
    image = whole_numbers(np.random.default_rng(4), (9, 12), np.complex64)
    check("correlate2d", image[::-1, ::2].T, [[1, 2], [3, 4]], "same", boundary)


@pytest.mark.parametrize("mode", ["full", "same"])
@pytest.mark.parametrize("shapes", [((0, 3), (2, 2)), ((3, 3), (0, 2))])
@pytest.mark.parametrize("fill", [0, 2])
def test_empty_operands(mode, shapes, fill):
    check("convolve2d", *map(np.ones, shapes), mode, "fill", fill)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"in1": np.ones(3)}, "both be 2-D"),
        ({"in1": np.ones((3, 3), bool), "in2": [[True]]}, "dtypes bool and bool"),
        ({"in1": np.ones((1, 5)), "mode": "valid"}, "at least as large"),
        ({"in1": np.ones((0, 5)), "boundary": "wrap"}, "nothing to repeat"),
        ({"mode": "SAME"}, "mode must be one of"),
        ({"boundary": "reflect"}, "boundary must be one of"),
        ({"fillvalue": [1, 2]}, "one element"),
        ({"fillvalue": 1j}, "cannot be cast"),
        ({"fillvalue": "a"}, "cannot be cast"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(ValueError, match=message):
        front.convolve2d(**{"in1": np.ones((3, 3)), "in2": np.ones((2, 2)), **changes})
