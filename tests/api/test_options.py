"""The ways to spell formats and geometry, and the cache of checked calls."""

import enum
import itertools

import numpy as np
import pytest
from hypothesis import given

import fastconv
from fastconv._engine import cache as _cache
from fastconv._engine import call as _call
from support.checks import assert_equal
from support.layers import Layer, random_layers, small_integers
from support.passes import expected

X = np.arange(2 * 7 * 8 * 3, dtype=np.float32).reshape(2, 7, 8, 3)
W = np.arange(3 * 2 * 3 * 4, dtype=np.float32).reshape(3, 2, 3, 4)


@pytest.mark.parametrize("letters", ["W", "HW", "DHW"])
def test_every_filter_format(letters):
    rank = len(letters)
    layer = Layer((5, 6, 7)[:rank], (2, 3, 4)[:rank], inputs=5, outputs=3, groups=2)
    x, w, dy = arrays = small_integers(layer)
    y, dx, dw = (
        expected(layer, name, arrays).astype(np.float32)
        for name in ("forward", "backprop_input", "backprop_filter")
    )
    for order, last in itertools.product(itertools.permutations(range(rank + 2)), [False, True]):
        axes = (0, *range(2, rank + 2), 1) if last else range(rank + 2)
        options = {
            **layer.options,
            "filter_format": "".join(("oI" + letters)[axis] for axis in order),
            "data_format": f"n{letters}c" if last else f"NC{letters}",
        }
        given_x, given_dy = x.transpose(axes).copy(), dy.transpose(axes).copy()
        given_w = w.transpose(order).copy()
        assert_equal(fastconv.conv(given_x, given_w, **options), y.transpose(axes))
        got = fastconv.conv_backprop_input(given_dy, given_w, layer.size, **options)
        assert_equal(got, dx.transpose(axes))
        got = fastconv.conv_backprop_filter(given_dy, given_x, given_w.shape, **options)
        assert_equal(got, dw.transpose(order))


class Step(enum.IntEnum):
    TWO = 2


class Size(tuple):
    """Like torch.Size."""


@pytest.mark.parametrize(
    "two",
    [
        np.int8(2),
        np.uint64(2),
        np.array(2),
        np.array([2, 2]),
        [2, 2],
        (np.int32(2), 2),
        Step.TWO,
        Size((2, 2)),
    ],
    ids=repr,
)
@pytest.mark.parametrize("name", ["stride", "dilation", "padding"])
def test_spellings_of_integers(name, two):
    wanted = fastconv.conv(X, W, **{name: 2})
    for _ in range(2):
        assert_equal(fastconv.conv(X, W, **{name: two}), wanted)


@pytest.mark.parametrize(
    ("padding", "pairs"),
    [
        ("valid", ((0, 0), (0, 0))),
        ("same", ((1, 1), (0, 1))),
        ("SAME", ((1, 1), (0, 1))),
        (np.str_("full"), ((2, 2), (1, 1))),
        ("causal", ((2, 0), (1, 0))),
        (3, ((3, 3), (3, 3))),
        ((1, 2), ((1, 1), (2, 2))),
        ([[0, 1], (2, 3)], ((0, 1), (2, 3))),
        (np.array([[0, 1], [2, 3]]), ((0, 1), (2, 3))),
    ],
)
def test_padding_forms(padding, pairs):
    assert fastconv.explain(fastconv.conv, X, W, padding=padding).padding == pairs
    wanted = fastconv.conv(np.pad(X, [(0, 0), *pairs, (0, 0)]), W)
    assert_equal(fastconv.conv(X, W, padding=padding), wanted)


def test_the_largest_stride_and_dilation():
    most = 2**31 - 1
    assert_equal(fastconv.conv(X, W, stride=most), fastconv.conv(X, W)[:, :1, :1])
    centre = fastconv.conv(X, W[:, :1], dilation=most, padding="same")
    assert_equal(centre, fastconv.conv(X, W[1:2, :1]))


@given(random_layers())
def test_output_shape(layer):
    options = {**layer.options, "data_format": "channels_first"}
    shape = fastconv.conv_output_shape(np.array(layer.x_shape), list(layer.w_shape), **options)
    assert shape == layer.y_shape
    assert {type(n) for n in shape} == {int}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("stride", 1, 1.0),
        ("stride", 1, True),
        ("groups", 1, True),
        ("dilation", (1, 1), (1, 1.0)),
        ("padding", 0, False),
        ("padding", ((0, 1), (1, 0)), ((0, 1), (True, 0))),
        ("padding", np.int64(0), np.float64(0)),
        ("padding", np.zeros(2, np.int64), np.zeros(2)),
        ("padding", np.int64(0), bytes(8)),
    ],
)
def test_a_good_call_does_not_vouch_for_an_equal_bad_one(name, good, bad):
    fastconv.conv(X, W, **{name: good})
    with pytest.raises(TypeError, match=name):
        fastconv.conv(X, W, **{name: bad})


def test_changing_a_list_changes_the_call():
    stride = [1, 1]
    assert fastconv.conv(X, W, stride=stride).shape == (2, 5, 7, 4)
    stride[0] = 2
    assert fastconv.conv(X, W, stride=stride).shape == (2, 3, 7, 4)


def test_changing_a_filter_in_place_changes_the_result():
    w = W.copy()
    before = fastconv.conv(X, w)
    w *= 2
    assert_equal(fastconv.conv(X, w), 2 * before)


@pytest.mark.parametrize("stride", [2, [2, 2], np.int64(2), Size((2, 2))], ids=repr)
def test_a_repeated_call_is_not_planned_again(stride, monkeypatch):
    wanted = fastconv.conv(X, W, stride=stride)
    monkeypatch.delattr(_call, "_build")
    assert_equal(fastconv.conv(X.copy(), W.copy(), stride=stride), wanted)


@pytest.mark.parametrize(
    "call",
    [
        lambda: fastconv.conv(X, W, stride=[1, 2], padding="same", activation="relu"),
        lambda: fastconv.conv_backprop_input(X[..., :1], W[..., :1], X.shape, padding="same"),
        lambda: fastconv.conv_backprop_filter(X, X, (1, 1, 3, 3)),
        lambda: fastconv.conv_transpose(X, W[..., :3], padding=((0, 1), (1, 0))),
    ],
)
def test_plain_options_are_not_even_read_again(call, monkeypatch):
    wanted = call()
    monkeypatch.delattr(_call, "_find_or_build")
    assert_equal(call(), wanted)


def test_the_cache_is_bounded():
    for length in range(_cache.CACHE_ENTRIES + 10):
        fastconv.conv(np.empty((0, length, 1)), np.empty((1, 1, 1)))
    assert 0 < len(_cache.plans) <= _cache.CACHE_ENTRIES
