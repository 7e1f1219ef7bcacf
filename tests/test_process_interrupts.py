"""Ctrl-C during calls that would take many seconds."""

import signal
import time
from functools import partial

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from layers import PASSES, ROUTES, Layer, check_exact

# Counted in CPU time, which a loaded machine does not stretch.
PROMISED_SECONDS = 0.2
DELAY_SECONDS = 0.03

WIDE = Layer((160, 160), kernel=7, inputs=512, outputs=512, batch=8)
CASES = [
    *((WIDE, *route) for route in ROUTES),
    *((WIDE, name, "winograd") for name in PASSES),
    *((Layer((2**22,), 2**20, inputs=1, outputs=1, batch=1), name, "auto") for name in PASSES),
    *((Layer((999, 999), 201, inputs=1, outputs=1, groups=16), name, "auto") for name in PASSES),
    # One sum, which cannot be shared out as tasks.
    (Layer((2**20,), 2**20, inputs=2**20, outputs=1, batch=1, padding="valid"), "forward", "auto"),
]


def ones(*shape):
    return np.broadcast_to(np.float32(1), shape)


def long_call(layer, name, algorithm):
    x, w, dy = ones(*layer.x_shape), ones(*layer.w_shape), ones(*layer.y_shape)
    call = {
        "forward": (fastconv.conv, x, w),
        "backprop_input": (fastconv.conv_backprop_input, dy, w, x.shape),
        "backprop_filter": (fastconv.conv_backprop_filter, dy, x, w.shape),
    }[name]
    return partial(*call, data_format="channels_first", algorithm=algorithm, **layer.options)


def seconds_to_stop(call):
    """CPU time of all threads, from a signal that is handled as Ctrl-C is to the call's end."""
    _fastconv.poison_workspace(False)  # Filling a large buffer with NaN cannot be interrupted.
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, DELAY_SECONDS)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
        return time.process_time() - start - DELAY_SECONDS
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("layer", "name", "algorithm"), CASES)
def test_a_long_call_stops_and_the_next_works(layer, name, algorithm, threads):
    fastconv.set_num_threads(threads)
    assert seconds_to_stop(long_call(layer, name, algorithm)) < PROMISED_SECONDS * threads
    check_exact(Layer((20, 21), inputs=16, outputs=24), [(name, "direct")])


def test_col2im_stops():
    call = partial(fastconv.col2im, ones(1, 999, 999, 201, 201, 1), (999, 999), 201, padding="same")
    assert seconds_to_stop(call) < PROMISED_SECONDS
