"""im2col and col2im."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from fastconv import _columns, col2im, im2col
from layers import FORMATS, assert_equal, random_layers, small_integers


def image_and_options(layer, data_format):
    x = small_integers(layer, "float64").x
    options = {**layer.options, "data_format": data_format}
    del options["groups"]
    return (np.moveaxis(x, 1, -1) if data_format == "channels_last" else x), options


@given(random_layers(), st.sampled_from(FORMATS))
def test_im2col_gathers_the_windows(layer, data_format):
    x, options = image_and_options(layer, data_format)
    rank = len(layer.size)
    first, second = range(2, 2 + rank), range(2 + rank, 2 + 2 * rank)
    padded = np.pad(small_integers(layer, "float64").x, [(0, 0), (0, 0), *layer.pads])
    spans = [(k - 1) * d + 1 for k, d in zip(layer.kernel, layer.dilation, strict=True)]
    steps = (slice(None, None, step) for step in (*layer.stride, *layer.dilation))
    windows = sliding_window_view(padded, spans, tuple(first))[(..., *steps)]
    order = (0, *first, *second, 1) if data_format == "channels_last" else (0, 1, *second, *first)
    wanted = windows.transpose(order)

    got = im2col(x, layer.kernel, **options)
    assert got.flags.c_contiguous
    assert_equal(got, wanted)
    out = np.full(wanted.shape, np.nan, order="F")
    assert im2col(x, layer.kernel, out=out, **options) is out
    assert_equal(out, wanted)


@given(random_layers(), st.sampled_from(FORMATS), st.sampled_from([500, 2**18]))
def test_col2im_scatters_to_where_im2col_gathers(layer, data_format, block):
    x, options = image_and_options(layer, data_format)
    sources = im2col(np.arange(1, x.size + 1).reshape(x.shape), layer.kernel, **options)
    cols = np.random.default_rng(0).integers(-9, 10, sources.shape).astype(np.float64)
    wanted = np.bincount(sources.ravel(), cols.ravel(), x.size + 1)[1:].reshape(x.shape)
    out = np.full(x.shape, np.nan, order="F")
    with mock.patch.object(_columns, "_BLOCK_ELEMENTS", block):
        assert_equal(col2im(cols, x.shape, layer.kernel, **options), wanted)
        assert col2im(cols, layer.size, layer.kernel, out=out, **options) is out
    assert_equal(out, wanted)


@pytest.mark.parametrize("dtype", ["bool", "uint64", "complex64", ">f4", "bfloat16", "U2", "O"])
def test_im2col_keeps_any_dtype(dtype):
    x = np.ones((1, 2, 1), dtype)
    wanted = np.zeros((1, 2, 2, 1), dtype)
    wanted[0, 0, 1] = wanted[0, 1] = x[0, 0]
    assert_equal(im2col(x, 2, padding="causal"), wanted)
    assert_equal(im2col(x, 2, padding="causal", out=np.ones_like(wanted)), wanted)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        ("float16",) * 2,
        ("bfloat16",) * 2,
        (">f4", "float32"),
        ("uint8", "int32"),
        ("bool", "int32"),
    ],
)
def test_col2im_sums_in_a_wide_type(dtype, result):
    cols = np.ones((1, 4096, 4096, 1), dtype)
    assert_equal(col2im(cols, [1], 4096, padding="full"), np.full((1, 1, 1), 4096, result))


def test_col2im_holds_no_whole_accumulator():
    cols = np.broadcast_to(np.float16(1), (1, 2**22, 1, 1))
    tracemalloc.start()
    image = col2im(cols, [2**22], 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * image.nbytes


def test_out_may_overlap_the_operand():
    memory = np.arange(8.0)
    cols = im2col(memory[:5].reshape(1, 5, 1), 2, out=memory.reshape(1, 4, 2, 1))
    assert memory.tolist() == [0, 1, 1, 2, 2, 3, 3, 4]
    col2im(cols, [5], 2, out=memory[3:].reshape(1, 5, 1))
    assert memory[3:].tolist() == [0, 2, 4, 6, 4]


def test_empty():
    assert im2col(np.ones((0, 5, 2)), 3).shape == (0, 3, 3, 2)
    assert_equal(im2col(np.ones((1, 0, 1)), 2, padding=1), np.zeros((1, 1, 2, 1)))
    assert_equal(col2im(np.ones((1, 0, 3, 1)), [2], 3), np.zeros((1, 2, 1)))


@pytest.mark.parametrize(
    ("function", "shape", "arguments", "message"),
    [
        (im2col, (5, 5), [3], "x must have 3, 4 or 5 axes"),
        (im2col, (1, 5, 5, 1), [0], "kernel_size must be at least 1"),
        (im2col, (1, 5, 5, 1), [(3, 3, 3)], "kernel_size must be one integer or 2"),
        (im2col, (1, 1, 5, 5), [3], "too short .* read as NHWC"),
        (col2im, (1, 9, 4), [(4, 4), 3], "cols must have 4, 6 or 8 axes"),
        (col2im, (1, 4, 3, 2), [[6], 2], r"windows of size \(3,\), but kernel_size is \(2,\)"),
        (col2im, (1, 4, 3, 2), [[7], 3], "size 7 on axis 1 .* an input of size 6"),
        (col2im, (1, 4, 3, 2), [(1, 6, 3), 3], r"would fit \(1, 6, 2\)"),
        (col2im, (1, 4, 3, 2), [(6, 2), 3], "whole shape"),
    ],
)
def test_errors(function, shape, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(np.ones(shape), *arguments)
