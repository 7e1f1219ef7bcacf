"""Every mode gives the sums over an input that np.pad has padded, and their exact adjoints."""

import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastconv
from fastconv.compat._shared.padding import padded_copy
from support.checks import assert_equal, assert_sums, check_exact
from support.layers import (
    DTYPES,
    FORMATS,
    REPEATING_MODES,
    Layer,
    normal,
    random_layers,
    small_integers,
)
from support.machines import TINY_CACHES, tuned
from support.passes import PASSES, bind, expected, plan, run, unallocated
from support.routes import EVERY_ROUTE, ROUTES, WAYS, cases, each_way

BORDERS = [*({"padding_mode": mode} for mode in REPEATING_MODES), {"padding_value": 2}]
each_border = pytest.mark.parametrize("border", BORDERS, ids=lambda b: str(*b.values()))

LAYERS = (
    Layer((9, 21), inputs=16, outputs=19),
    Layer((7, 40), (3, 5), inputs=1, outputs=1, groups=3, padding="full"),
    Layer((11, 10), 4, inputs=2, outputs=2, stride=(2, 3), padding=((3, 0), (1, 4))),
    Layer((37,), 5, inputs=17, outputs=2, dilation=3, padding="causal"),
    Layer((4, 5, 6), inputs=2, outputs=1, dilation=(1, 2, 1)),
    # The padding is several times as long as the axis.
    Layer((3, 2), (3, 9), inputs=2, outputs=3, padding=((8, 7), (11, 12))),
    Layer((1, 5), 3, inputs=1, outputs=1, padding=((4, 3), (0, 0))),
)


# plane_stencil pads only with zeros.
@pytest.mark.parametrize("way", [way for way in WAYS if way.method != "plane_stencil"], ids=str)
@each_border
def test_every_way_takes_every_mode(way, border):
    layers = [dataclasses.replace(layer, **border) for layer in LAYERS]
    with way.forced():
        for layer, name, data_format in cases(way, layers, least=2):
            arrays = small_integers(layer)
            got = run(layer, name, arrays, data_format, algorithm=way.algorithm)
            assert_sums(way, got, expected(layer, name, arrays), (layer, name, data_format))


@settings(max_examples=150)
@given(random_layers(), st.sampled_from(BORDERS), st.sampled_from(DTYPES), st.booleans())
def test_random_layers(layer, border, dtype, many_blocks):
    with tuned(**TINY_CACHES) if many_blocks else tuned():
        routes = [(name, "direct") for name in PASSES]
        check_exact(dataclasses.replace(layer, **border), routes, dtype)


@pytest.mark.parametrize("mode", REPEATING_MODES)
def test_the_gradients_are_adjoints(mode):
    layer = Layer((5, 6), (4, 3), stride=(1, 2), padding=((7, 2), (1, 9)), padding_mode=mode)
    arrays = small_integers(layer, "int64")
    products = {
        (run(layer, name, arrays) * getattr(arrays, entry.result)).sum()
        for name, entry in PASSES.items()
    }
    assert len(products) == 1


@pytest.mark.parametrize(("name", "algorithm"), EVERY_ROUTE)
def test_threads_change_no_bit(name, algorithm):
    layer = Layer((40, 44), 5, inputs=16, outputs=16, padding_mode="reflect")
    call = bind(layer, name, normal(layer), algorithm=algorithm)
    results = []
    for threads in (1, 2, 7):
        fastconv.set_num_threads(threads)
        results.append(call().tobytes())
    assert len(set(results)) == 1


@each_way
def test_a_nan_at_the_edge_reaches_the_sums_that_repeat_it(way):
    layers = [
        Layer((8, 19), inputs=16, outputs=16, padding_mode="wrap"),
        Layer((8, 19), inputs=1, outputs=1, groups=3, padding_mode="edge"),
        Layer((5, 4, 6), padding_mode="wrap"),
    ]
    with way.forced():
        for layer, name, data_format in cases(way, layers, least=2):
            arrays = small_integers(layer)
            arrays.x[0, 1, 0, -1] = arrays.dy[1, 2, -1, 0] = np.nan
            got = run(layer, name, arrays, data_format, algorithm=way.algorithm)
            assert_sums(way, got, expected(layer, name, arrays), (layer, name, data_format))


def test_a_huge_dilation_costs_no_more_than_its_taps():
    x, w = np.arange(1.0, 6).reshape(1, 5, 1), np.array([1.0, 10, 100]).reshape(3, 1, 1)
    options = {"dilation": 2**30 + 2, "padding": "same", "padding_mode": "wrap"}
    near = {**options, "dilation": (2**30 + 2) % 5}
    assert_equal(fastconv.conv(x, w, **options), fastconv.conv(x, w, **near))
    gradients = [fastconv.conv_backprop_input(x, w, x.shape, **each) for each in (options, near)]
    assert_equal(*gradients)


