"""Operands, bias and `out` against pages that may not be touched. A stray access is a crash."""

import functools
import mmap

import numpy as np
import pytest

import fastconv
from support.checks import assert_equal, check_exact
from support.images import MODES, correlate_dense, noise, separable
from support.layers import FORMATS, Layer, small_integers
from support.passes import IMAGE_PASSES, bind
from support.routes import cases, each_way
from support.selections import centred, planned, select
from support.system import forbid_page

pytestmark = pytest.mark.thorough

# Rows and channels that are shorter than a vector, and that end inside one.
LAYERS = (
    Layer((1,), kernel=1, inputs=1, outputs=1, batch=1),
    Layer((5, 19), inputs=17, outputs=19),
    Layer((4, 5), inputs=16, outputs=2, padding="valid"),
    Layer((4, 21), inputs=3, outputs=5, padding="valid"),
    Layer((3, 7), kernel=1, inputs=35, outputs=3),
    Layer((7, 37), kernel=5, inputs=3, outputs=9, stride=2, padding="valid"),
    Layer((5, 19), inputs=1, outputs=1, groups=19, padding="valid"),
    Layer((5, 18), inputs=1, outputs=1, groups=16, batch=1),
    Layer((6, 36), inputs=1, outputs=1, groups=16, batch=1, stride=2),
    Layer((6, 36), inputs=1, outputs=1, groups=16, batch=1, stride=2, padding=((1, 1), (1, 1))),
    Layer((7, 35), inputs=1, outputs=1, groups=16, batch=1, stride=2),
    Layer((3, 4, 9), kernel=2, inputs=2, outputs=3, groups=3, dilation=(1, 2, 3)),
    Layer((5, 3, 6), inputs=17, outputs=3, batch=1),
    Layer((3, 5, 4), inputs=16, outputs=16, batch=1),
    Layer((330,), kernel=31, inputs=1, outputs=1, batch=1, padding="valid"),
    Layer((107,), kernel=101, inputs=1, outputs=1, batch=1, padding="valid"),
    Layer((37,), inputs=1, outputs=1, groups=3, batch=1, padding="valid"),
)
SIDES = ("start", "end")


def guarded(array, side):
    """A copy with one of its sides on the edge of a forbidden page."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for offset in (0, page + room):
        forbid_page(memory.ctypes.data + offset)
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
@each_way
def test_no_access_outside_an_array(way, dtype, isa):
    with way.forced():
        for layer, name, data_format in cases(way, LAYERS, dtype, least=2):
            arrays = small_integers(layer, dtype)
            call = bind(layer, name, arrays, data_format, algorithm=way.algorithm)
            if call.func is fastconv.conv:
                bias = np.ones(layer.y_shape[1], np.promote_types(dtype, np.float32))
                call = functools.partial(call, bias)
            check_guarded(call)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("step", [2, 3, 4])
@pytest.mark.parametrize("side", SIDES)
def test_no_access_beyond_one_channel_of_several(side, step, dtype, isa):
    def spaced(count):
        return guarded(np.ones((count - 1) * step + 1, dtype), side)[None, ::step, None]

    for count in (16, 17, 64, 79):
        result = fastconv.conv(spaced(count + 2), np.ones((3, 1, 1), dtype), out=spaced(count))
        assert_equal(result, np.full((1, count, 1), 3, dtype))


@pytest.mark.parametrize("l2", [2**12, 2**14, 2**16])
@each_way
def test_a_last_filter_block_narrower_than_a_vector(way, l2, isa):
    layers = (
        Layer((3, 7), inputs=17, outputs=67, batch=1),
        Layer((3, 7), inputs=16, outputs=67, batch=1),
        Layer((2, 2, 3), inputs=16, outputs=67, batch=1),
        Layer((3, 7), inputs=1, outputs=1, groups=67, batch=1),
        Layer((3, 17), inputs=1, outputs=1, groups=3, batch=1),
    )
    with way.forced(l2=l2):
        for layer, name, _ in cases(way, layers, names=IMAGE_PASSES, formats=FORMATS[:1], least=1):
            check_guarded(bind(layer, name, small_integers(layer), algorithm=way.algorithm))
            if way.is_plain_sum:
                check_exact(layer, [(name, way.algorithm)])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(1,), (37,), (5, 19), (35, 33), (7, 21, 3), (17, 3, 18)], ids=str
)
def test_a_sweep_stays_within_its_arrays(shape, dtype, isa):
    x = noise(shape, dtype)
    axes = range(x.ndim)

    def sweep(x, mode, taps, out):
        if taps is None:
            places = [(axis, 1) for axis in axes]
            assert correlate_dense(x, np.ones((3,) * x.ndim), places, mode, 1, out)
        else:
            assert separable(x, [(axis, taps, 2, mode) for axis in axes], 1, out)
        return out

    for mode, taps in zip(MODES, [None, 5, 60, np.full(7, 0.1), np.arange(-2.0, 3)], strict=True):
        for side in SIDES:
            for image in (guarded(x, side), guarded(x.T, side).T):
                wanted = sweep(image.copy("K"), mode, taps, np.empty_like(x))
                assert_equal(sweep(image, mode, taps, guarded(x, side)), wanted)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(1,), (37,), (5, 19), (35, 33), (7, 21, 3)], ids=str)
def test_a_selection_stays_within_its_arrays(shape, dtype, isa):
    x = noise(shape, dtype)
    for mode, length, rank in zip(MODES, [3, 3, 4, 7, 5], [0, 1, -1, 2, 3], strict=True):
        sides = centred((length,) * min(x.ndim, 2), mode)
        for side in SIDES:
            for image in (guarded(x, side), guarded(x.T, side).T):
                out = guarded(x, side)
                planned(image, sides, None, rank, out).run()
                assert_equal(out, select(x, sides, None, rank))
