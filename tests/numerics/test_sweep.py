"""The sweeps against plain sums, on every instruction set and however they are cut up."""

import numpy as np
import pytest

import fastconv
from fastconv import _inner as _sweep
from support.checks import assert_close, assert_equal
from support.images import (
    LAYOUTS,
    MODES,
    correlate_dense,
    noise,
    plain_dense,
    plain_separable,
    separable,
)
from support.machines import TINY_CACHES, USUAL_CACHES, tuned

INTEGERS = ["u1", "i1", "u2", "i2", "u4", "i4", "i8"]
# From one element to rows of many vectors, with channels and with more axes than a window has.
SHAPES = [(1,), (70,), (2500,), (1, 9), (37, 83), (90, 2), (21, 34, 3), (5, 33, 4), (9, 20, 7)]
SHAPES += [(13, 14, 35), (3, 150), (3, 4, 5, 18), (4, 5, 6, 3), (2, 3, 2, 4, 3)]
# Caches that hold everything, that force blocks, and that force a sweep for each pass.
CACHES = [USUAL_CACHES, USUAL_CACHES | {"l2": 2**15}, TINY_CACHES]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_pass(rng, axis, boxes):
    """Weights are small whole numbers: plain, without gaps, or mirrored with the other sign."""
    length = int(pick(rng, [1, 2, 3, 4, 5, 6, 7, 11, 18, 31]))
    if boxes and rng.random() < 0.3:
        taps = length = int(pick(rng, [length, 57, 64, 131]))
    else:
        taps = rng.integers(-2, 3, length).astype(float)
        taps = pick(rng, [taps, np.abs(taps) + 1, taps - taps[::-1]])
    return int(axis), taps, int(rng.integers(length)), pick(rng, MODES)


def run_separable(x, passes, dtype, value=0.0):
    out = np.empty(x.shape, dtype)
    assert separable(x, passes, value, out)
    return out


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_passes_of_whole_numbers_are_exact(shape, isa):
    rng = np.random.default_rng(shape)
    for case in range(24):
        source, target = pick(rng, [*INTEGERS, "?", "f4", "f8"]), pick(rng, [*INTEGERS, "f4", "f8"])
        if case % 2:
            source = target = pick(rng, ["u1", "f4", "f8"])
        x = noise(shape, "u1", case, largest=9).astype(source)
        # An axis may come twice. Three passes keep every sum within float32's whole numbers.
        axes = rng.choice(len(shape), rng.integers(1, 4))
        axes = pick(rng, [axes, rng.permutation(len(shape))[:3], range(len(shape))[:3]])
        passes = [random_pass(rng, axis, boxes=target[0] != "f") for axis in axes]
        if target == "u4":
            # A negative number that has wrapped would take sums past float64's whole numbers.
            passes = [(axis, abs(taps), *rest) for axis, taps, *rest in passes]
        value = pick(rng, [0.0, 2.0])
        out = pick(rng, list(LAYOUTS.values()))(np.zeros(shape, target))
        with tuned(**CACHES[case % 3]):
            assert separable(pick(rng, list(LAYOUTS.values()))(x), passes, value, out)
        wanted = plain_separable(x, passes, value, target).astype(target)
        assert_equal(out.astype(target), wanted, f"{case}: {source} to {target}, {passes}")


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_dense_weights_of_whole_numbers_are_exact(shape, isa):
    rng = np.random.default_rng(shape)
    for case in range(12):
        dtype = pick(rng, ["f4", "f8", "i2"])
        x = noise(shape, "i1", case, largest=5).astype(dtype)
        axes = rng.permutation(len(shape))[: rng.integers(1, 4)]
        weights = rng.integers(-1, 6, rng.integers(1, (40, 16, 7)[len(axes) - 1], len(axes)))
        places = [(a, rng.integers(n)) for a, n in zip(axes, weights.shape, strict=True)]
        mode, out = pick(rng, MODES), np.empty_like(x)
        with tuned(**CACHES[case % 3]):
            laid_out = pick(rng, list(LAYOUTS.values()))(x)
            assert correlate_dense(laid_out, weights, places, mode, 3.0, out)
        assert_equal(out, plain_dense(x, weights, places, mode, 3).astype(dtype), f"{case}")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [2, 3, 4, 9, 56, 57, 112, 113, 257, 900])
