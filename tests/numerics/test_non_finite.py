"""NaN and infinity stay as local as in the plain sum, whatever the method."""

import itertools

import numpy as np
import pytest

import fastconv
from support.checks import BOUNDS, assert_close, assert_equal, assert_sums
from support.layers import FORMATS, NON_FINITE, Arrays, Layer, normal, small_integers
from support.machines import TINY_CACHES, tuned
from support.passes import ACTIVATIONS, IMAGE_PASSES, PASSES, expected, expected_fused, fused, run
from support.routes import ALGORITHMS, EVERY_ROUTE, WAYS, Way, cases, each_way
from support.winograd_cases import VARIED_LAYERS

# No padding, since a product with a padding zero may or may not count.
LAYERS = (
    Layer((7, 19), inputs=16, outputs=19, padding="valid"),
    Layer((8, 20), 2, inputs=3, outputs=2, groups=2, stride=3, padding="valid"),
    Layer((7, 19), inputs=1, outputs=1, groups=19, padding="valid"),
    Layer((7, 4, 5), padding="valid"),
)
# Every position of these is tried.
SMALL = (
    Layer((8, 8), inputs=16, outputs=8, batch=1, padding="valid"),
    Layer((23,), 7, stride=2, padding="valid"),
    Layer((9,), inputs=1, outputs=1, groups=2, padding="valid"),
    Layer((3, 19), inputs=1, outputs=1, groups=2, batch=1, padding="valid"),
    Layer((7, 3, 4), inputs=1, outputs=2, batch=1, padding="valid"),
)
# In the gradients of these, a method may insert zeros that must not meet a NaN.
SPARSE = (
    Layer((4, 5), inputs=17, outputs=2, padding="valid"),
    Layer((9,), dilation=2, inputs=3, outputs=1, groups=2, padding="valid"),
    Layer((7, 8), (3, 4), stride=2, padding="valid"),
)
each_algorithm = pytest.mark.parametrize("way", [*map(Way, ALGORITHMS)], ids=str)


def check(way, layer, name, arrays, data_format):
    got = run(layer, name, arrays, data_format, algorithm=way.algorithm)
    assert_sums(way, got, expected(layer, name, arrays), (layer, name, data_format))


@each_way
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_values_reach_only_their_sums(way, value, isa):
    with way.forced():
        for layer, name, data_format in cases(way, LAYERS, least=2):
            for role, position in itertools.product({*PASSES[name].operands} - {"w"}, [0, 41, -1]):
                arrays = small_integers(layer)
                getattr(arrays, role).flat[position] = value
                check(way, layer, name, arrays, data_format)


# Only a transform, which subtracts, can turn an infinity into a NaN or change its sign.
@pytest.mark.thorough
@pytest.mark.parametrize(
    ("way", "value"),
    [(way, value) for way in WAYS for value in ([np.nan] if way.is_plain_sum else NON_FINITE)],
    ids=str,
)
def test_a_non_finite_value_at_each_position_stays_local(way, value):
    with way.forced():
        for layer, name, _ in cases(way, SMALL, formats=FORMATS[:1], least=1):
            arrays = normal(layer)
            bias = np.ones(getattr(arrays, PASSES[name].result).shape[1], np.float32)
            for role in PASSES[name].operands:
                for position in np.ndindex(getattr(arrays, role).shape[2:]):
                    spoiled = arrays._replace(**{role: getattr(arrays, role).copy()})
                    getattr(spoiled, role)[(0, -1, *position)] = value
                    wanted, context = expected(layer, name, spoiled), (layer, name, role, position)
                    assert not np.isfinite(wanted).all()
                    assert_close(
                        run(layer, name, spoiled, algorithm=way.algorithm), wanted, context
                    )
                    for activation in ("relu", "relu6") if name in IMAGE_PASSES else ():
                        options = {"activation": activation, "algorithm": way.algorithm}
                        got = fused(layer, name, spoiled, bias, **options)
                        assert_close(got, ACTIVATIONS[activation](wanted + 1), context)


