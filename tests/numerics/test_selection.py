"""Each method of the rank filters and the extremes, against a plain sort."""

import itertools
import math

import numpy as np
import pytest

from fastconv import _fastconv
from support.checks import assert_equal
from support.images import LAYOUTS, MODES, noise
from support.machines import TINY_CACHES, USUAL_CACHES, tuned
from support.selections import RANK_METHODS, centred, plain_select, planned, select

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def image(random, shape, dtype):
    """Few values, nearly equal ones, or the whole range of the dtype."""
    kind = random.integers(3)
    if kind == 0:
        return random.integers(0, 3, shape).astype(dtype)
    x = np.frombuffer(random.bytes(math.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(
        shape
    )
    if x.dtype.kind == "f":
        x = np.where(np.isnan(x), np.array(-np.inf, dtype), x)
    if kind == 1:  # These differ only in their last bits, while a few others span the range.
        near = (
            np.full(shape, 9, dtype).view(f"u{x.itemsize}") + random.integers(0, 99, shape, "u1")
        ).view(dtype)
        x = np.where(random.random(shape) < 0.98, near, x)
    return x


def draw(seed, longest):
    random = np.random.default_rng(seed)
    rank = random.integers(1, 5)
    shape = tuple(random.integers(1, (400, 75, 21, 8)[rank - 1], rank))
    layout = list(LAYOUTS.values())[seed % len(LAYOUTS)]
    x = layout(image(random, shape, DTYPES[random.integers(len(DTYPES))]))
    x = np.require(x, x.dtype.newbyteorder("="), "A")
    axes = random.permutation(rank)[: random.integers(1, min(rank, 3) + 1)]
    lengths = random.integers(1, round(longest ** (1 / len(axes))) + 2, len(axes))
    sides = [
        (int(axis), int(length), int(random.integers(length)), MODES[random.integers(len(MODES))])
        for axis, length in zip(axes, lengths, strict=True)
    ]
    mask = random.random(lengths) < random.choice([0.4, 0.9])
    mask.flat[random.integers(mask.size)] = True
    is_box = random.random() < 0.5
    return (
        x,
        sides,
        None if is_box else mask,
        int(random.integers(mask.size if is_box else mask.sum())),
    )


@pytest.mark.parametrize("method", RANK_METHODS)
def test_each_method_gives_any_rank(method, isa):
    taken = 0
    for seed in itertools.count():
        x, sides, mask, rank = draw(seed, 8 if method == "networks" else 60)
        try:
            with tuned(**(TINY_CACHES if seed % 2 else USUAL_CACHES)):
                got = select(x, sides, mask, rank, method=method, threads=1 + seed % 3)
        except ValueError as error:
            assert "does not apply" in str(error)  # noqa: PT017
            assert seed < 2000
            continue
        np.testing.assert_array_equal(got, plain_select(x, sides, mask, rank), f"seed {seed}")
        if (taken := taken + 1) == 60:
            break


@pytest.mark.parametrize("rank", [0, -1])
def test_extremes_under_any_footprint(rank, isa):
    for seed in range(150):
        x, sides, mask, _ = draw(seed, 150)
        with tuned(**(TINY_CACHES if seed % 2 else USUAL_CACHES)):
            got = select(x, sides, mask, rank, threads=1 + seed % 3)
        np.testing.assert_array_equal(got, plain_select(x, sides, mask, rank), f"seed {seed}")


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8", "f8"])
@pytest.mark.parametrize(
    "window",
    [(3, 3), (5, 5), (3, 3, 3), (5, 5, 1), (3, 1, 3), *((n,) for n in (3, 5, 7, 9, 13, 21, 29))],
    ids=str,
)
def test_the_medians_that_have_networks(window, dtype, isa):
    shape = {1: (777,), 2: (23, 131), 3: (7, 10, 37)}[len(window)]
    for seed in range(3):
        x, sides, rank = (
            image(np.random.default_rng(seed), shape, dtype),
            centred(window),
            math.prod(window) // 2,
        )
        np.testing.assert_array_equal(
            select(x, sides, None, rank), plain_select(x, sides, None, rank)
        )


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("length", [26, 64, 700, 1601, 2049, 9000])
@pytest.mark.parametrize(("shape", "axis"), [((3, 4000), 1), ((2, 4000, 3), 1), ((4000, 35), 0)])
def test_a_long_box_reaches_exactly_as_far_as_it_should(shape, axis, length, dtype, isa):
    x, expected = np.ones(shape, dtype), np.ones(shape, dtype)
    before = length // 3
    for value, place in enumerate([0, 1234, 2999, 3999], 2):
        np.moveaxis(x, axis, 0)[place, 1] = value
        np.moveaxis(expected, axis, 0)[
            max(place + before - length + 1, 0) : place + before + 1, 1
        ] = value
    assert_equal(select(x, [(axis, length, before, "constant")], None, -1), expected)


@pytest.mark.parametrize(
    ("shape", "window"),
    [((300, 310), (140, 150)), ((40, 41, 42), (30, 27, 33)), ((6, 7, 8, 9), (3, 2, 4, 3))],
)
def test_a_large_box_is_its_sides_in_turn(shape, window, isa):
    x = expected = noise(shape, "f8")
    for side in centred(window, "wrap"):
        expected = plain_select(expected, [side], None, 0)
    assert_equal(select(x, centred(window, "wrap"), None, 0), expected)


@pytest.mark.parametrize("rank", [0, 3, -1])
def test_a_footprint_larger_than_the_workspace(rank):
    x, random = noise((9, 11), "f8"), np.random.default_rng(0)
    mask = np.zeros((1501, 1401), bool)
    mask[0, 0] = mask[-1, -1] = True
    mask.flat[random.integers(mask.size, size=9)] = True
    samples = [np.roll(x, (750 - row, 700 - column), (0, 1)) for row, column in np.argwhere(mask)]
    assert_equal(select(x, centred(mask.shape, "wrap"), mask, rank), np.sort(samples, axis=0)[rank])


def test_counts_beyond_a_byte():
    x = noise((30, 70), "u1")
    for method in ("bisection", "histograms", "walking"):
        for rank in (1, 300, 727):
            sides = centred((27, 27))
            assert_equal(
                select(x, sides, None, rank, method=method), plain_select(x, sides, None, rank)
            )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("rank", [0, 1, -1])
def test_a_nan_is_reported_wherever_it_lies(rank, dtype, isa):
    x = np.full((3, 41), np.inf, dtype)
    plan = planned(x, centred((3, 3)), None, rank, np.empty_like(x))
    assert not plan.run()
    for place in range(x.size):
        x.flat[place] = np.nan if place % 2 else -np.nan
        assert plan.run()
        x.flat[place] = -np.inf


@pytest.mark.parametrize(
    ("sides", "mask", "rank", "message"),
    [
        (centred((3, 3)), None, 9, "rank is out of range"),
        (centred((3, 3)), None, -2, "rank is out of range"),
        (centred((3, 3)), np.zeros((3, 3), bool), 0, "all false"),
        (centred((3, 3)), np.ones((3, 4), bool), 0, "lengths of the sides"),
        (centred((3,)) * 2, None, 0, "same axis"),
        (centred((3, 3, 3)), None, 0, "axis is out of range"),
        (centred((2**40, 2**40)), None, 1, "at most 2"),
    ],
)
def test_bad_arguments_are_refused(sides, mask, rank, message):
    with pytest.raises(ValueError, match=message):
        select(np.ones((4, 5)), sides, mask, rank)


def test_a_front_needs_a_structure_with_its_centre():
    image = np.ones((1, 2, 3), bool)
    with pytest.raises(ValueError, match="centre"):
        _fastconv.spread_front(image, image.copy(), image, (0, 5, 0), 0)
