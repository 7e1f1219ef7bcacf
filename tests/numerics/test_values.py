"""Dtypes, accuracy, bias and activation, and empty operands."""

import itertools
from functools import partial

import numpy as np
import pytest

import fastconv
from support.checks import assert_equal, check_exact
from support.layers import BFLOAT16, DTYPES, FORMATS, Arrays, Layer, normal, small_integers
from support.machines import TINY_CACHES, tuned
from support.passes import IMAGE_PASSES, expected, run
from support.routes import PLAIN_WAYS, ROUTES, Way, applies, plain_algorithms

LAYERS = {
    "dense": Layer((7, 19), inputs=10, outputs=19),
    "gaps": Layer((8, 20), kernel=2, inputs=3, outputs=2, groups=2, stride=3),
    "depthwise": Layer((7, 19), inputs=1, outputs=1, groups=19),
}


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("float16", "float32", "float32"),
        ("bfloat16", "float32", "float32"),
        ("float16", "bfloat16", "float32"),
        ("float16", "float64", "float64"),
        ("bfloat16", "float64", "float64"),
        ("float32", "float64", "float64"),
        ("uint8", "float32", "float32"),
        ("int64", "float32", "float32"),
        ("int64", "float16", "float16"),
        ("int32", "bfloat16", "bfloat16"),
        ("bool", "float64", "float64"),
        ("bool", "bool", "int32"),
        ("uint8", "uint8", "int32"),
        ("int8", "uint16", "int32"),
        ("int32", "int16", "int32"),
        ("uint32", "uint32", "int64"),
        ("uint32", "int8", "int64"),
        ("int32", "int64", "int64"),
        ("longlong", "longlong", "int64"),
    ],
)
@pytest.mark.parametrize(("name", "algorithm"), ROUTES)
def test_mixed_dtypes(name, algorithm, first, second, result):
    layer = LAYERS["dense"]
    values = Arrays(*(np.abs(a) % 2 for a in small_integers(layer)))
    wanted = expected(layer, name, values).astype(result)
    for (one, other), data_format in itertools.product([(first, second), (second, first)], FORMATS):
        dtypes = (one, other, other if name == "backprop_filter" else one)
        arrays = Arrays(*map(np.ndarray.astype, values, dtypes))
        assert_equal(run(layer, name, arrays, data_format, algorithm=algorithm), wanted)


def test_integers_are_not_rounded_to_a_half_type_first():
    y = fastconv.conv([[[70001], [70000]]], np.array([[[1]], [[-1]]], np.float16))
    assert_equal(y, np.ones((1, 1, 1), np.float16))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("kind", LAYERS)
def test_integers_wrap(kind, dtype):
    layer, limits, random = LAYERS[kind], np.iinfo(dtype), np.random.default_rng(0)
    shapes = layer.x_shape, layer.w_shape, layer.y_shape
    arrays = Arrays(*(random.integers(limits.min, limits.max, shape, dtype) for shape in shapes))
    for (name, algorithm), data_format in itertools.product(ROUTES, FORMATS):
        got = run(layer, name, arrays, data_format, algorithm=algorithm)
        assert_equal(got, expected(layer, name, arrays).astype(dtype))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float64", 1e-14)])
@pytest.mark.parametrize(("name", "algorithm"), ROUTES)
def test_accuracy_on_real_numbers(name, algorithm, dtype, tolerance):
    layer = Layer((14, 15), inputs=40, outputs=48)
    arrays = normal(layer, dtype)
    wanted = expected(layer, name, arrays)
    for data_format in FORMATS:
        error = run(layer, name, arrays, data_format, algorithm=algorithm) - wanted
        assert np.linalg.norm(error) <= tolerance * np.linalg.norm(wanted)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("dtype", [np.dtype(np.float16), BFLOAT16], ids=str)
def test_every_half_value_survives(dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype).reshape(1, -1, 1)
    with np.errstate(invalid="ignore"):
        assert_equal(fastconv.conv(x, np.ones((1, 1, 1), dtype)), x)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("dtype", [np.dtype(np.float16), BFLOAT16], ids=str)
def test_half_types_round_once_to_nearest_even(dtype):
    # The float32 bias passes through the accumulator unchanged, so only the last step rounds.
    bias = np.concatenate([np.arange(-4200, 4200) / 2, [65519, 65520, 3e-8, 1e-7, 3.4e38]])
    bias = bias.astype(np.float32)
    y = fastconv.conv(np.zeros((1, 1, 1), dtype), np.zeros((1, 1, len(bias)), dtype), bias)
    with np.errstate(over="ignore"):
        assert_equal(y.ravel(), bias.astype(dtype))


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize(
    "layer",
    [
        Layer((2**20,), kernel=1, inputs=1, outputs=1, batch=1),
        Layer((1024, 1024), kernel=1, inputs=2, outputs=3, batch=1),
        Layer((32, 32), kernel=1, inputs=1, outputs=1, groups=4, batch=1024),
        Layer((1, 1), kernel=1, inputs=2, outputs=2, batch=2**20),
    ],
    ids=["signal", "image", "depthwise", "batch"],
)
def test_a_million_equal_terms_do_not_drift(layer, data_format):
    shapes = layer.x_shape, layer.w_shape, layer.y_shape
    arrays = Arrays(*(np.full(shape, 0.1, np.float32) for shape in shapes))
    dw = run(layer, "backprop_filter", arrays, data_format)
    np.testing.assert_allclose(dw, 2**20 * float(np.float32(0.1)) ** 2, rtol=1e-5)


