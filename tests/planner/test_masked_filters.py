"""A tap that is zero in every channel holds "auto" to the plain sum."""

import numpy as np
import pytest

import fastconv
from support.checks import assert_equal
from support.layers import FORMATS, Layer, normal
from support.passes import bind, plan

LAYER = Layer((32, 32), 5, inputs=64, outputs=64, padding=((2, 2), (2, 2)))


def with_filter(call, w):
    return type(call)(call.func, call.args[0], w, *call.args[2:], **call.keywords)


@pytest.mark.parametrize("wrap", [np.asarray, fastconv.PackedFilter])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", ">f4", "int8"])
@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("name", ["forward", "backprop_input"])
def test_a_causal_filter_does_not_see_the_future(name, data_format, dtype, wrap):
    x, w, dy = arrays = normal(LAYER)
    unmasked = bind(LAYER, name, arrays._replace(w=(3 * w).astype(dtype)), data_format)
    assert plan(unmasked).algorithm == "winograd"

    w[:, :, 2:] *= 0  # Half of these zeros are negative.
    x[:, :, :16] = dy[:, :, 16:] = 0
    call = bind(LAYER, name, arrays._replace(w=(3 * w).astype(dtype)), data_format)
    call = with_filter(call, wrap(call.args[1]))
    result, described = call(), plan(call)
    rows = np.moveaxis(result, 1 if data_format == "channels_last" else 2, 0)
    assert not (rows[:17] if name == "forward" else rows[15:]).any()
    assert described.algorithm != "winograd"
    assert "masked" in described.reason
    assert_equal(call(algorithm=described.algorithm), result)
    # The shapes' plan is still there for other filters.
    assert plan(unmasked).algorithm == "winograd"


@pytest.mark.parametrize("tap", [(0, 0), (2, 3), (4, 4)])
@pytest.mark.parametrize("survivor", [(0, 0), (63, 63), (17, 40), None])
def test_one_weight_keeps_a_tap_alive(tap, survivor):
    arrays = normal(LAYER)
    arrays.w[(..., *tap)] = 0
    if survivor:
        arrays.w[(*survivor, *tap)] = 1e-40
    assert (plan(bind(LAYER, "forward", arrays)).algorithm == "winograd") == bool(survivor)


def test_a_named_algorithm_is_kept():
    arrays = normal(LAYER)
    arrays.w[:, :, 2:] = 0
    assert plan(bind(LAYER, "forward", arrays, algorithm="winograd")).algorithm == "winograd"
