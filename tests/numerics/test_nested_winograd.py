"""Winograd's method on three axes."""

import itertools

import numpy as np
import pytest

import fastconv
from support.checks import assert_close, assert_equal
from support.layers import FORMATS, Layer, normal
from support.machines import tuned
from support.passes import ACTIVATIONS, IMAGE_PASSES, PASSES, bind, expected_fused, fused
from support.winograd_cases import both_caches, check

pytestmark = pytest.mark.thorough

LAYERS = {
    "whole-vectors": Layer((8, 9, 10), inputs=32, outputs=16),
    "ragged": Layer((5, 7, 9), inputs=19, outputs=37),
    "chunks-and-blocks": Layer((4, 4, 5), inputs=83, outputs=70, batch=1),
    "valid": Layer((9, 6, 7), inputs=16, outputs=16, padding="valid"),
    "tiles-in-padding": Layer((3, 4, 5), padding=((9, 0), (0, 7), (1, 11))),
    "dilated": Layer((11, 9, 13), inputs=16, outputs=5, dilation=(2, 1, 3)),
    "reflect": Layer((6, 5, 7), inputs=16, outputs=16, padding_mode="reflect"),
    "wrap": Layer((7, 6, 5), padding_mode="wrap"),
    "constant": Layer((5, 6, 7), inputs=16, outputs=16, padding_value=-3.5),
}


def nested(**tuning):
    return tuned(method="nested_winograd", **tuning)


@both_caches
@pytest.mark.parametrize("kind", LAYERS)
def test_every_pass_gives_the_sum(kind, caches, isa):
    with nested(**caches):
        check(LAYERS[kind], normal(LAYERS[kind]))


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize("depth", range(2, 10))
def test_every_length_of_a_last_tile(depth, dtype):
    layer = Layer((depth, 4, 5), inputs=16, outputs=9)
    with nested():
        check(layer, normal(layer, dtype))


@pytest.mark.parametrize("name", IMAGE_PASSES)
@pytest.mark.parametrize("kind", ["ragged", "chunks-and-blocks"])
def test_bias_and_activation(kind, name, isa):
    layer = LAYERS[kind]
    arrays = normal(layer)
    arrays.w[...] /= np.sqrt(arrays.w[0].size) / 3  # So that results lie on both sides of 6.
    channels = (layer.y_shape if name == "forward" else layer.x_shape)[1]
    bias = np.linspace(-2, 7, channels, dtype=np.float32)
    with nested():
        for activation, data_format in itertools.product(ACTIVATIONS, FORMATS):
            got = fused(
                layer, name, arrays, bias, data_format, activation=activation, algorithm="winograd"
            )
            assert_close(got, expected_fused(layer, name, arrays, bias, activation))


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", PASSES)
def test_threads_and_packing_sway_no_bit(name):
    layer = Layer((9, 10, 11), inputs=80, outputs=70)
    call = bind(layer, name, normal(layer), algorithm="winograd")
    with nested():
        wanted = call()
        for threads in (1, 7, 32):
            fastconv.set_num_threads(threads)
            assert_equal(call(), wanted)
        if name in IMAGE_PASSES:
            data, w, *rest = call.args
            assert_equal(call.func(data, fastconv.PackedFilter(w), *rest, **call.keywords), wanted)