# Of 400,000 values tried, the last two drift most in a chain of 256 additions.
FLAT_VALUES = np.float32([0.1, 0.004, 0.7, 1 / 3, 0.24810219, 0.12800312])


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(
    ("kernel", "channels"),
    [((62, 62), 1), ((70_000,), 1), ((3, 3), 2048), ((11, 11), 256), ((1,), 100_000)],
    ids=["image", "signal", "layer", "large-layer", "channels"],
)
def test_long_sums_of_equal_terms_do_not_drift(kernel, channels):
    shape = (len(FLAT_VALUES), channels, *kernel)
    x = np.broadcast_to(FLAT_VALUES.reshape(-1, *[1] * (len(shape) - 1)), shape).copy()
    w = np.ones((1, *shape[1:]), np.float32)
    wanted = FLAT_VALUES.astype(np.float64) * w.size
    calls = (
        partial(fastconv.conv_transpose, x, w.swapaxes(0, 1), padding=[k - 1 for k in kernel]),
        partial(fastconv.conv, x, w),
    )
    checked = 0
    for way, unnamed in itertools.product((Way("auto"), *PLAIN_WAYS), calls):
        call = partial(unnamed, algorithm=way.algorithm, data_format="channels_first")
        with way.forced():
            if applies(call):
                np.testing.assert_allclose(call().ravel(), wanted, rtol=5e-6, err_msg=str(way))
                checked += 1
    assert checked >= 17


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("channels", [64, 256, 1024])
def test_winograd_does_not_drift_on_a_flat_image(channels):
    x = np.broadcast_to(FLAT_VALUES[:, None, None, None], (len(FLAT_VALUES), 10, 10, channels))
    y = fastconv.conv(x, np.ones((3, 3, channels, 16), np.float32), algorithm="winograd")
    np.testing.assert_allclose(y, x[:, 2:, 2:, :16].astype(np.float64) * 9 * channels, rtol=5e-6)


@pytest.mark.parametrize("activation", [None, "relu6"])
@pytest.mark.parametrize("algorithm", plain_algorithms("backprop_input"))
def test_a_tree_of_sums_gets_its_bias_and_activation_once(algorithm, activation):
    layer = Layer((5, 6), inputs=3, outputs=700, stride=2)
    _, w, dy = arrays = small_integers(layer)
    bias = np.float32([-1, 2, 5])
    wanted = expected(layer, "backprop_input", arrays) + bias[:, None, None]
    options = {"algorithm": algorithm, "activation": activation, "data_format": "NCHW"}
    with tuned(**TINY_CACHES):
        got = fastconv.conv_transpose(dy, w, bias, output_shape=(5, 6), **layer.options, **options)
    assert_equal(got, (np.clip(wanted, 0, 6) if activation else wanted).astype(np.float32))


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_types_count_to_4096(dtype, data_format):
    layer = Layer((32, 32), kernel=1, inputs=2, outputs=3, batch=4)
    arrays = Arrays(*map(np.ones_like, small_integers(layer, dtype)))
    assert_equal(
        run(layer, "backprop_filter", arrays, data_format), np.full(layer.w_shape, 4096, dtype)
    )


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["usual", "tiny"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", LAYERS)
def test_bias_and_activation(kind, dtype, caches):
    layer = LAYERS[kind]
    x, w, dy = arrays = small_integers(layer, dtype)
    limits = {None: (-np.inf, np.inf), "relu": (0, np.inf), "relu6": (0, 6)}
    routes = [route for route in ROUTES if route[0] in IMAGE_PASSES]
    for (name, algorithm), last in itertools.product(routes, [False, True]):
        sums = expected(layer, name, arrays)
        data = x if name == "forward" else dy
        options = {**layer.options, "algorithm": algorithm, "data_format": FORMATS[not last]}
        function = fastconv.conv
        if name != "forward":
            function, options["output_shape"] = fastconv.conv_transpose, layer.size
        operands = (
            (data.transpose(0, 2, 3, 1).copy(), w.transpose(2, 3, 1, 0).copy())
            if last
            else (data, w)
        )
        offsets = np.arange(sums.shape[1]) - 2
        with tuned(**caches):
            for activation, bias in itertools.product(limits, [None, offsets]):
                shifted = sums if bias is None else sums + bias[:, None, None]
                got = function(*operands, bias, activation=activation, **options)
                wanted = np.clip(shifted, *limits[activation]).astype(dtype)
                context = f"{name} {options} {activation}"
                assert_equal(got.transpose(0, 3, 1, 2) if last else got, wanted, context)


def test_bias_is_added_in_the_accumulator_and_does_not_promote():
    x, w = np.full((1, 1, 1), 2048, np.float16), np.ones((1, 1, 1), np.float16)
    assert_equal(fastconv.conv(x, w, np.array([-2047.25])), np.full((1, 1, 1), 0.75, np.float16))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize(
    "layer",
    [
        Layer((4, 5), batch=0),
        Layer((4, 5), inputs=0),
        Layer((4, 5), outputs=0),
        Layer((0, 5)),
        Layer((0, 5), padding=((2, 2), (0, 0))),
        Layer((2, 5), padding="valid"),
    ],
    ids=["batch", "inputs", "outputs", "image", "only-padding", "output"],
)
def test_empty_operands(layer, dtype):
    check_exact(layer, dtype=dtype)


@pytest.mark.parametrize("function", [fastconv.conv, fastconv.conv_transpose])
def test_an_empty_sum_is_the_activated_bias(function):
    w = np.ones((3, 0, 2) if function is fastconv.conv else (3, 2, 0))
    y = function(np.ones((1, 4, 0)), w, [-1, 2], padding="same", activation="relu")
    assert y.tolist() == [[[0, 2]] * 4]
