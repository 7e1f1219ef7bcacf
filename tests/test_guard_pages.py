"""Operands, bias and `out` against pages that may not be touched. A stray access is a crash."""

import ctypes
import functools
import itertools
import mmap

import numpy as np
import pytest

import fastconv
from layers import (
    COL2IM,
    FORMATS,
    METHODS,
    PASSES,
    Layer,
    assert_equal,
    bind,
    check_exact,
    plan,
    small_integers,
    tuned,
)

# Rows and channels that are shorter than a vector, and that end inside one.
LAYERS = (
    Layer((1,), kernel=1, inputs=1, outputs=1, batch=1),
    Layer((5, 19), inputs=17, outputs=19),
    Layer((4, 5), inputs=16, outputs=2, padding="valid"),
    Layer((4, 21), inputs=3, outputs=5, padding="valid"),
    Layer((3, 7), kernel=1, inputs=35, outputs=3),
    Layer((7, 37), kernel=5, inputs=3, outputs=9, stride=2, padding="valid"),
    Layer((5, 19), inputs=1, outputs=1, groups=19, padding="valid"),
    Layer((3, 4, 9), kernel=2, inputs=2, outputs=3, groups=3, dilation=(1, 2, 3)),
)
SIDES = ("start", "end")


def guarded(array, side):
    """A copy with one of its sides on the edge of a forbidden page."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for offset in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + offset)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    first = page if side == "start" else page + room - array.nbytes
    copy = memory[first : first + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def check_guarded(call):
    wanted = call()
    for side in SIDES:
        hold = functools.partial(guarded, side=side)
        arguments = [hold(a) if isinstance(a, np.ndarray) else a for a in call.args]
        out = hold(np.full_like(wanted, np.nan))
        assert_equal(call.func(*arguments, out=out, **call.keywords), wanted)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("way", [*METHODS, *COL2IM, "winograd"])
def test_no_access_outside_an_array(way, dtype, isa):
    tuning, algorithm = ({"method": way}, "direct") if way in METHODS else ({}, way)
    checked = 0
    with tuned(**tuning):
        for layer, name, data_format in itertools.product(LAYERS, PASSES, FORMATS):
            call = bind(layer, name, small_integers(layer, dtype), data_format, algorithm=algorithm)
            if call.func is fastconv.conv:
                bias = np.ones(layer.y_shape[1], np.promote_types(dtype, np.float32))
                call = functools.partial(call, bias)
            try:
                plan(call)
            except ValueError:
                continue
            check_guarded(call)
            checked += 1
    assert checked


@pytest.mark.parametrize("l2", [2**12, 2**14, 2**16])
@pytest.mark.parametrize("method", ["channel_gemm", "pixel_gemm", "channel_slide", "pixel_slide"])
def test_a_last_filter_block_narrower_than_a_vector(method, l2, isa):
    layer = Layer((3, 7), inputs=17, outputs=67, batch=1)
    with tuned(method=method, l2=l2):
        check_guarded(bind(layer, "forward", small_integers(layer), algorithm="direct"))
        check_exact(layer, [("forward", "direct")])
