"""Winograd: its results, its accuracy, non-finite values, its bits, and when it is planned."""

import functools
import itertools
from dataclasses import replace

import numpy as np
import pytest

import fastconv
from fastconv import _call
from layers import (
    FORMATS,
    PASSES,
    TINY_CACHES,
    Arrays,
    Layer,
    assert_equal,
    bind,
    expected,
    normal,
    plan,
    run,
    small_integers,
    tuned,
)

MIB = 2**20
LARGEST = 2**31 - 1
IMAGE_PASSES = PASSES[:2]
NON_FINITE = (np.nan, np.inf, -np.inf)

# Relative L2 errors. The half types add one rounding, of at most half a unit in the last place.
BOUND = 5e-6
BOUNDS = {
    "float32": BOUND,
    "float64": BOUND * 2**-29,
    "float16": BOUND + 2**-11,
    "bfloat16": BOUND + 2**-8,
}
ACTIVATIONS = {
    None: lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "relu6": lambda sums: np.clip(sums, 0, 6),
}

# Given, so that what the planner picks does not depend on the machine that runs the tests.
USUAL_CACHES = {"l1": 32768, "l2": MIB // 2, "l3": 32 * MIB}
both_caches = pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["real", "tiny"])
both_formats = pytest.mark.parametrize("data_format", FORMATS)

LAYERS = {
    **{f"1d-{taps}-taps": Layer((37,), taps) for taps in (2, 3, 4, 5, 6, 7, 11)},
    **{f"2d-{taps}-taps": Layer((13, 14), taps) for taps in (2, 3, 4, 5, 7)},
    "taps-in-chunks": Layer((150,), 131, padding="full"),
    "uneven-taps": Layer((11, 12), (2, 5), padding="valid"),
    "row": Layer((5, 17), (1, 7)),
    "column": Layer((17, 5), (7, 1)),
    "3d": Layer((4, 7, 9)),
    "3d-mixed": Layer((7, 9, 8), (2, 4, 3), stride=(2, 2, 1), dilation=(3, 1, 2)),
    "one-pixel": Layer((1, 1)),
    "causal": Layer((29,), 4, dilation=2, padding="causal"),
    "tiles-in-padding": Layer((5, 6), padding=((9, 0), (1, 11))),
    "stride-2": Layer((15, 16), stride=2),
    "stride-2-4-taps": Layer((14, 15), 4, stride=2),
    "stride-4-11-taps": Layer((27, 30), 11, stride=4, padding="valid"),
    "one-axis-overlaps": Layer((14, 15), (2, 3), stride=(3, 1)),
    "dilation": Layer((15, 17), dilation=(2, 3)),
    "dilation-past-image": Layer((5, 6), dilation=7),
    "stride-equals-dilation": Layer((17, 18), stride=2, dilation=2),
    "stride-with-dilation": Layer((23, 25), (5, 4), stride=(2, 3), dilation=(3, 2)),
    "common-factor": Layer((70,), 5, stride=4, dilation=6),
    "groups": Layer((9, 10), inputs=5, outputs=7, groups=3),
    "whole-vector-groups": Layer((9, 10), inputs=16, outputs=16, groups=2),
    "depthwise": Layer((9, 10), inputs=1, outputs=2, groups=5),
    "whole-vectors": Layer((9, 10), inputs=32, outputs=48, stride=(1, 2), dilation=(2, 1)),
    "ragged": Layer((9, 10), inputs=37, outputs=67),
}
# Between them: arrays read in place and copied, several chunks, phases, and gaps between phases.
VARIED = ("whole-vectors", "ragged", "groups", "stride-2", "stride-equals-dilation", "3d-mixed")


def winograd(layer, name, arrays, data_format="channels_last", **options):
    return run(layer, name, arrays, data_format, algorithm="winograd", **options)


def assert_close(got, wanted, context=""):
    """Non-finite values are the same, and the others are within the bound."""
    assert got.shape == wanted.shape, context
    bound, got, finite = BOUNDS[got.dtype.name], got.astype(np.float64), np.isfinite(wanted)
    assert_equal(got[~finite], wanted[~finite], str(context))
    error, size = (
        np.sqrt(np.square(a[finite]).sum()) for a in (got - np.where(finite, wanted, 0), wanted)
    )
    assert error <= bound * size, context


def check(layer, arrays, names=PASSES, formats=FORMATS, **options):
    for name in names:
        wanted = expected(layer, name, arrays)
        for data_format in formats:
            got = winograd(layer, name, arrays, data_format, **options)
            assert got.dtype == arrays.x.dtype
            assert_close(got, wanted, (name, data_format))


