"""A filter that is masked, whole or of one sign holds "auto" to the plain sum."""

import numpy as np
import pytest

import fastconv
from support.checks import assert_equal
from support.layers import FORMATS, Layer, normal, small_integers
from support.passes import IMAGE_PASSES, PASSES, bind, expected, plan, run

LAYER = Layer((32, 32), 5, inputs=64, outputs=64, padding=((2, 2), (2, 2)))


def with_filter(call, w):
    return type(call)(call.func, call.args[0], w, *call.args[2:], **call.keywords)


@pytest.mark.parametrize("wrap", [np.asarray, fastconv.PackedFilter])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", ">f4"])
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


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("name", IMAGE_PASSES)
@pytest.mark.parametrize("change", [abs, lambda w: -abs(w), lambda w: np.round(3 * w)])
def test_every_weight_counts_for_the_sign_and_the_fractions(change, name, dtype):
    arrays = normal(LAYER)
    w = change(arrays.w).astype(dtype)
    assert plan(bind(LAYER, name, arrays._replace(w=w))).algorithm != "winograd"
    for position in (0, w.size // 2 + 7, -1):
        other = w.copy()
        other.flat[position] = -0.5 if w.max() > 0 else 0.5
        assert plan(bind(LAYER, name, arrays._replace(w=other))).algorithm == "winograd"


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("w_dtype", ["float32", "int8"])
def test_whole_numbers_are_exact(w_dtype, name, data_format):
    arrays = small_integers(LAYER, ("float32", w_dtype, "float32"))
    wanted = expected(LAYER, name, arrays).astype(np.float32)
    assert_equal(run(LAYER, name, arrays, data_format), wanted)


def test_a_filter_gradient_keeps_the_plain_sum_only_if_both_operands_ask_for_it():
    x, _, dy = arrays = normal(LAYER)

    def algorithm(**changes):
        return plan(bind(LAYER, "backprop_filter", arrays._replace(**changes))).algorithm

    assert algorithm(x=abs(x), dy=-abs(dy)) == algorithm(x=x.round(), dy=dy.round()) == "direct"
    assert algorithm(x=abs(x)) == algorithm(dy=np.ones_like(dy)) == "winograd"


@pytest.mark.parametrize("change", [lambda w: w * (np.arange(5) < 2), abs, np.round])
def test_a_named_algorithm_is_kept(change):
    arrays = normal(LAYER)
    arrays.w[...] = change(arrays.w)
    assert plan(bind(LAYER, "forward", arrays, algorithm="winograd")).algorithm == "winograd"