# The last tile has one pixel, whose corner inputs reach only some taps of the transform.
@pytest.mark.parametrize("size", [(3, 19), (19, 19)])
@pytest.mark.parametrize("corner", list(itertools.product([-3, -1], repeat=2)), ids=str)
def test_an_infinity_in_a_lone_pixel_leaves_the_other_taps_their_gradient(size, corner, isa):
    layer = Layer(size, inputs=16, outputs=16, batch=1, padding="valid")
    arrays = normal(layer)
    arrays.x[(0, 0, *corner)] = np.inf
    got = run(layer, "backprop_filter", arrays, algorithm="winograd")
    assert_close(got, expected(layer, "backprop_filter", arrays), (size, corner))


@each_algorithm
@pytest.mark.parametrize("value", NON_FINITE)
def test_zeros_that_are_no_padding_spread_nothing(way, value):
    roles = {"backprop_filter": "x", "backprop_input": "w"}
    for layer, name, data_format in cases(way, SPARSE, names=roles, least=2):
        positions = np.ndindex(layer.size if roles[name] == "x" else layer.kernel)
        for position, dtype in itertools.product(positions, ["float16", "float32"]):
            arrays = small_integers(layer, dtype)
            getattr(arrays, roles[name])[(0, 1, *position)] = value
            got = run(layer, name, arrays, data_format, algorithm=way.algorithm)
            context = f"{layer} {name} {position} {data_format}"
            assert_equal(got.astype(np.float64).round(2), expected(layer, name, arrays), context)


@pytest.mark.thorough
@each_algorithm
@pytest.mark.parametrize("dtype", BOUNDS)
def test_non_finite_values_among_many_blocks(way, dtype):
    with tuned(**TINY_CACHES):
        for layer, name, data_format in cases(way, VARIED_LAYERS, dtype, least=4):
            arrays, spoiled = normal(layer, dtype), normal(layer, dtype)
            operand = spoiled.dy if name == "backprop_input" else spoiled.x
            operand[0, 0].flat[0], operand[0, -1].flat[-1] = np.nan, -np.inf
            got = run(layer, name, spoiled, data_format, algorithm=way.algorithm)
            assert_close(got, expected(layer, name, spoiled), (layer, name, data_format))
            if name in IMAGE_PASSES:
                clean = run(layer, name, arrays, data_format, algorithm=way.algorithm)
                assert_equal(got[1], clean[1])


@pytest.mark.parametrize(("name", "algorithm"), EVERY_ROUTE)
def test_an_overflow_in_a_transform_does_not_reach_the_result(name, algorithm):
    layer = Layer((12, 12), inputs=2, outputs=2)
    x, w, dy = normal(layer)
    x, dy = np.sign(x) * np.float32(3e38), np.sign(dy) * np.float32(3e38)
    small = np.float32(1e-6)
    arrays = Arrays(x, w * small, np.sign(dy) * small if name == "backprop_filter" else dy)
    for data_format in FORMATS:
        got = run(layer, name, arrays, data_format, algorithm=algorithm)
        assert_close(got, expected(layer, name, arrays), data_format)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("name", "algorithm"), [r for r in EVERY_ROUTE if r[0] in IMAGE_PASSES])
def test_a_non_finite_bias(name, algorithm, activation):
    layer = Layer((8, 8), inputs=4, outputs=4)
    arrays, bias = normal(layer), np.float32([1, *NON_FINITE])
    got = fused(layer, name, arrays, bias, activation=activation, algorithm=algorithm)
    assert_close(got, expected_fused(layer, name, arrays, bias, activation))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("activation", ["relu", "relu6"])
@pytest.mark.parametrize("function", [fastconv.conv, fastconv.conv_transpose])
def test_activations_keep_nan(function, activation):
    x = np.tile(np.float32([np.nan, -np.inf, np.inf, 1]), 10).reshape(1, -1, 1)
    y = function(x, np.ones((1, 1, 1), np.float32), activation=activation)
    assert_equal(y, np.clip(x, 0, 6 if activation == "relu6" else np.inf))


def test_a_nan_at_the_edge_of_x_spares_the_taps_that_never_meet_it():
    x = np.array([[[1, 1], [1, 1], [np.nan, 1]]])
    dw = fastconv.conv_backprop_filter(np.ones((1, 2, 1)), x, (2, 2, 1))
    assert_equal(dw[:, :, 0], np.array([[2, 2], [np.nan, 2]]))