def fused(layer, name, arrays, bias, data_format="channels_last", **options):
    """conv or conv_transpose, which take a bias and an activation. Channels-first, like `run`."""
    call = bind(layer, name, arrays, data_format, algorithm="winograd", **options)
    if name == "forward":
        result = call(bias)
    else:
        dy, w, shape = call.args
        result = fastconv.conv_transpose(dy, w, bias, output_shape=shape, **call.keywords)
    return result if data_format == "channels_first" else np.moveaxis(result, -1, 1)


def expected_fused(layer, name, arrays, bias, activation):
    sums = expected(layer, name, arrays) + bias.reshape(-1, *[1] * len(layer.size))
    return ACTIVATIONS[activation](sums)


def unallocated(layer, name, dtype="float32", data_format="channels_last", **options):
    """A call on a layer of any size, fit only to be planned."""
    shapes = layer.x_shape, layer.w_shape, layer.y_shape
    x, w, dy = (np.broadcast_to(np.zeros((), dtype), shape) for shape in shapes)
    if data_format == "channels_last":
        x, w, dy = np.moveaxis(x, 1, -1), np.moveaxis(w, (0, 1), (-1, -2)), np.moveaxis(dy, 1, -1)
    call = {
        "forward": (fastconv.conv, x, w),
        "backprop_input": (fastconv.conv_backprop_input, dy, w, x.shape),
        "backprop_filter": (fastconv.conv_backprop_filter, dy, x, w.shape),
    }[name]
    return functools.partial(*call, data_format=data_format, **layer.options, **options)


@both_caches
@pytest.mark.parametrize("kind", LAYERS)
def test_every_pass_gives_the_sum(kind, caches, isa):
    with tuned(**caches):
        check(LAYERS[kind], normal(LAYERS[kind]))


@pytest.mark.parametrize("taps", [2, 3, 4, 5])
def test_every_length_of_a_last_tile(taps):
    for length in range(1, 13):
        layer = Layer((length, 13 - length), taps, inputs=16, outputs=16, batch=1)
        check(layer, normal(layer), formats=FORMATS[:1])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@pytest.mark.parametrize("kind", VARIED)
def test_other_float_types(kind, dtype, isa):
    with tuned(**TINY_CACHES):
        check(LAYERS[kind], normal(LAYERS[kind], dtype))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("name", PASSES)
def test_half_types_round_only_once(name, dtype):
    # Whole sums of at most 256 are exact in both types, so any earlier rounding would show.
    layer = LAYERS["ragged"]
    arrays = small_integers(layer, dtype)
    wanted = expected(layer, name, arrays)
    exact = (wanted != 0) & (abs(wanted) <= 256)
    with tuned(**TINY_CACHES):
        assert_equal(winograd(layer, name, arrays)[exact], wanted[exact].astype(dtype))


@both_caches
@pytest.mark.parametrize("name", IMAGE_PASSES, ids=["conv", "conv_transpose"])
@pytest.mark.parametrize("kind", [*VARIED, "1d-7-taps"])
def test_bias_and_activation(kind, name, caches, isa):
    layer = LAYERS[kind]
    arrays = normal(layer)
    arrays.w[...] /= np.sqrt(arrays.w[0].size) / 3  # So that results lie on both sides of 6.
    channels = (layer.y_shape if name == "forward" else layer.x_shape)[1]
    bias = np.linspace(-2, 7, channels, dtype=np.float32)
    with tuned(**caches):
        for activation, data_format in itertools.product(ACTIVATIONS, FORMATS):
            got = fused(layer, name, arrays, bias, data_format, activation=activation)
            wanted = expected_fused(layer, name, arrays, bias, activation)
            assert_close(got, wanted, (activation, data_format))


