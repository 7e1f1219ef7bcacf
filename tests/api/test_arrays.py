"""Operands and `out` as people really hold them."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import fastconv
from support.checks import assert_equal, check_exact
from support.layers import FORMATS, Layer, small_integers
from support.passes import bind
from support.routes import ROUTES

LAYERS = {
    "dense": Layer((6, 19), inputs=9, outputs=18, stride=(2, 1)),
    "pointwise": Layer((6, 7), kernel=1, inputs=18, outputs=9),
    "depthwise": Layer((6, 19), inputs=1, outputs=1, groups=18),
}


def stepped(array):
    wide = np.full([2 * n + 1 for n in array.shape], np.nan, array.dtype)
    view = wide[(slice(1, None, 2),) * array.ndim]
    view[...] = array
    return view


def cropped(array):
    return np.pad(array, 1, constant_values=np.nan)[(slice(1, -1),) * array.ndim]


def flipped(array):
    return np.flip(np.flip(array).copy())


def channel_axes_exchanged(array):
    return np.ascontiguousarray(array.swapaxes(1, -1)).swapaxes(1, -1)


def unaligned(array):
    view = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


WRITEABLE = [
    stepped,
    cropped,
    flipped,
    np.asfortranarray,
    channel_axes_exchanged,
    unaligned,
    byte_swapped,
]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("hold", [*WRITEABLE, read_only])
@pytest.mark.parametrize("kind", LAYERS)
def test_operands_in_any_memory_order(kind, hold, dtype):
    check_exact(LAYERS[kind], dtype=dtype, hold=hold)


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("kind", LAYERS)
def test_broadcast_operands(kind, axis):
    def hold(array):
        return np.broadcast_to(array.take([0], axis), array.shape)

    arrays = small_integers(LAYERS[kind])
    for (name, algorithm), data_format in itertools.product(ROUTES, FORMATS):
        call = bind(LAYERS[kind], name, arrays, data_format, hold, algorithm=algorithm)
        copies = [np.ascontiguousarray(operand) for operand in call.args[:2]]
        assert_equal(call(), call.func(*copies, *call.args[2:], **call.keywords))


def test_lists_and_memory_maps(tmp_path):
    np.arange(4.0).tofile(tmp_path / "x")
    x = np.memmap(tmp_path / "x", np.float64, "r", shape=(1, 4, 1))
    out = np.memmap(tmp_path / "out", np.float64, "w+", shape=(1, 3, 1))
    y = fastconv.conv(x, [[[1]], [[10]]])
    assert type(y) is np.ndarray
    assert fastconv.conv(x, [[[1]], [[10]]], out=out) is out
    assert y.ravel().tolist() == out.ravel().tolist() == [10, 21, 32]


@pytest.mark.parametrize("hold", [*WRITEABLE, read_only, list])
def test_bias_in_any_memory_order(hold):
    y = fastconv.conv(np.zeros((1, 1, 1)), np.zeros((1, 1, 3)), hold(np.arange(3.0)[None])[0])
    assert y.ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("hold", [np.copy, *WRITEABLE])
@pytest.mark.parametrize("kind", LAYERS)
def test_out_is_overwritten_and_returned(kind, hold, dtype):
    arrays = small_integers(LAYERS[kind], dtype)
    for (name, algorithm), data_format in itertools.product(ROUTES, FORMATS):
        call = bind(LAYERS[kind], name, arrays, data_format, algorithm=algorithm)
        before = [operand.tobytes() for operand in call.args[:2]]
        wanted = call()
        out = hold(np.full_like(wanted, np.nan))
        assert call(out=out) is out
        assert_equal(out.astype(dtype), wanted, f"{name} {algorithm} {data_format}")
        assert [operand.tobytes() for operand in call.args[:2]] == before
        if hold in (stepped, cropped):
            assert np.isnan(out.base).sum() == out.base.size - out.size


def test_out_in_bfloat16():
    call = bind(LAYERS["dense"], "forward", small_integers(LAYERS["dense"], "bfloat16"))
    assert_equal(call(out=stepped(np.zeros_like(call()))), call())


@pytest.mark.parametrize("operand", [0, 1])
@pytest.mark.parametrize(("name", "algorithm"), ROUTES)
def test_out_may_overlap_an_operand(name, algorithm, operand):
    call = bind(LAYERS["dense"], name, small_integers(LAYERS["dense"]), algorithm=algorithm)
    wanted, arguments = call(), list(call.args)
    source = arguments[operand]
    memory = np.zeros(source.size + wanted.size, np.float32)
    memory[: source.size] = source.ravel()
    arguments[operand] = memory[: source.size].reshape(source.shape)
    out = memory[5 : 5 + wanted.size].reshape(wanted.shape)
    assert_equal(call.func(*arguments, out=out, **call.keywords), wanted)


def test_out_may_overlap_the_bias():
    out = np.ones((1, 500, 3))
    fastconv.conv(np.ones((1, 500, 1)), np.ones((1, 1, 3)), out[0, 0], out=out)
    assert (out == 2).all()


def test_out_with_interleaved_axes():
    out = as_strided(np.zeros(8), (1, 3, 2), (0, 16, 24))
    fastconv.conv([[[1.0], [2.0], [3.0]]], [[[1.0, 10.0]]], out=out)
    assert out.tolist() == [[[1, 10], [2, 20], [3, 30]]]


def test_large_results_start_on_a_cache_line():
    w = np.ones((1, 1, 1), np.float32)
    results = [fastconv.conv(np.ones((1, 16384 + n, 1), np.float32), w) for n in range(8)]
    assert all(y.ctypes.data % 64 == 0 and y.flags.carray and (y == 1).all() for y in results)
