"""Layers that are simplified before they are planned, and plans under any prices."""

import itertools

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from fastconv._explain import planned
from support.checks import assert_equal, assert_sums
from support.layers import FORMATS, Layer, normal, small_integers
from support.machines import MACHINES, TINY_CACHES, tuned
from support.passes import PASSES, bind, expected, plan, run, unallocated
from support.routes import Way, cases, each_way

LAYERS = (
    # Some taps meet only padding.
    Layer((5, 6), 3, 16, 16, batch=5, dilation=(7, 2)),
    Layer((1, 1), 3, 32, 16, batch=130),
    Layer((2, 2), 3, 16, 32, stride=2, padding=((1, 1), (1, 1))),
    Layer((3, 40), (9, 5), 1, 1, groups=17),
    # Most taps meet the padding somewhere.
    Layer((9, 8), 3, 32, 19, groups=2, dilation=5),
    Layer((3, 2, 3), 3, 16, 3),
    Layer((2, 18), 3, 1, 1, groups=3),
    Layer((2,), 2, 16, 16, padding=((5, 4),)),
    # There is one output pixel.
    Layer((4, 5), (4, 5), 16, 32, batch=3, padding="valid"),
    Layer((8,), 7, 1, 1, groups=20, stride=3, padding="valid"),
    Layer((1,), 1, 48, 32, batch=7),
)


@each_way
def test_sums(way):
    for caches in ({}, TINY_CACHES):
        with way.forced(**caches):
            for layer, name, data_format in cases(way, LAYERS, least=2):
                arrays = small_integers(layer)
                got = run(layer, name, arrays, data_format, algorithm=way.algorithm)
                assert_sums(way, got, expected(layer, name, arrays), (layer, name, data_format))


def test_a_packed_filter_keeps_apart_the_taps_of_different_calls():
    w = np.arange(3 * 16 * 16, dtype=np.float32).reshape(3, 16, 16) % 7
    x, packed = np.ones((1, 1, 16), np.float32), fastconv.PackedFilter(w)
    for before in range(3):
        y = fastconv.conv(x, packed, padding=[(before, 2 - before)])
        assert_equal(y[0, 0], w[before].sum(axis=0))


@pytest.mark.parametrize("name", PASSES)
def test_idle_taps_cost_nothing(name):
    def cycles(layer):
        call = unallocated(layer, name, algorithm="direct")
        operation = planned(call.func, *call.args, **call.keywords)
        return operation.cycles_at(_fastconv.Prices(_fastconv.prices()))

    pointwise, atrous = (Layer((33, 33), taps, 256, 256, dilation=36) for taps in (1, 3))
    assert cycles(atrous) < 1.2 * cycles(pointwise)


@pytest.mark.parametrize("seed", range(8))
def test_any_prices_give_the_same_sums_at_any_thread_count(seed):
    """Scattered prices reach the plans that no measured row would choose."""
    scatter = 10 ** np.random.default_rng(seed).standard_normal(len(_fastconv.prices()))
    layers = (*LAYERS[seed % 2 :: 2], Layer((12, 12), 3, 32, 48), Layer((9, 7), 1, 64, 16))
    with tuned(prices=_fastconv.Prices(scatter * _fastconv.prices())):
        for layer, name, data_format in itertools.product(layers, PASSES, FORMATS):
            arrays = small_integers(layer)
            got = run(layer, name, arrays, data_format, algorithm="direct")
            assert_sums(Way("direct"), got, expected(layer, name, arrays), (layer, name))
            call, results = bind(layer, name, normal(layer), data_format), []
            for threads in (1, 5):
                fastconv.set_num_threads(threads)
                results.append(call())
            assert_equal(*results)


def test_eight_channels_take_narrow_vectors_and_many_take_wide_ones():
    with tuned(**MACHINES["avx512-zen5"]):
        few, many = Layer((6, 6), 5, 8, 8, batch=64), Layer((6, 6), 5, 8, 64, batch=64)
        narrow = [
            "half the width" in plan(unallocated(layer, "forward", algorithm="direct")).reason
            for layer in (few, many)
        ]
    assert narrow == [True, False]