@pytest.mark.parametrize("padding", ["valid", "same", "full", 1])
@pytest.mark.parametrize("output_padding", [None, 0, 2])
def test_transposed_lengths_that_no_forward_pass_has(padding, output_padding):
    x, w, _ = normal(Layer((9, 8), 4, inputs=5, outputs=5))
    options = {"stride": 2, "dilation": (1, 3), "padding": padding, "data_format": "NCHW"}
    if output_padding is not None:
        options["output_padding"] = (output_padding // 2, output_padding)
    wanted = fastconv.conv_transpose(x.astype(np.float64), w, algorithm="direct", **options)
    assert_close(fastconv.conv_transpose(x, w, algorithm="winograd", **options), wanted)


@pytest.mark.parametrize(
    "options",
    [
        {"dilation": LARGEST, "padding": LARGEST},
        {"dilation": LARGEST, "stride": LARGEST, "padding": LARGEST},
        {"dilation": LARGEST - 1, "stride": (2, LARGEST), "padding": LARGEST - 1},
        {"stride": (LARGEST, 1), "padding": (LARGEST, 1)},
    ],
)
@pytest.mark.parametrize("channels", [3, 16])
def test_the_largest_steps_and_paddings(channels, options):
    x, w, _ = normal(Layer((6, 7), inputs=channels, outputs=channels))
    x, w = np.moveaxis(x, 1, -1).copy(), w.T.copy()
    dy = fastconv.conv(x, w, **options)
    for function, first, *rest in (
        (fastconv.conv, x, w),
        (fastconv.conv_backprop_input, dy, w, x.shape),
        (fastconv.conv_backprop_filter, dy, x, w.shape),
    ):
        wanted = function(first.astype(np.float64), *rest, algorithm="direct", **options)
        assert wanted.any()
        assert_close(function(first, *rest, algorithm="winograd", **options), wanted)


@both_formats
@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("kind", ["whole-vectors", "groups"])
def test_a_strided_out_is_filled_and_nothing_around_it(kind, name, data_format):
    call = bind(LAYERS[kind], name, normal(LAYERS[kind]), data_format, algorithm="winograd")
    wanted = call()
    for axis, step in itertools.product(range(wanted.ndim), (2, -1)):
        steps = [step if index == axis else 1 for index in range(wanted.ndim)]
        frame = np.full(np.multiply(wanted.shape, np.abs(steps)) + 2, 7, np.float32)
        out = frame[(slice(1, -1),) * wanted.ndim][tuple(slice(None, None, s) for s in steps)]
        assert call(out=out) is out
        assert_equal(out, wanted)
        out[...] = 7
        assert (frame == 7).all()


@pytest.mark.parametrize("kind", ["whole-vectors", "groups"])
def test_operands_are_read_in_any_order_and_nothing_around_them(kind):
    def framed(array):
        return np.pad(array, 1, constant_values=1e6)[(slice(1, -1),) * array.ndim]

    for hold in (framed, np.asfortranarray, lambda array: array[::-1, ::-1].copy()[::-1, ::-1]):
        check(LAYERS[kind], normal(LAYERS[kind]), hold=hold)


@both_caches
@both_formats
def test_one_packed_filter_serves_every_geometry(data_format, caches, isa):
    base = Layer((12, 13), 4, inputs=19, outputs=35)
    changes = [{}, {"size": (2, 3)}, {"stride": 2}, {"stride": 3}, {"stride": 2, "dilation": 2}]
    packed = fastconv.PackedFilter(bind(base, "forward", normal(base), data_format).args[1])
    with tuned(**caches):
        for change, name in itertools.product(changes, IMAGE_PASSES):
            layer = replace(base, **change)
            arrays = normal(layer)._replace(w=normal(base).w)
            call = bind(layer, name, arrays, data_format, algorithm="winograd")
            first, _, *rest = call.args
            for _ in ("packs", "reuses"):
                got = call.func(first, packed, *rest, **call.keywords)
                got = got if data_format == "channels_first" else np.moveaxis(got, -1, 1)
                assert_close(got, expected(layer, name, arrays), (change, name))
    assert packed._forms


@pytest.mark.parametrize("rectified", [(), ("x",), ("x", "dy")], ids=["zero-mean", "x", "x-and-dy"])
@pytest.mark.parametrize(
    "layer",
    [
        *(Layer((20, 20), taps, 64, 64, batch=1) for taps in (2, 3, 4, 5)),
        Layer((7, 7), inputs=512, outputs=32),
        Layer((56, 56), inputs=16, outputs=16, batch=8),
        Layer((30, 30), 4, 32, 32, stride=2),
        Layer((8, 12, 12), inputs=32, outputs=32, batch=1),
        Layer((512,), 7, 64, 64, dilation=3),
    ],
    ids=["2x2", "3x3", "4x4", "5x5", "deep", "many-pixels", "strided", "3d", "1d"],
)
def test_the_error_bound_holds_on_long_sums(layer, rectified):
    arrays = normal(layer)
    arrays = arrays._replace(**{role: np.maximum(getattr(arrays, role), 0) for role in rectified})
    check(layer, arrays, formats=FORMATS[:1])


@pytest.mark.parametrize("value", NON_FINITE)
@pytest.mark.parametrize(
    ("name", "role"),
    [
        *(("forward", role) for role in ("x", "w")),
        *(("backprop_input", role) for role in ("dy", "w")),
        *(("backprop_filter", role) for role in ("x", "dy")),
    ],
)
@pytest.mark.parametrize(
    "layer",
    [
        Layer((8, 8), inputs=8, outputs=8, batch=1, padding="valid"),
        Layer((23,), 7, stride=2, padding="valid"),
    ],
    ids=["3x3", "pieces"],
)
def test_a_non_finite_value_at_each_position_stays_local(layer, name, role, value):
    arrays = normal(layer)
    operand = getattr(arrays, role)
    bias = np.ones(layer.outputs if name == "forward" else layer.inputs, np.float32)
    # Borders meet the zeros around dy, and whether such a product counts is unspecified.
    inner = (..., *(slice(k - 1, 1 - k) for k in layer.kernel))
    specified = inner if (name, role) == ("backprop_input", "w") else ...
    for position in np.ndindex(operand.shape[2:]):
        spoiled = arrays._replace(**{role: operand.copy()})
        getattr(spoiled, role)[(0, 1, *position)] = value
        wanted = expected(layer, name, spoiled)
        assert not np.isfinite(wanted).all()
        assert_close(winograd(layer, name, spoiled)[specified], wanted[specified], position)
        for activation in ("relu", "relu6") if name in IMAGE_PASSES else ():
            got = fused(layer, name, spoiled, bias, activation=activation)
            activated = ACTIVATIONS[activation](wanted + 1)
            assert_close(got[specified], activated[specified], (position, activation))


@both_formats
@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("kind", VARIED)
def test_non_finite_values_among_many_blocks(kind, dtype, data_format):
    layer = LAYERS[kind]
    arrays = normal(layer, dtype)
    spoiled = Arrays(arrays.x.copy(), arrays.w, arrays.dy.copy())
    for operand in (spoiled.x, spoiled.dy):
        operand[0, 0].flat[0], operand[0, -1].flat[-1] = np.nan, -np.inf
    with tuned(**TINY_CACHES):
        for name in IMAGE_PASSES:
            got = winograd(layer, name, spoiled, data_format)
            assert_close(got, expected(layer, name, spoiled), name)
            assert_equal(got[1], winograd(layer, name, arrays, data_format)[1])
        check(layer, spoiled._replace(dy=arrays.dy), ["backprop_filter"], [data_format])


@pytest.mark.parametrize("name", PASSES)
def test_an_overflow_in_the_transforms_does_not_reach_the_result(name):
    layer = Layer((12, 12), inputs=2, outputs=2)
    x, w, dy = normal(layer)
    x, dy = np.sign(x) * np.float32(3e38), np.sign(dy) * np.float32(3e38)
    small = np.float32(1e-6)
    arrays = Arrays(x, w * small, np.sign(dy) * small if name == "backprop_filter" else dy)
    check(layer, arrays, [name])


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", IMAGE_PASSES, ids=["conv", "conv_transpose"])
def test_a_non_finite_bias(name, activation):
    layer = Layer((8, 8), inputs=4, outputs=4)
    arrays, bias = normal(layer), np.float32([1, *NON_FINITE])
    got = fused(layer, name, arrays, bias, activation=activation)
    assert_close(got, expected_fused(layer, name, arrays, bias, activation))


# Large enough that the planner uses its threads.
THREADED = {
    "dense": Layer((23, 29), inputs=37, outputs=41, batch=3),
    "one-image": Layer((45, 43), 4, inputs=32, outputs=48, batch=1, stride=2),
    "dilated": Layer((25, 27), inputs=16, outputs=24, groups=2, dilation=(2, 3)),
    "volume": Layer((5, 12, 13), inputs=17, outputs=19),
    "signal": Layer((900,), 7, inputs=32, outputs=32),
}


@both_caches
@both_formats
@pytest.mark.parametrize("kind", THREADED)
def test_thread_count_does_not_change_the_bits(kind, data_format, caches):
    layer = THREADED[kind]
    arrays, spoiled = normal(layer), normal(layer)
    spoiled.x.flat[1000] = spoiled.dy.flat[1000] = np.inf
    with tuned(**caches):
        for name, operands in itertools.product(PASSES, (arrays, spoiled)):
            call = bind(layer, name, operands, data_format, algorithm="winograd")
            results = set()
            for threads in (1, 2, 3, 7):
                fastconv.set_num_threads(threads)
                results.add(call().tobytes())
            assert plan(call).threads > 1, name
            assert len(results) == 1, name


@both_formats
@pytest.mark.parametrize("name", IMAGE_PASSES)
@pytest.mark.parametrize("kind", VARIED)
def test_a_sample_has_the_same_bits_in_any_batch(kind, name, data_format):
    layer = replace(LAYERS[kind], batch=17)
    x, w, dy = arrays = normal(layer)
    x[7].flat[0] = dy[7].flat[0] = np.nan
    whole = winograd(layer, name, arrays, data_format)
    for samples in (slice(0, 1), slice(7, 8), slice(5, 10), slice(14, 17)):
        part = Arrays(x[samples], w, dy[samples])
        assert_equal(winograd(layer, name, part, data_format), whole[samples])


TYPICAL = Layer((56, 56), inputs=64, outputs=64, batch=8)


@both_formats
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("name", PASSES)
def test_auto_takes_it_for_a_typical_layer_at_any_thread_count(name, dtype, data_format):
    with tuned(**USUAL_CACHES):
        for threads in (1, 2, 32):
            fastconv.set_num_threads(threads)
            assert plan(unallocated(TYPICAL, name, dtype, data_format)).algorithm == "winograd"


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize(
    ("change", "dtype"),
    [
        ({}, "float64"),
        ({}, "int32"),
        ({"inputs": 15, "outputs": 256}, "float32"),
        ({"inputs": 256, "outputs": 15}, "float32"),
        ({"inputs": 8, "outputs": 8, "groups": 32}, "float16"),
        ({"kernel": 1}, "float32"),
        ({"kernel": 2, "stride": 2}, "float32"),
    ],
)
def test_auto_never_considers_it(change, dtype, name):
    described = plan(unallocated(replace(TYPICAL, **change), name, dtype))
    assert "winograd" not in (described.algorithm + described.reason).lower()


@pytest.mark.parametrize("name", PASSES)
def test_auto_considers_it_from_sixteen_channels(name):
    described = plan(unallocated(replace(TYPICAL, inputs=16, outputs=16, groups=2), name))
    assert "winograd" in described.reason.lower()


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize(
    ("layer", "dtype", "why"),
    [
        (Layer((8, 8)), "int32", "exact"),
        (Layer((8, 8)), "int64", "exact"),
        (Layer((8, 8), 1), "float32", "overlap"),
        (Layer((8, 8), 2, stride=2), "float32", "overlap"),
        (Layer((20,), 3, stride=3, dilation=2), "float32", "overlap"),
        (Layer((6, 6, 6), (3, 1, 1)), "float32", "last two spatial axes"),
    ],
)
def test_a_refusal_says_why_and_leaves_out_alone(layer, dtype, why, name):
    call = bind(layer, name, small_integers(layer, dtype))
    out = np.full_like(call(), 7)
    with pytest.raises(ValueError, match=f"'winograd' does not apply: .*{why}"):
        call(algorithm="winograd", out=out)
    assert (out == 7).all()


@both_formats
@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize(
    "layer",
    [Layer((128, 128), 3, 64, 64, batch=1), Layer((28, 28), 3, 128, 128, batch=1)],
    ids=["128x128", "28x28"],
)
def test_one_image_gives_32_threads_a_task_each(layer, name, data_format):
    fastconv.set_num_threads(32)
    with tuned(**USUAL_CACHES):
        plan(unallocated(layer, name, data_format=data_format, algorithm="winograd"))
        (call,) = _call.cache.values()
    assert call.operation.tasks >= 32


@pytest.mark.parametrize("caches", [USUAL_CACHES, {"l2": 64 * MIB}], ids=["usual", "vast"])
@pytest.mark.parametrize(
    "layer",
    [
        Layer((8192, 8192), inputs=64, outputs=64, batch=16),
        Layer((3, 40_000_000), 5, inputs=17, outputs=17, stride=2),
        Layer((14, 14), inputs=8192, outputs=8192, batch=4096),
        Layer((512, 512), inputs=16, outputs=16, groups=1024),
        Layer((512, 512, 512), 7, inputs=32, outputs=32),
        Layer((4096, 4096), 63, inputs=64, outputs=64),
        Layer((4096, 4096), inputs=64, outputs=64, dilation=1000),
        Layer((4096, 4096), 11, inputs=256, outputs=256, stride=10),
    ],
    ids=["large", "wide", "deep", "groups", "volume", "many-taps", "dilated", "many-pieces"],
)
def test_workspace_is_bounded_whatever_the_shape(layer, caches, isa):
    with tuned(**caches):
        for name, data_format, dtype in itertools.product(PASSES, FORMATS, ("float16", "float64")):
            described = plan(unallocated(layer, name, dtype, data_format, algorithm="winograd"))
            context = name, data_format, dtype
            assert described.algorithm == "winograd", context
            assert 0 < described.workspace_bytes <= 16 * MIB * described.threads, context
