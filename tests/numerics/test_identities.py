"""Laws that tie the operations to each other, with no reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import fastconv
from support.checks import assert_equal
from support.layers import DTYPES, FORMATS, Arrays, Layer, normal, random_layers, small_integers
from support.passes import PASSES, run
from support.routes import ROUTES

# The error of one result, relative to the norm: a rounding for half types, else a long sum's.
PRECISION = {"float16": 2**-11, "bfloat16": 2**-8, "float32": 5e-6, "float64": 1e-13}


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("dtype", DTYPES)
@settings(max_examples=15)
@given(layer=random_layers())
def test_the_three_passes_are_adjoint(layer, dtype, data_format):
    arrays = normal(layer, dtype) if dtype in PRECISION else small_integers(layer, dtype)
    partners = {name: getattr(arrays, entry.result) for name, entry in PASSES.items()}
    routes = [*((name, "auto") for name in PASSES), *ROUTES]
    products, errors = [], []
    for name, algorithm in routes:
        result = run(layer, name, arrays, data_format, algorithm=algorithm).astype(np.float64)
        partner = partners[name].astype(np.float64)
        products.append(np.vdot(result, partner))
        errors.append(PRECISION.get(dtype, 0) * np.linalg.norm(result) * np.linalg.norm(partner))
    for route, product, error in zip(routes, products, errors, strict=True):
        assert abs(product - products[0]) <= error + errors[0], route


@pytest.mark.parametrize("data_format", FORMATS)
@given(layer=random_layers())
def test_dilation_equals_inserted_zeros(layer, data_format):
    arrays = small_integers(layer)
    spans = tuple((k - 1) * d + 1 for k, d in zip(layer.kernel, layer.dilation, strict=True))
    wide = replace(layer, kernel=spans, dilation=1)
    taps = (..., *(slice(None, None, d) for d in layer.dilation))
    w = np.zeros(wide.w_shape, np.float32)
    w[taps] = arrays.w
    for name in PASSES:
        inserted = run(wide, name, arrays._replace(w=w), data_format, algorithm="direct")
        dilated = run(layer, name, arrays, data_format, algorithm="direct")
        assert_equal(dilated, inserted[taps] if name == "backprop_filter" else inserted)


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("multiplier", [1, 2, 3])
@pytest.mark.parametrize("name", PASSES)
def test_depthwise_equals_grouped_equals_per_channel(name, multiplier, data_format):
    layer = Layer((9, 12), inputs=1, outputs=multiplier, groups=6, stride=(2, 1))
    x, w, dy = arrays = small_integers(layer)
    depthwise = run(layer, name, arrays, data_format)

    parts = map(Arrays, np.split(x, 6, axis=1), np.split(w, 6), np.split(dy, 6, axis=1))
    singles = [run(replace(layer, groups=1), name, part, data_format) for part in parts]
    assert_equal(depthwise, np.concatenate(singles, axis=0 if name == "backprop_filter" else 1))

    # Two groups of three channels, with block-diagonal filters.
    grouped = replace(layer, inputs=3, outputs=3 * multiplier, groups=2)
    outputs = np.arange(6 * multiplier)
    diagonal = outputs, outputs // multiplier % 3
    blocks = np.zeros(grouped.w_shape, np.float32)
    blocks[diagonal] = w[:, 0]
    result = run(grouped, name, arrays._replace(w=blocks), data_format)
    assert_equal(depthwise, result[diagonal][:, None] if name == "backprop_filter" else result)


@given(layer=random_layers())
def test_transpose_equals_backprop_input(layer):
    _, w, dy = small_integers(layer, "float64")
    options = {**layer.options, "data_format": "channels_first"}
    gradient = fastconv.conv_backprop_input(dy, w, layer.size, **options)
    if layer.padding == "causal":
        options["padding"] = layer.pads
    assert_equal(fastconv.conv_transpose(dy, w, output_shape=layer.x_shape, **options), gradient)
