"""Ctrl-C during calls that would take many seconds."""

import signal
import time
from functools import partial

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from fastconv.compat.scipy import ndimage
from support.checks import check_exact
from support.images import correlate_dense, separable
from support.layers import Layer, ones
from support.machines import tuned
from support.passes import PASSES, unallocated
from support.processes import isolated
from support.routes import cases, each_way
from support.selections import centred, planned
from support.system import after_cpu_seconds, interrupted_after, press_ctrl_c

pytestmark = [pytest.mark.thorough, pytest.mark.unsanitized]

# Counted in CPU time, which a loaded machine does not stretch.
PROMISED_SECONDS = 0.2
DELAY_SECONDS = 0.03

WIDE = Layer((160, 160), kernel=7, inputs=512, outputs=512, batch=8)
VOLUME = Layer((64, 64, 64), inputs=512, outputs=512, batch=1)
DEPTHWISE = Layer((999, 999), 201, inputs=1, outputs=1, groups=16)
# Small planes lie side by side, so no task waits long for fresh pages of the result.
PLANES = Layer((64, 256), inputs=1, outputs=1, groups=8, batch=4096)
LONG_SUMS = [
    *((Layer((2**22,), 2**20, inputs=1, outputs=1, batch=1), name) for name in PASSES),
    *((DEPTHWISE, name) for name in PASSES),
    # One sum, which cannot be shared out as tasks.
    (Layer((2**20,), 2**20, inputs=2**20, outputs=1, batch=1, padding="valid"), "forward"),
]


def seconds_to_stop(call):
    """CPU time of all threads, from the signal of Ctrl-C to the call's end."""
    _fastconv.poison_workspace(False)  # Filling a large buffer with NaN cannot be interrupted.
    start = time.process_time()
    with interrupted_after(DELAY_SECONDS), pytest.raises(KeyboardInterrupt):
        call()
    return time.process_time() - start - DELAY_SECONDS


def check_stops(layer, name, algorithm, threads):
    fastconv.set_num_threads(threads)
    call = unallocated(layer, name, data_format="channels_first", algorithm=algorithm)
    assert seconds_to_stop(call) < PROMISED_SECONDS * threads, (layer, name)
    with tuned(method=None):
        check_exact(Layer((20, 21), inputs=16, outputs=24), [(name, "direct")])


@pytest.mark.parametrize("threads", [1, 2])
@each_way
def test_a_long_call_stops_and_the_next_works(way, threads):
    # Each pass runs on the last of these layers that the method takes.
    taken = cases(way, [VOLUME, PLANES, DEPTHWISE, WIDE], formats=["channels_first"], least=1)
    with way.forced():
        for name, layer in {name: layer for layer, name, _ in taken}.items():
            check_stops(layer, name, way.algorithm, threads)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("layer", "name"), LONG_SUMS)
def test_a_long_sum_stops(layer, name, threads):
    check_stops(layer, name, "auto", threads)


@isolated
def test_ctrl_c_from_the_system_stops_a_call():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    fastconv.set_num_threads(2)
    endless = unallocated(*LONG_SUMS[-1])
    with after_cpu_seconds(DELAY_SECONDS, press_ctrl_c), pytest.raises(KeyboardInterrupt):
        endless()
    check_exact(Layer((20, 21), inputs=16, outputs=24))


def test_col2im_stops():
    call = partial(fastconv.col2im, ones(1, 999, 999, 201, 201, 1), (999, 999), 201, padding="same")
    assert seconds_to_stop(call) < PROMISED_SECONDS


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_a_sweep_stops(dtype, threads):
    fastconv.set_num_threads(threads)
    x = np.broadcast_to(np.arange(4096, dtype=dtype), (4096, 4096))
    out = np.empty(x.shape, dtype)
    passes = [(axis, np.full(4001, 0.1), 2000, "wrap") for axis in (0, 1)]
    dense = np.full((201, 201), 0.1), [(0, 100), (1, 100)], "wrap"
    for call in (
        partial(separable, x, passes, 0, out),
        partial(correlate_dense, x, *dense, 0, out),
    ):
        assert seconds_to_stop(call) < PROMISED_SECONDS * threads


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("length", "rank"), [(301, 0), (41, 9), (301, 9), (1201, 9)])
def test_a_selection_stops(length, rank, threads):
    x = np.broadcast_to(np.arange(4096, dtype="f4"), (4096, 4096))
    mask = np.indices((length, length)).sum(axis=0) % 2 == 0
    plan = planned(x, centred(mask.shape), mask, rank, np.empty(x.shape, "f4"), threads=threads)
    assert seconds_to_stop(plan.run) < PROMISED_SECONDS * threads


def test_rounds_that_never_come_to_rest_stop():
    flickering = partial(ndimage.binary_dilation, [0, 1], [1, 0, 1], iterations=0)
    assert seconds_to_stop(flickering) < PROMISED_SECONDS


def test_a_front_stops():
    front, structure = np.zeros((1, 3000, 3000), bool), np.indices((1, 41, 41)).sum(axis=0) % 2 == 0
    front[0, 0, 0] = True
    call = partial(_fastconv.spread_front, front, ~front, structure, (0, 20, 20), 0)
    assert seconds_to_stop(call) < PROMISED_SECONDS