@pytest.mark.parametrize("name", PASSES)
def test_no_padded_copy_is_planned(name):
    layer = Layer((8192, 8192), inputs=1, outputs=1, padding_mode="symmetric")
    made = plan(unallocated(layer, name))
    assert made.workspace_bytes <= made.threads * 2**24


def test_pytorchs_words():
    x, w = np.arange(4.0).reshape(1, 4, 1), np.ones((3, 1, 1))
    for theirs, ours in (("zeros", "constant"), ("replicate", "edge"), ("circular", "wrap")):
        results = [fastconv.conv(x, w, padding=2, padding_mode=mode) for mode in (theirs, ours)]
        assert_equal(*results)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("uint8", 2.7),
        ("int8", np.int64(-3)),
        ("bool", 0.5),
        ("float16", 0.1),
        ("float32", np.array(0.1)),
        (">f8", np.nan),
        ("complex64", 1 - 2j),
    ],
)
def test_the_constant_is_cast_as_by_np_pad(dtype, value):
    x, w = np.ones((1, 3, 1), dtype), np.ones((2, 1, 1))
    padded = np.pad(x, [(0, 0), (2, 2), (0, 0)], constant_values=value)
    assert_equal(fastconv.conv(x, w, padding=2, padding_value=value), fastconv.conv(padded, w))


def test_a_constant_around_an_empty_input():
    layer = Layer((0, 3), 2, padding=((2, 1), (0, 1)), padding_value=3)
    check_exact(layer, [(name, "direct") for name in PASSES])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"padding_mode": "mirror"}, ValueError, "padding_mode must be one of 'constant', 'edge'"),
        ({"padding_mode": None}, TypeError, "padding_mode must be one of"),
        ({"padding_value": [1, 2]}, TypeError, "padding_value must be one number"),
        ({"padding_value": "1"}, TypeError, "padding_value must be one number"),
        ({"padding_value": 1j}, TypeError, "padding_value must be real"),
        ({"padding_value": np.nan}, ValueError, "padding_value must be a number that x's dtype"),
        ({"padding_value": 1, "padding_mode": "wrap"}, ValueError, "needs padding_mode='constant'"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        fastconv.conv(np.ones((1, 4, 1), np.int32), np.ones((3, 1, 1)), padding=1, **options)


def test_an_empty_axis_has_nothing_to_repeat():
    with pytest.raises(ValueError, match=r"nothing to repeat.*axis 1"):
        fastconv.conv(np.ones((1, 0, 1)), np.ones((1, 1, 1)), padding=1, padding_mode="edge")


# One channel, with a filter that leaves the last axes alone, so that the core merges them.
MERGED = (
    Layer((50, 2), (7, 1), 1, 1),
    Layer((9, 11, 3), (3, 5, 1), 1, 1, dilation=(1, 2, 1)),
    Layer((12, 5, 7), (5, 1, 1), 1, 1, padding=((14, 3), (0, 0), (0, 0))),
    Layer((4, 13, 70), (1, 4, 1), 1, 1),
)


@pytest.mark.parametrize("border", [{}, *BORDERS], ids=str)
def test_axes_that_the_filter_does_not_touch(border):
    def with_gaps(array):
        return np.repeat(array, 2, axis=2)[:, :, ::2]

    for layer, (name, algorithm), hold in itertools.product(
        MERGED, ROUTES, (np.copy, np.asfortranarray, with_gaps)
    ):
        layer = dataclasses.replace(layer, **border)
        arrays = small_integers(layer)
        got = run(layer, name, arrays, FORMATS[1], hold=hold, algorithm=algorithm)
        assert_equal(got, expected(layer, name, arrays).astype(np.float32), str(layer))


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("wrap", [2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0]),
        ("reflect", [1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1]),
        ("symmetric", [0, 0, 1, 2, 2, 1, 0, 0, 1, 2, 2]),
    ],
)
def test_fronts_keep_the_period_in_long_uneven_padding(mode, wanted):
    assert padded_copy(np.arange(3), [(7, 1)], mode).tolist() == wanted


@pytest.mark.parametrize("value", [np.longdouble(2), np.clongdouble(2j), np.array(2, "g")])
def test_the_value_may_be_a_long_double(value):
    x, w = np.ones((1, 1, 1), complex), np.ones((3, 1, 1))
    assert fastconv.conv(x, w, padding="same", padding_value=value).item() == 1 + 2 * complex(value)
