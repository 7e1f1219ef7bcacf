"""The command that fits the cost model's prices, on made-up times."""

import numpy as np
from bench.prices import fitting, source
from bench.prices.sampling import Sample
from bench.prices.shapes import random_cases

from fastconv import _fastconv
from fastconv._explain import planned
from support.layers import Layer
from support.passes import unallocated


def test_the_header_names_every_price():
    text = source.as_initializer("kRow", _fastconv.prices())
    assert len(_fastconv.prices()) == 20
    assert text.count(" = ") == 19
    assert ".multiply = " in text


def test_the_fit_recovers_the_ranking_of_other_prices():
    start = _fastconv.prices()
    true = _fastconv.Prices([4 * start[0], *start[1:]])
    contests = []
    for side in range(4, 60, 4):
        calls = (
            unallocated(Layer((side, side), 3, side, 64 - side), "backprop_input", algorithm=name)
            for name in ("direct", "winograd", "col2im")
        )
        operations = [planned(call.func, *call.args, **call.keywords) for call in calls]
        contests.append([Sample("set", op, op.cycles_at(true) / 3.5e9) for op in operations])

    def error(prices):
        row = _fastconv.Prices(prices)
        ratios = [[s.operation.cycles_at(row) / s.seconds for s in each] for each in contests]
        return np.log(ratios).std(axis=1).mean()

    assert error(fitting.fit(contests, {"set": start})["set"]) < error(start) / 2


def test_the_layers_follow_from_the_seed():
    assert list(random_cases(50, 1)) == list(random_cases(50, 1)) != list(random_cases(50, 2))
