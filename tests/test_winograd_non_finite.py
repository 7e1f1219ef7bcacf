"""Winograd: NaN and infinity, which stay as local as in a direct sum."""

from dataclasses import replace

import numpy as np
import pytest

from layers import (
    PASSES,
    TINY_CACHES,
    Arrays,
    Layer,
    assert_equal,
    expected,
    normal,
    small_integers,
    tuned,
)
from winograd_cases import (
    ACTIVATIONS,
    BOUNDS,
    IMAGE_PASSES,
    LAYERS,
    NON_FINITE,
    VARIED,
    assert_close,
    both_formats,
    check,
    expected_fused,
    fused,
    winograd,
)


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
    for position in np.ndindex(operand.shape[2:]):
        spoiled = arrays._replace(**{role: operand.copy()})
        getattr(spoiled, role)[(0, 1, *position)] = value
        wanted = expected(layer, name, spoiled)
        assert not np.isfinite(wanted).all()
        assert_close(winograd(layer, name, spoiled), wanted, position)
        for activation in ("relu", "relu6") if name in IMAGE_PASSES else ():
            got = fused(layer, name, spoiled, bias, activation=activation)
            activated = ACTIVATIONS[activation](wanted + 1)
            assert_close(got, activated, (position, activation))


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