def test_long_passes_and_boxes_keep_the_bound(length, dtype, isa):
    for shape, axis in [((1000,), 0), ((500, 3), 0), ((500, 19), 0), ((3, 470), 1)]:
        x = noise(shape, dtype) + 1
        for taps in (length, noise((length,), "f8") + 1):
            passes = [(axis, taps, length // 3, "wrap")]
            assert_close(run_separable(x, passes, dtype), plain_separable(x, passes, 0, dtype))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4"])
def test_integer_results_are_those_of_the_float64_sum_in_order(dtype, isa):
    x = noise((40, 75), "u1").astype(dtype)
    out = np.empty(x.shape, "i2")
    places = [(0, 1), (1, 2)]
    for weights in (np.full((3, 3), 1 / 9), noise((3, 5), "i1", largest=5) / 10):
        assert correlate_dense(x, weights, places, "edge", 0, out)
        assert_equal(out, plain_dense(x, weights, places, "edge", 0).astype("i2"))


@pytest.mark.parametrize("dtype", ["u1", "u2", "i8"])
def test_smoothing_keeps_every_flat_integer(dtype, isa):
    x = np.repeat(np.arange(256), 9)[:, None].repeat(19, 1).astype(dtype)
    weights = np.exp(-(np.arange(-4, 5) ** 2) / 3)
    passes = [(axis, weights / weights.sum(), 4, "edge") for axis in (0, 1)]
    assert_equal(run_separable(x, passes, dtype)[4::9], x[4::9])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_bad_sample_reaches_only_its_sums(bad, dtype, isa):
    clean = noise((70, 150), dtype)
    x, marks = clean.copy(), np.zeros(clean.shape)
    for place in [(0, 149), (40, 16)]:
        x[place], marks[place] = bad, 1
    for taps in (3, 9, 60, np.ones(7), np.array([1.0, 3, 3, 2, 1]), np.array([-1.0, 2, 1])):
        passes = [(axis, taps, 1, "symmetric") for axis in (0, 1)]
        reached = (
            plain_separable(marks, [(a, abs(t), *rest) for a, t, *rest in passes], 0, "f8") > 0
        )
        got, wanted = (run_separable(image, passes, dtype) for image in (x, clean))
        # A box adds up afresh the windows that follow a bad sample, and so rounds differently.
        tolerance = 64 * np.finfo(dtype).eps if isinstance(taps, int) else 0
        np.testing.assert_allclose(got[~reached], wanted[~reached], 0, tolerance)
        assert bad == 1e30 or not np.isfinite(got[reached]).any()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(300_001,), (411, 523), (50, 61, 70)], ids=str)
def test_threads_change_no_bit(shape, dtype):
    x = noise(shape, dtype)
    for taps in (noise((13,), "f8"), 7, 70):
        passes = [(axis, taps, 3, "reflect") for axis in range(x.ndim)]
        results = []
        for threads in (1, 2, 5):
            fastconv.set_num_threads(threads)
            results.append(run_separable(x, passes, dtype).tobytes())
        assert len(set(results)) == 1


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
@pytest.mark.parametrize("caches", CACHES[::2], ids=["one sweep", "two"])
def test_combining_with_the_output(caches, dtype, isa):
    x, held = (noise((19, 45), "u1", seed).astype(dtype) for seed in (0, 1))
    passes = [(axis, np.array([1.0, 2]), 1, "edge") for axis in (0, 1)]
    result = run_separable(x, passes, dtype)
    root = np.float32 if dtype == "f4" else np.float64
    for combine, wanted in {
        "add": held + result,
        "square": result * result,
        "add_square": held + result * result,
        "square_root": np.sqrt(result * result, dtype=root),
        "add_square_root": np.sqrt(held + result * result, dtype=root),
    }.items():
        out = held.copy()
        with tuned(**caches):
            assert separable(x, passes, 0, out, combine)
        assert_equal(out, wanted.astype(dtype), combine)


def test_weights_beyond_float32_still_count():
    x = np.full(20, 1e30, "f4")
    got = run_separable(x, [(0, np.array([1e-50, 1e-50]), 0, "edge")], "f4")
    assert_close(got, np.full(20, 2e-20))


def test_two_passes_along_an_axis_too_long_to_filter_in_place():
    x = noise((2**21,), "u1", largest=9).astype("f8")
    passes = [(0, np.array([1.0, 2]), 1, "wrap")] * 3
    assert_equal(run_separable(x, passes, "f8"), plain_separable(x, passes, 0, "f8"))


def test_what_does_not_fit_is_left_unwritten():
    x, out = np.ones((2,) * 4), np.zeros((2,) * 4)
    assert not correlate_dense(x, x, [(axis, 0) for axis in range(4)], "wrap", 0, out)
    assert not out.any()
    x, out = np.ones((2, 3)), np.zeros((2, 3))
    assert not separable(x, [(0, 2, 0, "wrap"), (1, np.ones(2**21), 0, "wrap")], 0, out)
    assert not out.any()


@pytest.mark.parametrize(
    ("only", "out", "error", "words"),
    [
        ((2, 3, 1, "wrap"), np.ones((3, 4)), ValueError, "axis is out of range"),
        ((0, 0, 0, "wrap"), np.ones((3, 4)), ValueError, "from 1 to"),
        ((0, 3, 3, "wrap"), np.ones((3, 4)), ValueError, "one of its taps"),
        ((0, 3, 1, "mirror"), np.ones((3, 4)), ValueError, "mode must be one of"),
        ((0, np.ones((2, 2)), 1, "wrap"), np.ones((3, 4)), ValueError, "one axis"),
        ((0, 3, 1, "wrap"), np.ones((4, 3)), ValueError, "shape of x"),
        ((0, 3, 1, "wrap"), np.ones((3, 4), "f2"), TypeError, "float16"),
    ],
)
def test_bad_arguments(only, out, error, words):
    with pytest.raises(error, match=words):
        _sweep.separable(np.ones((3, 4)), [only], 0, out, "assign", True, 0)
