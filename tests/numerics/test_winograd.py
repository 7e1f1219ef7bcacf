"""Winograd: results and their accuracy."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import fastconv
from support.checks import assert_close, assert_equal
from support.layers import FORMATS, Layer, normal, small_integers
from support.machines import TINY_CACHES, tuned
from support.passes import ACTIVATIONS, IMAGE_PASSES, PASSES, bind, expected, expected_fused, fused
from support.winograd_cases import (
    LARGEST,
    LAYERS,
    VARIED,
    both_caches,
    both_formats,
    check,
    winograd,
)

pytestmark = pytest.mark.thorough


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
            got = fused(
                layer, name, arrays, bias, data_format, activation=activation, algorithm="winograd"
            )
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
        Layer((5, 8, 12), 5, inputs=32, outputs=16, batch=1),
        Layer((48, 48), 5, inputs=16, outputs=16, batch=4),
        Layer((512,), 7, 64, 64, dilation=3),
    ],
    ids=[
        "2x2",
        "3x3",
        "4x4",
        "5x5",
        "deep",
        "many-pixels",
        "strided",
        "3d",
        "5x5x5",
        "many-5x5",
        "1d",
    ],
)
def test_the_error_bound_holds_on_long_sums(layer, rectified):
    arrays = normal(layer)
    arrays = arrays._replace(**{role: np.maximum(getattr(arrays, role), 0) for role in rectified})
    check(layer, arrays, formats=FORMATS[:1])


@both_formats
@pytest.mark.parametrize("role", ["x", "dy"])
@pytest.mark.parametrize("kind", VARIED)
def test_a_filter_gradient_redoes_only_the_tiles_that_a_nan_spoils(kind, role, data_format):
    # Winograd's rounding shows on whole numbers, so a sum that is still inexact was not redone.
    layer = replace(LAYERS[kind], padding="valid", batch=5, inputs=16, outputs=16)
    arrays = small_integers(layer)
    getattr(arrays, role)[2, 1].flat[0] = np.nan
    wanted = expected(layer, "backprop_filter", arrays)
    got = winograd(layer, "backprop_filter", arrays, data_format)
    assert_close(got, wanted)
    assert np.mean(np.isfinite(got) & (got != wanted)) > 0.2


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("step", [2, 3, 4])
@pytest.mark.parametrize("option", ["stride", "dilation"])
def test_long_rows_of_spaced_pixels(option, step, dtype, isa):
    # Channels-first phases and lattices are copied in blocks, with a ragged one at each end.
    layer = Layer((97 * step + 1,), 5, inputs=48, outputs=37, batch=1, **{option: step})
    check(layer, normal(layer, dtype))
